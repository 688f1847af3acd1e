// Compares a candidate's output with a reference on the GPU, so that a check costs about one copy.
#pragma once

#include <string>
#include <vector>

#include "vkbackend/device/commands.h"

namespace archtune {

/// A NaN as one f32 and as two f16s, and not the one that arithmetic makes.
constexpr uint32_t kPoison = 0x7FAD7FAD;

enum class Element { f32, f16, i32, u8 };

/// A buffer between two guards, which start as poison.
struct GuardedBuffer {
  GuardedBuffer(const Device& device, int64_t bytes);

  Buffer inner;
  /// With as much of the guard after it as a binding can hold.
  Buffer with_guard;
  std::vector<Buffer> guards;
};

struct GuardedOutput {
  Resource resource;
  /// Memory around a buffer that no kernel may write.
  std::vector<Buffer> guards;
  Element element = Element::f32;
  /// Only the first `count` elements are compared, and of each `row_stride` the first `row_length`.
  int32_t count = INT32_MAX, row_stride = 1, row_length = 1;
};

class OutputCheck {
 public:
  /// `reference` holds, or will hold, the right bytes; an image's texels lie densely.
  OutputCheck(const Device& device, GuardedOutput output, Buffer reference);

  // Each ends with a full barrier, and expects one before it.
  void record_poison(Commands& commands) const;
  void record_keep_as_reference(Commands& commands) const;
  void record_compare(Commands& commands) const;

  /// What was wrong in any comparison since the last call; empty if nothing. Integers must be exact.
  std::string take_fault(double tolerance) const;

 private:
  struct Pass {
    BoundPipeline pipeline;
    int32_t first_word = 0, words = 0, element = 0;
  };

  GuardedOutput output_;
  Buffer reference_;
  /// The output itself, or a copy of an image.
  Buffer linear_;
  /// The guards side by side: one that starts where the output ends may not be aligned for binding.
  Buffer guard_copy_;
  Buffer totals_;
  std::vector<Pass> passes_;
};

}  // namespace archtune
