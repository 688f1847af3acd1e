// Upload and download bandwidth.
//
// The device copies between its own memory and memory that the host has mapped. Expect the speed of the bus
// on a discrete GPU, and half that of memory where the two share it. The data is checked after the round
// trip.
#include <algorithm>
#include <cstring>

#include "formats/host_tensor.h"
#include "probe/catalog.h"

namespace archtune {
namespace {

// The rates up and down, through newly mapped memory.
std::array<Metric, 2> round_trip(Experiment& experiment, const Buffer& on_device, const HostTensor& data) {
  const Staging up(experiment.device(), on_device, MemoryUse::upload);
  const Staging down(experiment.device(), on_device, MemoryUse::download);
  up.write([&](std::span<std::byte> mapped) { std::ranges::copy(data.bytes, mapped.begin()); });
  const auto rate = [&](const Staging& staging) {
    const TimedWork copy = [&](Commands& commands, int64_t) {
      staging.record(commands);
      commands.full_barrier();
    };
    return host_bound(rate_of(on_device.size(), experiment.time(copy), "B/s"), 0.02);
  };
  std::array<Metric, 2> rates{rate(up), rate(down)};
  if (std::memcmp(down.read().data(), data.bytes.data(), data.bytes.size()) != 0) {
    throw ProbeEnded(Status::failed, "the data that came back from the device was not what was sent");
  }
  return rates;
}

void measure_transfer(Experiment& experiment) {
  const int64_t words = std::min(experiment.memory_share() / 4, 32 * kMiB) / 4;
  const Buffer on_device(experiment.device(), 4 * words);
  const HostTensor data = HostTensor::random(DType::f32, {words}, 1);
  // Where the host's pages lie matters by some percent, so the best of several places counts.
  std::vector<Metric> uploads, downloads;
  for (int place = 0; place < 4 && (place == 0 || !experiment.running_late()); ++place) {
    const auto [up, down] = round_trip(experiment, on_device, data);
    uploads.push_back(up);
    downloads.push_back(down);
  }
  experiment.report("transfer.upload_bandwidth", best_of(uploads));
  experiment.report("transfer.download_bandwidth", best_of(downloads));
}

}  // namespace

Probe transfer_probe() {
  return {.name = "transfer",
          .summary = "Upload and download bandwidth",
          .metrics = {"transfer.upload_bandwidth", "transfer.download_bandwidth"},
          .run = measure_transfer};
}

}  // namespace archtune
