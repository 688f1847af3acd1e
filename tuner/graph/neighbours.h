#pragma once

#include "tuner/trials/journal.h"
#include "vkbackend/graph/program.h"

namespace archtune {

/// The winners at every shape tuned on one device, so that a new shape can start from its nearest.
class Neighbours {
 public:
  /// An empty `dir` keeps nothing beyond this object.
  explicit Neighbours(const std::filesystem::path& dir);

  /// The winners of the same op, nearest in shape first.
  std::vector<KernelChoice> nearest(const Node& node, SymValues sizes) const;
  void add(const Node& node, SymValues sizes, const KernelChoice& winner);

 private:
  Journal journal_;
  /// By op and types, then by the extents of all its tensors.
  std::map<std::string, std::map<Extents, KernelChoice>> winners_;
};

}  // namespace archtune
