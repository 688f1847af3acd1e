#include "tuner/kernel/subject.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/error.h"
#include "support/numbers.h"
#include "vkbackend/device/staging.h"

namespace archtune {
namespace {

/// Smaller inputs stay in cache, as they would in use.
constexpr int64_t kMostCopies = 8;

/// As the device holds them. The last word's spare bytes are poison, as an output's are.
std::vector<std::byte> device_bytes(const HostTensor& tensor, Element element) {
  std::vector<std::byte> bytes;
  if (element == Element::u8) {
    bytes.reserve(tensor.count() + 3);
    for (const float value : tensor.floats()) {
      bytes.push_back(static_cast<std::byte>(std::lround(std::fmin(std::fmax(value, 0.0F), 255.0F))));
    }
  } else {
    bytes =
        tensor.as(element == Element::f32   ? DType::f32
                  : element == Element::f16 ? DType::f16
                                            : DType::i32)
            .bytes;
  }
  while (bytes.size() % 4 != 0) bytes.push_back(bytes_of(kPoison)[bytes.size() % 4]);
  return bytes;
}

HostTensor random_contents(Element element, const Extents& shape, uint64_t seed) {
  HostTensor tensor = HostTensor::random(element == Element::i32 ? DType::i32 : DType::f32, shape, seed);
  if (element == Element::u8) {
    for (float& value : tensor.span<float>()) value = (value + 1) * 127.5F;
  }
  return tensor;
}

}  // namespace

class KernelSubject::Launched : public Contender {
 public:
  Launched(KernelSubject& subject, KernelLaunch launch, bool bind_guards)
      : subject_(subject),
        launch_(std::move(launch)),
        pipeline_(subject.device_, launch_.shader),
        bind_guards_(bind_guards) {}

  std::string find_fault(int runs) override {
    CommandList list(subject_.device_);
    bind();
    list.record([&](Commands& commands) {
      record_fresh_run(commands);
      for (const Placed* placed : placed_) {
        if (placed->check) placed->check->record_compare(commands);
      }
    });
    for (int run = 0; run < runs; ++run) list.run();
    std::string faults;
    for (size_t binding = 0; binding < placed_.size(); ++binding) {
      const std::string fault =
          placed_[binding]->check ? placed_[binding]->check->take_fault(subject_.kernel_.tolerance) : "";
      if (!fault.empty())
        faults += fmt::format("{}{}: {}", faults.empty() ? "" : "; ", subject_.kernel_.bindings[binding].name,
                              fault);
    }
    return faults;
  }

  void record(Commands& commands, int64_t repetition) override {
    commands.dispatch(rotation_[repetition % rotation_.size()], launch_.grid,
                      std::as_bytes(std::span(launch_.push_constants)));
  }

  void make_references() {
    bind();
    run_once(subject_.device_, [&](Commands& commands) {
      record_fresh_run(commands);
      for (size_t binding = 0; binding < placed_.size(); ++binding) {
        const auto& check = placed_[binding]->check;
        if (check && !subject_.kernel_.bindings[binding].expected) check->record_keep_as_reference(commands);
      }
    });
  }

 private:
  void bind() {
    if (!placed_.empty()) return;
    size_t copies = 1;
    std::vector<Resource> guarded;
    for (size_t binding = 0; binding < launch_.storages.size(); ++binding) {
      const Placed& placed = *placed_.emplace_back(&subject_.place(binding, launch_.storages[binding]));
      copies = std::max(copies, placed.copies.size());
      // A driver that drops writes past a binding would hide them from a guard that is not bound.
      guarded.push_back(bind_guards_ && placed.check ? placed.with_guard : placed.copies[0]);
    }
    checked_ = BoundPipeline(pipeline_, guarded);
    for (size_t copy = 0; copy < copies; ++copy) {
      std::vector<Resource> resources;
      resources.reserve(placed_.size());
      for (const Placed* placed : placed_) resources.push_back(placed->copies[copy % placed->copies.size()]);
      rotation_.emplace_back(pipeline_, resources);
    }
  }

