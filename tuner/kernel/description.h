// A user's own GLSL compute shader, and how to run and check it. docs/own-kernels.md has each field.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/host_tensor.h"
#include "formats/plan.h"
#include "tuner/trials/output_check.h"

namespace archtune {

/// Arithmetic over a kernel's sizes and parameters, such as "ceil(WIDTH / GROUP_X)".
using Expression = std::string;

struct KernelParameter {
  std::string name;
  /// The first is the default, unless `KernelDescription::default_setting` names another.
  std::vector<int64_t> values;
  /// The values are Storages.
  bool is_storage = false;
  /// A specialization constant; without one, a define.
  std::optional<uint32_t> constant_id;
};

enum class KernelAccess { read, write, update };

struct KernelBinding {
  std::string name;
  /// A Storage's name, or a parameter's.
  Expression storage = "buffer";
  KernelAccess access = KernelAccess::read;
  Element element = Element::f32;
  /// Over sizes only, outermost first. An image's width is last, but for an axis of four channels.
  std::vector<Expression> shape;
  int64_t channels = 1;
  /// Random without them. They are copied, never changed.
  std::optional<HostTensor> contents;
  bool zeros = false;
  /// The right output; without it, that of the reference setting.
  std::optional<HostTensor> expected;
};

struct PushConstant {
  Expression value;
  bool is_float = false;
};

struct KernelDescription {
  /// For plans and stored trials.
  std::string name;
  std::string source;
  std::map<std::string, std::string> includes;
  /// Defines that are not tuned.
  Setting sizes;
  std::vector<KernelParameter> parameters;
  std::vector<Expression> constraints;
  /// Threads a workgroup, and workgroups, on up to three axes.
  std::vector<Expression> group, grid;
  /// Set 0, numbered from 0.
  std::vector<KernelBinding> bindings;
  std::vector<PushConstant> push_constants;
  /// Each names the parameters that differ: from the first values, and from the default.
  Setting default_setting, reference_setting;
  double tolerance = 1e-5;
  /// Where `load_kernel` found it.
  std::filesystem::path file;

  /// What a message tells the user to correct.
  std::string origin() const { return file.empty() ? name : file.string(); }
};

/// Reads a description and the files that it names. Throws InputError.
KernelDescription load_kernel(const std::filesystem::path& path);

}  // namespace archtune
