#include "probe/stream.h"

#include <algorithm>

namespace archtune {
namespace {

constexpr Box kFillGroup{8, 8, 1};

}  // namespace

ShaderSpec Stream::shader(const SurfaceKind& kind, const Box& group, bool writes) {
  return kind.shader({.name = "probes/stream.comp",
                      .defines = numbers_as_defines({{"ACCESSES", kAccesses}}),
                      .group = group},
                     writes);
}

ShaderSpec Stream::filler(const SurfaceKind& kind) { return shader(kind, kFillGroup, true); }

Box Stream::largest(const Experiment& experiment, const SurfaceKind& kind) {
  constexpr int64_t kLeastBytes = 4 * kMiB;
  if (kind.max_bytes(experiment) < kLeastBytes) {
    throw ProbeEnded(Status::unsupported, "the device has too little memory to stream through");
  }
  Box extent = compact_grid(std::max(kind.dimensions, 2), kind.max_bytes(experiment) / kind.element_bytes());
  // Images are stored in tall tiles. In a narrow one, the groups that run together cover whole tiles.
  const int64_t narrow = kind.dimensions == 2 ? 2048 : 128;
  const int64_t limit = kind.max_side(experiment.can());
  int64_t& outermost = extent.at(kind.dimensions - 1);
  for (int axis = 0; axis + 1 < kind.dimensions; ++axis) {
    for (; extent.at(axis) > narrow && 2 * outermost <= limit; extent.at(axis) /= 2) outermost *= 2;
  }
  return extent;
}

Stream::Stream(Experiment& experiment, const SurfaceKind& kind, const Box& extent, const Pipeline& filler)
    : experiment_(experiment),
      kind_(kind),
      extent_(extent),
      resource_(kind.allocate(experiment.device(), extent)) {
  // Piece by piece, to stay far under a driver's watchdog.
  limit_window(32 * kMiB);
  const JobSource fill = jobs(filler, kFillGroup, true);
  for (int64_t done = 0; done < volume_of(extent_); done += volume_of(window_)) experiment_.run(fill());
}

void Stream::limit_window(int64_t bytes) {
  const Box least = kind_.dimensions == 3 ? Box{64, 64, 4 * kAccesses} : Box{256, 64 * kAccesses, 1};
  window_ = extent_;
  for (int axis = 2; axis >= 0; --axis) {
    while (window_bytes() > bytes && window_.at(axis) > least.at(axis)) window_.at(axis) /= 2;
  }
}

void Stream::size_window(const JobSource& jobs) {
  const auto job = [&](int64_t mebibytes) {
    limit_window(mebibytes * kMiB);
    return jobs();
  };
  limit_window(kMiB * experiment_.size_for(job, kGiB / kMiB, 5e-3));
}

JobSource Stream::jobs(const Pipeline& pipeline, const Box& group, bool writes) {
  return [this, group, writes, kernel = experiment_.bind(pipeline, {resource_})] {
    const size_t outermost = kind_.dimensions == 3 ? 2 : 1;
    Box origin{}, threads = window_, last{};
    threads[outermost] /= kAccesses;
    Job job{.kernel = kernel, .steps = kAccesses};
    int64_t index = next_window_++;
    for (size_t axis = 0; axis < 3; ++axis) {
      const int64_t windows = extent_[axis] / window_[axis];
      origin[axis] = index % windows * window_[axis];
      index /= windows;
      job.groups[axis] = threads[axis] / group[axis];
      last[axis] = origin[axis] + threads[axis] - 1;
    }
    job.arguments = {extent_[0], origin[0], origin[1], origin[2], threads[outermost]};
    for (int64_t access = 0; access < kAccesses && !writes; ++access) {
      job.checksum += kind_.pattern_sum(last);
      last[outermost] += threads[outermost];
    }
    return job;
  };
}

}  // namespace archtune
