#pragma once

#include <map>

#include "tuner/trials/contest.h"
#include "tuner/trials/output_check.h"
#include "vkbackend/graph/launch.h"

namespace archtune {

/// One node of a graph, alone, at one size, on random data. Candidates are compared with the op's
/// plainest kernel, and that one with the CPU.
class NodeSubject : public DeviceSubject {
 public:
  /// A choice with this parameter runs in that one of `arrangements`; any other, in the first.
  static constexpr const char* kArrangement = "@storage";

  /// Each arrangement has a placement for every block of `program`.
  NodeSubject(Device device, const Program& program, const Node& node, std::vector<int64_t> sizes,
              std::span<const std::vector<Placement>> arrangements);

  const std::vector<Variant>& variants() const { return variants_; }
  /// Equal for arrangements that place this node's own tensors alike: "buffer,texture2d".
  std::string arrangement_text(size_t arrangement) const;

  void set_up() override;
  std::unique_ptr<Contender> compile(const KernelChoice& choice) override;

 private:
  class Launched;

  /// The node's data in one arrangement.
  struct Stage {
    Memory memory;
    OutputCheck check;
  };

  const Node& node() const { return alone_.nodes.front(); }
  Stage& stage(size_t arrangement);
  /// Fills `reference_`, and says with which kernel.
  KernelChoice make_reference();
  Buffer random_block(const Block& block) const;
  /// The most that the block takes in any arrangement: an image may have spare texels.
  int64_t room_for(int block) const;

  std::vector<int> original_blocks_;
  Program alone_;
  std::vector<int64_t> sizes_;
  OpContext context_;
  std::vector<Variant> variants_;
  std::vector<std::vector<Placement>> arrangements_;

  /// By block.
  std::map<int, Buffer> contents_;
  Buffer reference_;
  std::map<size_t, Stage> stages_;
};

}  // namespace archtune
