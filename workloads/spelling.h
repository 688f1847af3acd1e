#pragma once

#include "workloads/workload.h"

namespace archtune {

/// The keys of one op workload. Reading a key checks it and adds it to the canonical name.
class Spelling {
 public:
  Spelling(std::string text, const WorkloadOptions& options);

  const std::string& op() const { return op_; }
  const WorkloadOptions& options() const { return options_; }

  int64_t number(const std::string& key, std::optional<int64_t> fallback = std::nullopt, int64_t least = 1);
  /// A number, or MIN:MAX for a size that changes at run time.
  SizeRange range(const std::string& key, std::optional<int64_t> fallback = std::nullopt);
  /// "8192x4096".
  Extents extents(const std::string& key, const std::optional<Extents>& fallback = std::nullopt,
                  int64_t least = 1);
  DType dtype();
  ops::Math math();
  /// The size that an `--input` file has on an axis.
  std::optional<int64_t> given_size(const std::string& input, size_t axis) const;

  /// Refuses a tensor or weights of that shape if too large, before anything is allocated.
  void check_elements(std::string_view what, const Extents& shape, int64_t limit = kMaxElements) const;
  /// The canonical name. Refuses keys that were never read.
  std::string finish() const;
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  std::string take(const std::string& key, const std::optional<std::string>& fallback);

  std::string text_, op_;
  const WorkloadOptions& options_;
  std::map<std::string, std::string> given_;
  std::vector<std::string> keys_, canonical_;
};

}  // namespace archtune
