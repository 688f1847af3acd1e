#include "tuner/kernel/launch.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/error.h"
#include "support/numbers.h"

namespace archtune {

int64_t element_bytes(Element element) {
  return element == Element::u8 ? 1 : element == Element::f16 ? 2 : 4;
}

KernelLaunches::KernelLaunches(const KernelDescription& kernel, const Capabilities& can)
    : kernel_(kernel), can_(can), expressions_(kernel.origin()) {
  for (const auto& [name, size] : kernel.sizes) expressions_[name] = static_cast<double>(size);
  // Before the parameters have names, so that a shape cannot use one.
  for (const KernelBinding& binding : kernel.bindings) measure_binding(binding);
  if (std::ranges::count(kernel.bindings, KernelAccess::read, &KernelBinding::access) ==
      std::ssize(kernel.bindings)) {
    throw InputError(R"({}: it has no output to check. Give a binding the access "write" or "update".)",
                     kernel.origin());
  }
  for (const KernelParameter& parameter : kernel.parameters) {
    if (parameter.values.empty() || kernel.sizes.contains(parameter.name) ||
        default_.contains(parameter.name)) {
      throw InputError("{}: {} needs values and a name of its own. Declare it once.", kernel.origin(),
                       parameter.name);
    }
    default_[parameter.name] = parameter.values[0];
    expressions_[parameter.name] = 0;
  }
  for (const auto* axes : {&kernel.group, &kernel.grid}) {
    if (axes->empty() || axes->size() > 3)
      throw InputError("{}: group and grid have 1 to 3 axes. List x, then y and z.", kernel.origin());
  }
  default_ = overridden(default_, kernel.default_setting);
  reference_ = overridden(default_, kernel.reference_setting);
}

void KernelLaunches::measure_binding(const KernelBinding& binding) {
  const auto fail = [&](const std::string& problem) {
    throw InputError("{}: {}: {}", kernel_.origin(), binding.name, problem);
  };
  Extents& shape = shapes_.emplace_back();
  auto bytes = static_cast<double>(element_bytes(binding.element));
  for (const Expression& extent : binding.shape) {
    shape.push_back(expressions_.whole(extent));
    if (shape.back() < 1) fail(fmt::format("its extent {} is {}. Make it at least 1.", extent, shape.back()));
    bytes *= static_cast<double>(shape.back());
  }
  const int64_t limit = std::min({can_.max_allocation_bytes, can_.memory_bytes / 4, 4 * kGiB});
  if (bytes > static_cast<double>(limit)) {
    fail(fmt::format("it takes {}, and the limit on this device is {}. Use smaller sizes.",
                     format_quantity(bytes, "B"), format_quantity(static_cast<double>(limit), "B")));
  }
  if (binding.channels != 1 && (binding.channels != 4 || shape.empty() || shape.back() != 4)) {
    fail("a texel has 1 or 4 channels. For 4, end the shape with 4.");
  }
  for (const auto* tensor : {&binding.contents, &binding.expected}) {
    if (*tensor && (*tensor)->shape != shape &&
        (shape.size() > 1 || (*tensor)->count() != element_count(shape))) {
      fail(fmt::format("its shape is {}, and its data's is {}. Make them agree.", shape_text(shape),
                       shape_text((*tensor)->shape)));
    }
  }
  if (binding.expected && binding.access == KernelAccess::read)
    fail("an input has no expected values. Leave them out.");
}

Setting KernelLaunches::overridden(Setting setting, const Setting& changes) const {
  for (const auto& [name, value] : changes) {
    const auto parameter = std::ranges::find(kernel_.parameters, name, &KernelParameter::name);
    if (parameter == kernel_.parameters.end() || std::ranges::count(parameter->values, value) == 0) {
      throw InputError(
          "{}: the default or the reference has {}={}, which is not among the parameters. List it there.",
          kernel_.origin(), name, value);
    }
    setting[name] = value;
  }
  return setting;
}

int64_t KernelLaunches::bytes(size_t binding) const {
  return round_up(element_count(shapes_[binding]) * element_bytes(kernel_.bindings[binding].element), 4);
}

std::optional<ImageShape> KernelLaunches::image_shape(size_t index, Storage storage) const {
  const KernelBinding& binding = kernel_.bindings[index];
  const bool four = binding.channels == 4;
  if (!four && element_bytes(binding.element) < 4) return std::nullopt;
  // In Element's order.
  constexpr std::array kFour{TexelFormat::rgba32f, TexelFormat::rgba16f, TexelFormat::rgba32i,
                             TexelFormat::rgba8};
  ImageShape image{.dimensions = storage == Storage::texture2d ? 2 : 3,
                   .format = four ? kFour.at(static_cast<size_t>(binding.element))
                             : binding.element == Element::f32 ? TexelFormat::r32f
                                                               : TexelFormat::r32i};
  // Outer axes fold into the image's last.
  int axis = 0;
  for (auto extent = shapes_[index].rbegin() + (four ? 1 : 0); extent != shapes_[index].rend(); ++extent) {
    image.extent.at(std::min(axis++, image.dimensions - 1)) *= *extent;
  }
  return image;
}

bool KernelLaunches::fits(size_t binding, Storage storage) const {
  if (storage == Storage::buffer) return bytes(binding) <= can_.max_storage_buffer_bytes;
  const std::optional<ImageShape> image = image_shape(binding, storage);
  if (!image) {
    throw InputError(R"({}: {}: an f16 or u8 image has four channels. Give "channels": 4, or use a buffer.)",
                     kernel_.origin(), kernel_.bindings[binding].name);
  }
  return std::ranges::max(image->extent) <= (image->dimensions == 2 ? can_.max_image_2d : can_.max_image_3d);
}

std::array<int64_t, 3> KernelLaunches::triple(const std::vector<Expression>& axes) {
  std::array<int64_t, 3> values{1, 1, 1};
  for (size_t axis = 0; axis < axes.size(); ++axis) values.at(axis) = expressions_.whole(axes[axis]);
  return values;
}

Storage KernelLaunches::storage_of(const KernelBinding& binding) {
  const int64_t value = expressions_.whole(binding.storage);
  if (value < 0 || value >= std::ssize(kStorages)) {
    throw InputError(
        "{}: {}: its storage is {}. Give buffer, texture2d, texture3d or a parameter that lists them.",
        kernel_.origin(), binding.name, value);
  }
  return static_cast<Storage>(value);
}

const char* KernelLaunches::broken_rule() {
  for (const Expression& constraint : kernel_.constraints) {
    if (!(std::abs(expressions_.evaluate(constraint)) > 0)) return constraint.c_str();
  }
  const auto group = triple(kernel_.group);
  if (std::ranges::min(group) < 1 || !can_.fits_group(group))
    return "this device's limit on a workgroup's size";
  const auto grid = triple(kernel_.grid);
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    if (grid[axis] < 1 || grid[axis] > can_.max_group_count[axis])
      return "this device's limit on the count of workgroups";
  }
  for (size_t binding = 0; binding < shapes_.size(); ++binding) {
    if (!fits(binding, storage_of(kernel_.bindings[binding])))
      return "this device's limit on a buffer's or an image's size";
  }
  return nullptr;
}

