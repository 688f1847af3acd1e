#include "cli/workload_flags.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "gpuinfo/gpuinfo.h"
#include "reports/importers.h"
#include "workloads/onnx/import.h"
#include "workloads/onnx/inputs.h"

namespace archtune::cli {

CLI::Option* WorkloadFlags::add_to(CLI::App& command) {
  CLI::Option* argument = command.add_option(
      "WORKLOAD", workloads, "An op with its sizes, an ONNX model, a kernel description (.json), or @FILE");
  command.add_option("--profile", profile,
                     "A profile to choose from; the default is this device's stored one");
  command.add_option("--storage", storage, "Put every tensor in this storage")
      ->check(CLI::IsMember({"buffer", "texture2d", "texture3d"}));
  command
      .add_option("--dim", dims,
                  "NAME=N or NAME=MIN:MAX, for a model's named dimension or an op's m or batch")
      ->allow_extra_args(false);
  command.add_option("--dtype", dtype, "The type of the tensors (f32, or a model's own)")
      ->check(CLI::IsMember({"f32", "f16"}));
  command.add_option("--math", math, "f16 lets f32 products round their operands to fp16 (f32)")
      ->check(CLI::IsMember({"f32", "f16"}));
  command.footer(
      "Ops are written OP:KEY=VALUE,... and all take dtype. Their keys, and their tensors for --input:\n" +
      op_spellings() +
      "For example: linear_q4:m=1,n=4096,k=4096,math=f16  softmax:shape=32x4096  linear:m=1:512,n=768,k=768");
  return argument;
}

WorkloadOptions WorkloadFlags::options() const {
  WorkloadOptions options{.dims = parse_dims(dims)};
  if (!dtype.empty()) options.dtype = dtype_named(dtype);
  if (!math.empty()) options.math = math_named(math);
  return options;
}

std::optional<Storage> WorkloadFlags::forced_storage() const {
  return storage.empty() ? std::nullopt : std::optional(storage_named(storage));
}

std::optional<Profile> WorkloadFlags::find_profile(const Device& device) const {
  if (profile.empty()) return GPUInfo(device).stored_profile();
  Profile given = reports::load_any_profile(profile);
  if (given.device.name != device.info().name) {
    print_note(fmt::format("warning: {} is of '{}', not of this device, so its choices may be slow.", profile,
                           given.device.name));
  }
  return given;
}

Workload parse_workload(const std::string& text, const WorkloadOptions& options) {
  if (!text.ends_with(".onnx")) return parse_op_workload(text, options);
  Workload model = onnx::model_workload(text, options);
  for (const auto& [name, range] : options.dims) {
    // Not an error, since it may be meant for another workload.
    if (!onnx::range_in_name(model.name, name))
      print_note(fmt::format("warning: {} has no dimension '{}', and runs as {}.", text, name, model.name));
  }
  return model;
}

}  // namespace archtune::cli
