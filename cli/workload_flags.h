// The flags that `tune` and `run` share.
#pragma once

#include "cli/session.h"
#include "tuner/kernel/description.h"
#include "workloads/workload.h"

namespace archtune::cli {

struct KernelFile {
  /// The path as it was typed.
  std::string label;
  KernelDescription kernel;
};

using AnyWorkload = std::variant<Workload, KernelFile>;

struct WorkloadFlags {
  std::vector<std::string> workloads, dims;
  std::string profile, storage, dtype, math;

  /// Returns the WORKLOAD argument.
  CLI::Option* add_to(CLI::App& command);
  WorkloadOptions options() const;
  /// Reads them all, so that a mistake in the last costs no time. `with` outlives the result.
  std::vector<AnyWorkload> parse(const WorkloadOptions& with) const;
  std::optional<Storage> forced_storage() const;
  /// The `--profile` file, with a warning if it is of another device; else the stored one, if any.
  std::optional<Profile> find_profile(const Device& device) const;
};

}  // namespace archtune::cli
