#include "workloads/onnx/inputs.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "support/error.h"
#include "support/hash.h"

namespace archtune::onnx {
namespace {

std::string declared_shape(const ModelInput& input) {
  std::string text;
  for (const auto& dim : input.shape)
    text += (text.empty() ? "" : " x ") +
            std::visit([](const auto& part) { return fmt::format("{}", part); }, dim);
  return text.empty() ? "scalar" : text;
}

/// Each named dimension's size in the given inputs.
std::map<std::string, int64_t> given_sizes(const Model& model, const WorkloadOptions& options) {
  std::map<std::string, int64_t> sizes;
  for (const auto& [name, value] : options.inputs) {
    const auto input = std::ranges::find(model.inputs, name, &ModelInput::name);
    if (input == model.inputs.end()) {
      std::string names;
      for (const ModelInput& other : model.inputs) names += " " + other.name;
      throw InputError("It has no input named '{}'. Its inputs are:{}", name,
                       names.empty() ? " none" : names);
    }
    const auto agrees = [&](const auto& dim, int64_t extent) {
      const auto* dim_name = std::get_if<std::string>(&dim);
      return extent ==
             (dim_name ? sizes.try_emplace(*dim_name, extent).first->second : std::get<int64_t>(dim));
    };
    if (!std::ranges::equal(input->shape, value.shape, agrees)) {
      throw InputError(
          "Input '{}' was given the shape {}. Give it {}, with one size for each name in all inputs.", name,
          shape_text(value.shape), declared_shape(*input));
    }
  }
  return sizes;
}

/// With the ranges of a planned name that covers them, unless the plan has these very ones.
Dimensions widened_to_plan(const Model& model, const Dimensions& dimensions, const WorkloadOptions& options) {
  if (std::ranges::count(options.planned, canonical_name(model, dimensions, options)) > 0) return dimensions;
  for (const std::string& name : options.planned) {
    Dimensions widened = dimensions;
    for (auto& [key, dimension] : widened) {
      const auto range = range_in_name(name, key);
      if (range && range->min <= dimension.range.min && dimension.range.max <= range->max)
        dimension.range = *range;
    }
    if (canonical_name(model, widened, options) == name) return widened;
  }
  return dimensions;
}

}  // namespace

std::optional<SizeRange> range_in_name(const std::string& name, const std::string& dimension) {
  const size_t at = std::min(name.find(":" + dimension + "="), name.find("," + dimension + "="));
  if (at == std::string::npos) return std::nullopt;
  char* end = nullptr;
  const int64_t min = std::strtoll(name.c_str() + at + dimension.size() + 2, &end, 10);
  return SizeRange{min, *end == ':' ? std::strtoll(end + 1, nullptr, 10) : min};
}

Dimensions choose_dimensions(const Model& model, const WorkloadOptions& options) {
  std::map<std::string, bool> always_leads;
  for (const ModelInput& input : model.inputs) {
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
      if (const auto* name = std::get_if<std::string>(&input.shape[axis]))
        always_leads.try_emplace(*name, true).first->second &= axis == 0 && input.shape.size() > 1;
    }
  }
  const std::map<std::string, int64_t> given = given_sizes(model, options);
  Dimensions dimensions;
  std::string flags;
  for (const auto& [name, is_batch] : always_leads) {
    const auto chosen = options.dims.find(name);
    const bool has_range = chosen != options.dims.end();
    if (!has_range && !given.contains(name) && !is_batch) flags += fmt::format(" --dim {}=N", name);
    const int64_t current = given.contains(name) ? given.at(name) : has_range ? chosen->second.max : 1;
    const SizeRange range = has_range ? chosen->second : SizeRange{current, current};
    if (current < range.min || current > range.max) {
      throw InputError("The inputs have {} = {}, outside {} to {}. Change one or the other.", name, current,
                       range.min, range.max);
    }
    dimensions[name] = {range, current};
  }
  if (!flags.empty())
    throw InputError("It leaves sizes open. Add{}, with MIN:MAX for a size that varies.", flags);
  return widened_to_plan(model, dimensions, options);
}

std::string canonical_name(const Model& model, const Dimensions& dimensions, const WorkloadOptions& options) {
  std::string name = model.path.filename().string() + ":";
  for (const auto& [key, dimension] : dimensions) {
    const auto [min, max] = dimension.range;
    name += min == max ? fmt::format("{}={},", key, min) : fmt::format("{}={}:{},", key, min, max);
  }
  const auto holds_halves = [](const auto& named) { return named.second.type() == Type::f16; };
  const bool own_halves = std::ranges::any_of(model.initializers, holds_halves) ||
                          std::ranges::count(model.inputs, Type::f16, &ModelInput::type) > 0;
  const bool half_math = options.dtype == DType::f16 || options.math == ops::Math::f16;
  return fmt::format("{}dtype={},math={}", name,
                     options.dtype ? name_of(*options.dtype)
                     : own_halves  ? "own"
                                   : "f32",
                     half_math ? "f16" : "f32");
}

void check_value(const ModelInput& input, const HostTensor& value, std::optional<int64_t> index_limit) {
  if (is_real(input.type)) return;
  if (is_float(value.dtype))
    throw InputError("Input '{}' was given floats. Give it {}.", input.name, info_of(input.type).name);
  const auto [min, max] =
      index_limit ? SizeRange{-*index_limit, *index_limit - 1} : info_of(input.type).range;
  for (int64_t i = 0, count = value.count(); i < count; ++i) {
    const auto element = static_cast<int64_t>(value.at(i));
    if (element < min || element > max) {
      throw InputError("Input '{}' holds {}. Give it {} from {} to {}.", input.name, element,
                       index_limit ? "indices" : "values", min, max);
    }
  }
}

HostTensor sample_value(const ModelInput& input, DType dtype, const Extents& shape,
                        std::optional<int64_t> index_limit) {
  const uint64_t seed = std::stoull(fingerprint(input.name).substr(0, 15), nullptr, 16);
  if (is_float(dtype)) return HostTensor::random(dtype, shape, seed);
  const auto [min, max] = index_limit                                        ? SizeRange{0, *index_limit - 1}
                          : input.type == Type::u8 || input.type == Type::i8 ? info_of(input.type).range
                                                                             : SizeRange{1, 1};
  const HostTensor uniform = HostTensor::random(DType::f32, shape, seed);
  HostTensor value = HostTensor::zeros(dtype, shape);
  for (int64_t i = 0, count = value.count(); i < count; ++i)
    value.set(i, min + std::floor((uniform.at(i) + 1) / 2 * static_cast<double>(max - min + 1)));
  return value;
}

}  // namespace archtune::onnx
