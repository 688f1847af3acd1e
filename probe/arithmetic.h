#pragma once

#include "probe/experiment.h"

namespace archtune {

/// One kind of arithmetic, as shaders/probes/arithmetic.comp runs it.
struct Arithmetic {
  std::string_view name;
  std::string_view scalar_type, vector_type;
  /// One operation on `x`, in GLSL and for the checksum. `one` is 1, which the compiler does not know.
  std::string_view glsl;
  double (*next)(double x);
  double operations = 2;
  /// Results are multiplied by this before they become integers.
  int scale = 1;
  bool Capabilities::* feature = nullptr;
  std::string_view feature_name;

  /// Every device allows groups of this size.
  static constexpr int64_t kThreads = 128;

  ShaderSpec shader(bool vector, int64_t threads = kThreads) const;
  /// `kernel` was compiled with the same `vector`.
  Job job(const BoundPipeline& kernel, bool vector, int64_t steps) const;
  Metric peak_rate(Experiment& experiment, const Pipeline& pipeline, bool vector) const;
};

extern const Arithmetic kFp32;

}  // namespace archtune
