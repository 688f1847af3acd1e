// Upload and download bandwidth.
//
// The device copies between its own memory and memory that the host has mapped. Expect the speed of the bus
// on a discrete GPU, and half that of memory where the two share it. The data is checked after the round
// trip.
#include <algorithm>

#include "formats/host_tensor.h"
#include "probe/catalog.h"

namespace archtune {
namespace {

void measure_transfer(Experiment& experiment) {
  const Buffer on_device(experiment.device(), std::min(experiment.memory_share() / 4, 32 * kMiB));
  const Staging up(experiment.device(), on_device, MemoryUse::upload);
  const Staging down(experiment.device(), on_device, MemoryUse::download);
  const HostTensor data = HostTensor::random(DType::f32, {on_device.size() / 4}, 1);
  up.write([&](std::span<std::byte> mapped) { std::ranges::copy(data.bytes, mapped.begin()); });
  const auto rate = [&](const Staging& staging) {
    const TimedWork copy = [&](Commands& commands, int64_t) {
      staging.record(commands);
      commands.full_barrier();
    };
    return rate_of(on_device.size(), experiment.time(copy), "B/s");
  };
  const Metric upload_rate = rate(up), download_rate = rate(down);
  if (!std::ranges::equal(down.read().first(data.bytes.size()), data.bytes)) {
    throw ProbeEnded(Status::failed, "the data that came back from the device was not what was sent");
  }
  experiment.report("transfer.upload_bandwidth", upload_rate);
  experiment.report("transfer.download_bandwidth", download_rate);
}

}  // namespace

Probe transfer_probe() {
  return {.name = "transfer",
          .summary = "Upload and download bandwidth",
          .metrics = {"transfer.upload_bandwidth", "transfer.download_bandwidth"},
          .run = measure_transfer};
}

}  // namespace archtune
