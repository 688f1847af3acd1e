#include "tests/fuzz/readers.h"

#include "formats/npy.h"

#include "probe/settings.h"
#include "reports/report.h"
#include "tuner/search/kernel_tuner_cache.h"
#include "tuner/tune_kernel.h"
#include "vkbackend/device/limits_report.h"
#include "workloads/onnx/import.h"

namespace archtune::testing {
namespace {
using Path = std::filesystem::path;

void read_and_report(const Path& file, const Device&) {
  const std::vector<reports::Input> inputs = reports::load_inputs({file});
  for (const reports::Format format : {reports::Format::text, reports::Format::html}) {
    reports::make_report(inputs, {.format = format});
  }
}

void read_workloads(const Path& file, const Device&) {
  const WorkloadOptions options;
  for (const std::string& text : expand_workload_lists({"@" + file.string()}))
    parse_op_workload(text, options);
}

}  // namespace

const std::map<std::string, Reader>& all_readers() {
  static const std::map<std::string, Reader> readers{
      {"profile", read_and_report},
      {"plan", read_and_report},
      {"results", read_and_report},
      {"workload", read_workloads},
      {"kernel",
       [](const Path& file, const Device& device) { tune_kernel(device, load_kernel(file), {.trials = 0}); }},
      {"npy", [](const Path& file, const Device&) { load_npy(file); }},
      {"onnx",
       [](const Path& file, const Device& device) {
         onnx::import_model(device, onnx::load_model(file)).graph.program();
       }},
      {"limits", [](const Path& file, const Device&) { load_limits_report(file); }},
      {"config", [](const Path& file, const Device&) { load_probe_config(file); }},
      {"replay", [](const Path& file, const Device&) { load_kernel_tuner_cache(file); }}};
  return readers;
}

}  // namespace archtune::testing