  /// From the user's data as it was given, whatever earlier runs did to it.
  void record_fresh_run(Commands& commands) const {
    for (size_t binding = 0; binding < placed_.size(); ++binding) {
      if (placed_[binding]->check) placed_[binding]->check->record_poison(commands);
      const auto contents = subject_.contents_.find(binding);
      if (contents != subject_.contents_.end()) commands.copy(contents->second, placed_[binding]->copies[0]);
    }
    commands.full_barrier();
    commands.dispatch(checked_, launch_.grid, std::as_bytes(std::span(launch_.push_constants)));
    commands.full_barrier();
  }

  KernelSubject& subject_;
  KernelLaunch launch_;
  Pipeline pipeline_;
  bool bind_guards_;
  std::vector<const Placed*> placed_;
  BoundPipeline checked_;
  std::vector<BoundPipeline> rotation_;
};

void KernelSubject::set_up() {
  bool needs_reference = false;
  for (size_t index = 0; index < kernel_.bindings.size(); ++index) {
    const KernelBinding& binding = kernel_.bindings[index];
    const Extents& shape = launches_.shape(index);
    if (binding.access != KernelAccess::write) {
      const HostTensor contents = binding.contents ? *binding.contents
                                  : binding.zeros  ? HostTensor::zeros(DType::f32, shape)
                                                   : random_contents(binding.element, shape, index + 1);
      upload(device_, contents_[index] = Buffer(device_, launches_.bytes(index)),
             device_bytes(contents, binding.element));
    }
    if (binding.access == KernelAccess::read) continue;
    references_[index] = Buffer(device_, launches_.bytes(index));
    if (binding.expected)
      upload(device_, references_[index], device_bytes(*binding.expected, binding.element));
    needs_reference |= !binding.expected;
  }
  if (!needs_reference) return;
  const std::string objection = launches_.objection(launches_.reference_setting());
  if (!objection.empty()) {
    throw InputError(
        R"({}: the reference cannot run: {}. Name a valid setting under "reference" or "default".)",
        kernel_.origin(), objection);
  }
  try {
    launched(launches_.reference_setting())->make_references();
  } catch (const ShaderRejected& error) {
    throw InputError("{}", error.what());
  }
  for (const auto& [binding, reference] : references_) warn_of_gaps(binding);
}

/// Borders and padding are left alone on purpose, so this is no fault; but a wrong bound looks the same.
void KernelSubject::warn_of_gaps(size_t index) const {
  const KernelBinding& binding = kernel_.bindings[index];
  if (binding.expected || binding.access != KernelAccess::write || binding.element == Element::u8) return;
  const std::vector<std::byte> bytes = download(device_, references_.at(index));
  const int64_t count = element_count(launches_.shape(index));
  const int64_t width = element_bytes(binding.element);
  int64_t gaps = 0;
  for (int64_t at = 0; at < count; ++at)
    gaps += std::memcmp(&bytes[at * width], &kPoison, width) == 0 ? 1 : 0;
  if (gaps == 0) return;
  observer_.warn(
      fmt::format("{}: the reference setting leaves {} of the {} elements of {} unwritten, and so will the "
                  "winner. If that is not meant, check the grid and the shader's bounds.",
                  kernel_.origin(), gaps, count, binding.name));
}

bool KernelSubject::rotates() const {
  return std::ranges::any_of(placed_, [](const auto& entry) { return entry.second.copies.size() > 1; });
}

KernelSubject::Placed& KernelSubject::place(size_t index, Storage storage) {
  if (const auto found = placed_.find({index, storage}); found != placed_.end()) return found->second;
  const KernelBinding& binding = kernel_.bindings[index];
  const Capabilities& can = device_.capabilities();
  const int64_t bytes = launches_.bytes(index);
  const bool large = binding.access == KernelAccess::read && bytes > kLargeInputBytes;
  Placed placed;
  std::vector<Buffer> guards;
  for (int64_t copy = large ? std::min(kMostCopies, rotation_copies(can, bytes)) : 1; copy > 0; --copy) {
    if (storage != Storage::buffer) {
      placed.with_guard = placed.copies.emplace_back(Image(device_, *launches_.image_shape(index, storage)));
      continue;
    }
    // Reading past an input meets poison too.
    const GuardedBuffer guarded(device_, bytes);
    placed.copies.emplace_back(guarded.inner);
    placed.with_guard = guarded.with_guard;
    guards = guarded.guards;
  }
  if (binding.access == KernelAccess::read) {
    run_once(device_, [&](Commands& commands) {
      for (const Resource& copy : placed.copies) commands.copy(contents_.at(index), copy);
    });
  } else {
    placed.check.emplace(device_, GuardedOutput{placed.copies[0], guards, binding.element},
                         references_.at(index));
  }
  return placed_[{index, storage}] = std::move(placed);
}

void KernelSubject::check_interface(const ShaderInterface& shader, const KernelLaunch& launch) const {
  const auto require = [&](bool holds, const std::string& problem) {
    if (!holds) throw ShaderRejected("{}: {}", kernel_.name, problem);
  };
  const auto text = [](const std::array<int64_t, 3>& size) { return shape_text({size.begin(), size.end()}); };
  require(shader.group == launch.shader.group,
          fmt::format("the shader's workgroup is {}, and \"group\" gives {}. Use GROUP_X, GROUP_Y and "
                      "GROUP_Z as its local size.",
                      text(shader.group), text(launch.shader.group)));
  require(shader.shared_bytes <= device_.capabilities().max_shared_bytes,
          fmt::format("it takes {} bytes of shared memory, and this device has {}. Add a constraint.",
                      shader.shared_bytes, device_.capabilities().max_shared_bytes));
  require(shader.push_bytes <= launch.shader.push_bytes,
          fmt::format(
              "the shader has {} bytes of push constants, and {} are described. List one for every 4 bytes.",
              shader.push_bytes, launch.shader.push_bytes));
  for (const auto& [index, wanted] : shader.bindings) {
    require(index < kernel_.bindings.size(),
            fmt::format("the shader's binding {} is not described. List it under \"bindings\".", index));
    const KernelBinding& binding = kernel_.bindings[index];
    const Storage storage = launch.storages[index];
    require(wanted.storage == storage,
            fmt::format("{} is a {} in the shader, and is described as a {}. Make them agree.", binding.name,
                        name_of(wanted.storage), name_of(storage)));
    require(wanted.fixed_bytes <= launches_.bytes(index),
            fmt::format("{} has {} bytes in the shader, and its shape gives {}. Make them agree.",
                        binding.name, wanted.fixed_bytes, launches_.bytes(index)));
    if (storage == Storage::buffer) continue;
    const TexelFormat format = launches_.image_shape(index, storage)->format;
    require(wanted.holds_integers == (binding.element == Element::i32) &&
                (wanted.kind == BindingKind::sampled_image || wanted.format == spirv_format(format)),
            fmt::format("{} is described as an {} image, and the shader declares another. Make them agree.",
                        binding.name, name_of(format)));
  }
}

std::unique_ptr<KernelSubject::Launched> KernelSubject::launched(const Setting& setting) {
  KernelLaunch launch = launches_.launch(setting);
  const ShaderInterface shader = inspect_shader(device_, launch.shader);
  check_interface(shader, launch);
  for (uint32_t index = 0; index < launch.storages.size(); ++index) {
    const BindingKind unused =
        launch.storages[index] == Storage::buffer ? BindingKind::storage_buffer : BindingKind::sampled_image;
    launch.shader.bindings.push_back(shader.bindings.contains(index) ? shader.bindings.at(index).kind
                                                                     : unused);
  }
  return std::make_unique<Launched>(*this, std::move(launch), !shader.reads_length);
}

std::unique_ptr<Contender> KernelSubject::compile(const KernelChoice& choice) {
  return launched(choice.parameters);
}

}  // namespace archtune
