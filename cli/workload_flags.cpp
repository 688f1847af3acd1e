#include "cli/workload_flags.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "gpuinfo/gpuinfo.h"
#include "reports/importers.h"
#include "support/error.h"
#include "tuner/tune_kernel.h"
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

std::vector<AnyWorkload> WorkloadFlags::parse(const WorkloadOptions& with) const {
  std::vector<AnyWorkload> parsed;
  std::map<std::string, SizeRange> unused = with.dims;
  std::map<std::string, std::string> files;
  const auto claim = [&](const std::string& name, const std::string& file) {
    const std::string& first = files.try_emplace(name, file).first->second;
    if (!std::filesystem::equivalent(first, file))
      throw InputError("{} and {} would both be stored as {}. Rename one.", first, file, name);
  };
  for (const std::string& text : expand_workload_lists(workloads)) {
    if (kind_of_workload(text) == WorkloadKind::kernel) {
      if (!storage.empty())
        throw InputError("{}: a kernel's description decides its storages. Leave out --storage.", text);
      KernelDescription kernel = load_kernel(text);
      for (const auto& [name, range] : with.dims) {
        if (!kernel.sizes.contains(name)) continue;
        if (range.min != range.max)
          throw InputError("{}: a kernel has one size at a time. Write --dim {}=N.", text, name);
        kernel.sizes[name] = range.max;
        unused.erase(name);
      }
      claim(signature_of(kernel), text);
      parsed.emplace_back(KernelFile{text, std::move(kernel)});
      continue;
    }
    unused.clear();
    const bool is_model = kind_of_workload(text) == WorkloadKind::model;
    Workload workload = is_model ? onnx::model_workload(text, with) : parse_op_workload(text, with);
    if (is_model) claim(workload.name, text);
    for (const auto& [name, range] : with.dims) {
      // Not an error, since it may be meant for another workload. An op's dynamic size is its first key.
      const bool used = is_model ? onnx::range_in_name(workload.name, name).has_value()
                                 : (name == "m" || name == "batch") &&
                                       workload.name.find(":" + name + "=") != std::string::npos;
      if (!used)
        print_note(
            fmt::format("warning: {} has no dimension '{}', and runs as {}.", text, name, workload.name));
    }
    parsed.emplace_back(std::move(workload));
  }
  if (!unused.empty())
    throw InputError("--dim {}: no kernel has that among its \"sizes\". Check the name.",
                     unused.begin()->first);
  return parsed;
}

}  // namespace archtune::cli