std::string KernelLaunches::objection(const Setting& setting) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, value] : setting) expressions_[name] = static_cast<double>(value);
  const char* rule = broken_rule();
  return rule == nullptr ? ""
                         : fmt::format("{} breaks {}", KernelChoice{"the setting ", setting}.text(), rule);
}

ChoiceSpace KernelLaunches::space() {
  ChoiceFamily family{.variant = kernel_.name};
  std::vector<double*> slots;
  for (const KernelParameter& parameter : kernel_.parameters) {
    family.parameters.push_back({parameter.name,
                                 {parameter.values.begin(), parameter.values.end()},
                                 parameter.is_storage ? AxisKind::name : AxisKind::number});
    slots.push_back(&expressions_[parameter.name]);
  }
  family.admit = [&](std::span<const int64_t> values) {
    for (size_t index = 0; index < slots.size(); ++index) *slots[index] = static_cast<double>(values[index]);
    return broken_rule() == nullptr;
  };
  ChoiceSpace space({family});
  if (space.size() == 0) {
    throw InputError("{}: no setting is valid; {}. Loosen the constraints, or use smaller sizes.",
                     kernel_.origin(), objection(default_));
  }
  return space;
}

KernelLaunch KernelLaunches::launch(const Setting& setting) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, value] : setting) expressions_[name] = static_cast<double>(value);
  KernelLaunch launch{
      .shader = {.name = kernel_.name,
                 .source = kernel_.source,
                 .defines = {{"STORAGE_BUFFER", "0"}, {"STORAGE_TEXTURE2D", "1"}, {"STORAGE_TEXTURE3D", "2"}},
                 .includes = kernel_.includes,
                 .group = triple(kernel_.group),
                 .push_bytes = 4 * std::ssize(kernel_.push_constants)},
      .grid = triple(kernel_.grid)};
  for (const auto& [name, size] : kernel_.sizes) launch.shader.defines[name] = std::to_string(size);
  for (const KernelParameter& parameter : kernel_.parameters) {
    const int64_t value = setting.at(parameter.name);
    if (parameter.constant_id) {
      launch.shader.constants[*parameter.constant_id] = static_cast<uint32_t>(value);
    } else {
      launch.shader.defines[parameter.name] = std::to_string(value);
    }
  }
  for (size_t axis = 0; axis < kGroupMacros.size(); ++axis) {
    // Every shader gets these from its group, so a parameter of the same name must agree.
    const auto own = launch.shader.defines.extract(kGroupMacros[axis]);
    if (own && own.mapped() != std::to_string(launch.shader.group[axis])) {
      throw InputError("{}: {} is the workgroup's size on that axis. Use it so in \"group\", or rename it.",
                       kernel_.origin(), own.key());
    }
  }
  for (const PushConstant& constant : kernel_.push_constants) {
    launch.push_constants.push_back(
        constant.is_float ? std::bit_cast<uint32_t>(static_cast<float>(expressions_.evaluate(constant.value)))
                          : static_cast<uint32_t>(expressions_.whole(constant.value)));
  }
  for (const KernelBinding& binding : kernel_.bindings) launch.storages.push_back(storage_of(binding));
  return launch;
}

}  // namespace archtune
