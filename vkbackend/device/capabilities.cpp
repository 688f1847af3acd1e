#include "vkbackend/device/capabilities.h"

#include <algorithm>

#include "support/error.h"

namespace archtune {
namespace {

template <typename T>
struct Field {
  const char* name;
  T Capabilities::* member;
};

using C = Capabilities;

constexpr std::array<Field<int64_t>, 12> kUpperLimits{
    {{"max_group_threads", &C::max_group_threads},
     {"max_shared_bytes", &C::max_shared_bytes},
     {"max_push_constant_bytes", &C::max_push_constant_bytes},
     {"max_storage_buffer_bytes", &C::max_storage_buffer_bytes},
     {"max_uniform_buffer_bytes", &C::max_uniform_buffer_bytes},
     {"max_allocation_bytes", &C::max_allocation_bytes},
     {"max_storage_buffers", &C::max_storage_buffers},
     {"max_storage_images", &C::max_storage_images},
     {"max_sampled_images", &C::max_sampled_images},
     {"max_image_2d", &C::max_image_2d},
     {"max_image_3d", &C::max_image_3d},
     {"memory_bytes", &C::memory_bytes}}};

constexpr std::array<Field<bool>, 9> kFeatures{{{"subgroup_arithmetic", &C::subgroup_arithmetic},
                                                {"subgroup_shuffle", &C::subgroup_shuffle},
                                                {"subgroup_ballot", &C::subgroup_ballot},
                                                {"full_subgroups", &C::full_subgroups},
                                                {"fp16", &C::fp16},
                                                {"storage16", &C::storage16},
                                                {"fp64", &C::fp64},
                                                {"int8_dot", &C::int8_dot},
                                                {"pipeline_statistics", &C::pipeline_statistics}}};

void drop_matrix_units(Capabilities& can) {
  can.matrix_shapes.clear();
  can.matrix_needs_newer_build = false;
}

void drop_dependents(Capabilities& can) {
  if (!can.fp16 || !can.storage16 || !can.full_subgroups) drop_matrix_units(can);
}

}  // namespace

void Capabilities::disable(std::string_view feature) {
  if (feature == "matrix") {
    drop_matrix_units(*this);
  } else if (feature == "timestamps") {
    timestamp_bits = 0;
  } else if (feature == "subgroups") {
    subgroup_arithmetic = subgroup_shuffle = subgroup_ballot = full_subgroups = false;
  } else {
    const auto* found =
        std::ranges::find_if(kFeatures, [&](const auto& field) { return feature == field.name; });
    if (found == kFeatures.end()) {
      std::string names = "matrix, timestamps, subgroups";
      for (const auto& field : kFeatures) names.append(", ").append(field.name);
      throw InputError("'{}' is not a feature that can be disabled. Use any of {}.", feature, names);
    }
    this->*found->member = false;
  }
  drop_dependents(*this);
}

void Capabilities::restrict_to(const Capabilities& other) {
  for (const auto& [name, member] : kUpperLimits) this->*member = std::min(this->*member, other.*member);
  for (const auto& [name, member] : kFeatures) this->*member = this->*member && other.*member;
  for (size_t axis = 0; axis < 3; ++axis) {
    max_group_size[axis] = std::min(max_group_size[axis], other.max_group_size[axis]);
    max_group_count[axis] = std::min(max_group_count[axis], other.max_group_count[axis]);
  }
  buffer_alignment = std::max(buffer_alignment, other.buffer_alignment);
  if (other.matrix_shapes.empty()) drop_matrix_units(*this);
  drop_dependents(*this);
}

bool Capabilities::fits_group(const std::array<int64_t, 3>& size) const {
  for (size_t axis = 0; axis < 3; ++axis) {
    if (size[axis] < 1 || size[axis] > max_group_size[axis]) return false;
  }
  return size[0] * size[1] * size[2] <= max_group_threads;
}

std::map<std::string, int64_t> Capabilities::as_map() const {
  std::map<std::string, int64_t> map{{"buffer_alignment", buffer_alignment},
                                     {"subgroup_size", subgroup_size},
                                     {"matrix", matrix_shapes.empty() ? 0 : 1},
                                     {"timestamp_bits", timestamp_bits}};
  for (const auto& [name, member] : kUpperLimits) map[name] = this->*member;
  for (const auto& [name, member] : kFeatures) map[name] = this->*member ? 1 : 0;
  for (size_t axis = 0; axis < 3; ++axis) {
    map[fmt::format("max_group_size_{}", "xyz"[axis])] = max_group_size[axis];
    map[fmt::format("max_group_count_{}", "xyz"[axis])] = max_group_count[axis];
  }
  return map;
}

}  // namespace archtune
