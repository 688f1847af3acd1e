// The flags that `tune` and `run` share.
#pragma once

#include "cli/session.h"
#include "workloads/workload.h"

namespace archtune::cli {

struct WorkloadFlags {
  std::vector<std::string> workloads, dims;
  std::string profile, storage, dtype, math;

  /// Returns the WORKLOAD argument.
  CLI::Option* add_to(CLI::App& command);
  WorkloadOptions options() const;
  std::optional<Storage> forced_storage() const;
  /// The `--profile` file, with a warning if it is of another device; else the stored one, if any.
  std::optional<Profile> find_profile(const Device& device) const;
};

/// An op or a model. `options` outlives the result.
Workload parse_workload(const std::string& text, const WorkloadOptions& options);

}  // namespace archtune::cli
