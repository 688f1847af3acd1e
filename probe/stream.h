#pragma once

#include "probe/surface.h"

namespace archtune {

/// A surface full of the pattern, and the kernels that stream through it. A buffer is a row-major 2D array.
class Stream {
 public:
  /// Elements that each thread reads or writes.
  static constexpr int64_t kAccesses = 8;

  /// The kernel for `job`. A group may be up to 256x64 in 2D and 64x64x4 in 3D.
  static ShaderSpec shader(const SurfaceKind& kind, const Box& group, bool writes);
  /// What the constructor fills with.
  static ShaderSpec filler(const SurfaceKind& kind);

  /// Every side of `extent` is a power of two, and 8 at least; the height in 2D is 64 at least.
  Stream(Experiment& experiment, const SurfaceKind& kind, const Box& extent, const Pipeline& filler);
  /// The extent of the largest stream that the device allows.
  static Box largest(const Experiment& experiment, const SurfaceKind& kind);

  const Resource& resource() const { return resource_; }

  /// Each of its jobs takes the window after the last one's, so no job finds its data in a cache.
  JobSource jobs(const Pipeline& pipeline, const Box& group, bool writes);
  /// Makes the window as much as these jobs cover in a few milliseconds, or else the whole surface.
  void size_window(const JobSource& jobs);
  int64_t window_bytes() const { return volume_of(window_) * kind_.element_bytes(); }

 private:
  void limit_window(int64_t bytes);

  Experiment& experiment_;
  SurfaceKind kind_;
  Box extent_, window_;
  Resource resource_;
  int64_t next_window_ = 0;
};

}  // namespace archtune
