// Kernel Tuner's cache files, which hold a measured search space.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tuner/search/space.h"

namespace archtune {

struct MeasuredSpace {
  std::string device, kernel;
  SearchSpace space;
  /// For each axis and level, the value as the file spells it.
  std::vector<std::vector<std::string>> spellings;
  /// For each setting; none where it failed.
  std::vector<std::optional<double>> seconds;
};

/// Plain or gzipped. It streams, so a million settings take little memory. Throws InputError.
MeasuredSpace load_kernel_tuner_cache(const std::filesystem::path& path);

}  // namespace archtune
