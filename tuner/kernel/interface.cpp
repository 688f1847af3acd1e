#include "tuner/kernel/interface.h"

#include <algorithm>
#include <optional>

#include "support/error.h"
#include "vkbackend/device/glsl.h"

namespace archtune {
namespace {

// SPIR-V's own numbers.
enum SpirvOp : uint32_t {
  kOpExecutionMode = 16,
  kOpCapability = 17,
  kOpTypeVoid = 19,
  kOpTypeInt = 21,
  kOpTypeFloat = 22,
  kOpTypeVector = 23,
  kOpTypeMatrix = 24,
  kOpTypeImage = 25,
  kOpTypeSampledImage = 27,
  kOpTypeArray = 28,
  kOpTypeRuntimeArray = 29,
  kOpTypeStruct = 30,
  kOpTypePointer = 32,
  kOpConstantTrue = 41,
  kOpConstant = 43,
  kOpSpecConstantTrue = 48,
  kOpSpecConstant = 50,
  kOpSpecConstantComposite = 51,
  kOpSpecConstantOp = 52,
  kOpVariable = 59,
  kOpArrayLength = 68,
  kOpDecorate = 71,
  kOpMemberDecorate = 72,
  kOpCompositeExtract = 81,
  kOpIAdd = 128,
  kOpISub = 130,
  kOpIMul = 132,
  kOpUDiv = 134,
  kOpSDiv = 135,
  kOpSelect = 169,
  kOpShiftRightLogical = 194,
  kOpShiftRightArithmetic = 195,
  kOpShiftLeft = 196,
};
enum SpirvDecoration : uint32_t {
  kSpecId = 1,
  kArrayStride = 6,
  kBuiltIn = 11,
  kBinding = 33,
  kDescriptorSet = 34,
  kOffset = 35
};
enum SpirvClass : uint32_t { kUniform = 2, kWorkgroup = 4, kPushConstant = 9 };
constexpr uint32_t kLocalSizeMode = 17, kWorkgroupSizeBuiltIn = 25;

class SpirvModule {
 public:
  SpirvModule(const Device& device, const ShaderSpec& spec) : spec_(spec), can_(device.capabilities()) {
    words_ = compile_glsl(spec, device.options().cache_dir);
  }

  ShaderInterface inspect() {
    constexpr size_t kHeaderWords = 5;
    for (size_t at = kHeaderWords; at < words_.size(); at += words_[at] >> 16) {
      read(std::span(words_).subspan(at, words_[at] >> 16));
    }
    return result_;
  }

 private:
  using Words = std::span<const uint32_t>;
  static uint32_t op_of(Words words) { return words[0] & 0xFFFF; }

  std::optional<uint32_t> decoration(uint32_t id, uint32_t kind) const {
    const auto found = decorations_.find({id, kind});
    return found == decorations_.end() ? std::nullopt : std::optional(found->second);
  }

  void read(Words words) {
    const uint32_t op = op_of(words);
    if (op == kOpCapability) require(words[1]);
    if (op == kOpExecutionMode && words[2] == kLocalSizeMode) result_.group = {words[3], words[4], words[5]};
    if (op == kOpDecorate && words.size() > 3) decorations_[{words[1], words[2]}] = words[3];
    if (op == kOpMemberDecorate && words[3] == kOffset) offsets_[{words[1], words[2]}] = words[4];
    if (op == kOpArrayLength) result_.reads_length = true;
    if (op == kOpVariable) read_variable(words[2], words[3], defined_[words[1]][3]);
    if (op >= kOpTypeVoid && op <= kOpTypePointer) defined_[words[1]] = words;
    if (op < kOpConstantTrue || op > kOpSpecConstantOp) return;
    defined_[words[2]] = words;
    if (decoration(words[2], kBuiltIn) == kWorkgroupSizeBuiltIn) {
      result_.group = {value(words[3]), value(words[4]), value(words[5])};
    }
  }

  void require(uint32_t capability) const {
    const std::map<uint32_t, std::pair<bool, const char*>> optional{
        {9, {can_.fp16, "fp16 arithmetic"}},
        {10, {can_.fp64, "fp64 arithmetic"}},
        {63, {can_.subgroup_arithmetic, "subgroup arithmetic"}},
        {64, {can_.subgroup_ballot, "subgroup ballots"}},
        {65, {can_.subgroup_shuffle, "subgroup shuffles"}},
        {4433, {can_.storage16, "16-bit storage"}},
        {4448, {false, "8-bit storage"}},
        {6019, {can_.int8_dot, "integer dot products"}},
        {6022, {!can_.matrix_shapes.empty(), "cooperative matrices"}}};
    const auto found = optional.find(capability);
    if (found != optional.end() && !found->second.first) {
      throw ShaderRejected(
          "{}: it uses {}, which is not enabled on this device. Put that under a parameter, or do without "
          "it.",
          spec_.name, found->second.second);
    }
  }

  /// 1 for an operation that is not worked out here, which can only make a size too small.
  int64_t value(uint32_t id) {
    const Words words = defined_[id];
    const auto given = spec_.constants.find(decoration(id, kSpecId).value_or(UINT32_MAX));
    if (given != spec_.constants.end()) return static_cast<int32_t>(given->second);
    const uint32_t op = op_of(words);
    if (op == kOpConstant || op == kOpSpecConstant) return static_cast<int32_t>(words[3]);
    if (op != kOpSpecConstantOp) return op == kOpConstantTrue || op == kOpSpecConstantTrue ? 1 : 0;
    if (words.size() < 6) return 1;
    if (words[3] == kOpCompositeExtract) {
      const Words whole = defined_[words[4]];
      return op_of(whole) == kOpSpecConstantComposite ? value(whole[3 + words[5]]) : 1;
    }
    if (words[3] == kOpSelect) return value(words[value(words[4]) != 0 ? 5 : 6]);
    if (words[3] < kOpIAdd) return 1;
    const int64_t left = value(words[4]), right = value(words[5]);
    switch (words[3]) {
      case kOpIAdd:
        return left + right;
      case kOpISub:
        return left - right;
      case kOpIMul:
        return left * right;
      case kOpUDiv:
      case kOpSDiv:
        return right == 0 ? 1 : left / right;
      case kOpShiftRightLogical:
      case kOpShiftRightArithmetic:
        return left >> (right & 31);
      case kOpShiftLeft:
        return left << (right & 31);
      default:
        return 1;
    }
  }

  int64_t bytes(uint32_t type) {
    const Words words = defined_[type];
    int64_t end = 0;
    switch (op_of(words)) {
      case kOpTypeInt:
      case kOpTypeFloat:
        return words[2] / 8;
      case kOpTypeVector:
      case kOpTypeMatrix:
        return words[3] * bytes(words[2]);
      case kOpTypeArray:
        return (value(words[3]) - 1) * decoration(type, kArrayStride).value_or(bytes(words[2])) +
               bytes(words[2]);
      case kOpTypeRuntimeArray:
        return 0;
      case kOpTypeStruct:
        for (uint32_t member = 0; member + 2 < words.size(); ++member) {
          const auto offset = offsets_.find({type, member});
          end = (offset == offsets_.end() ? end : offset->second) + bytes(words[member + 2]);
        }
        return end;
      default:
        return 4;
    }
  }

  void read_variable(uint32_t id, uint32_t storage_class, uint32_t type) {
    if (storage_class == kWorkgroup) result_.shared_bytes += bytes(type);
    if (storage_class == kPushConstant) result_.push_bytes = bytes(type);
    const auto number = decoration(id, kBinding);
    if (!number) return;
    const bool sampled = op_of(defined_[type]) == kOpTypeSampledImage;
    const Words words = sampled ? defined_[defined_[type][2]] : defined_[type];
    // An image's words are its element type, dimensions less one, depth, arrayed, multisampled, use, format.
    const bool plain_image = op_of(words) == kOpTypeImage && (words[3] == 1 || words[3] == 2) &&
                             words[5] == 0 && words[6] == 0 && (sampled || words[7] == 2);
    if (decoration(id, kDescriptorSet).value_or(0) != 0 || (op_of(words) != kOpTypeStruct && !plain_image)) {
      throw ShaderRejected(
          "{}: binding {} is not one that archtune can supply. Use buffers, uniform blocks, and 2D or "
          "3D samplers or images, all in set 0.",
          spec_.name, *number);
    }
    ShaderBinding& binding = result_.bindings[*number];
    if (plain_image) {
      binding = {.kind = sampled ? BindingKind::sampled_image : BindingKind::storage_image,
                 .storage = words[3] == 1 ? Storage::texture2d : Storage::texture3d,
                 .holds_integers = op_of(defined_[words[2]]) == kOpTypeInt,
                 .format = words[8]};
    } else {
      binding.kind = storage_class == kUniform ? BindingKind::uniform_buffer : BindingKind::storage_buffer;
      binding.fixed_bytes = std::max(binding.fixed_bytes, bytes(type));
    }
  }

  const ShaderSpec& spec_;
  const Capabilities& can_;
  std::vector<uint32_t> words_;
  /// The instruction that defines each type and constant.
  std::map<uint32_t, Words> defined_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> decorations_, offsets_;
  ShaderInterface result_;
};

}  // namespace

ShaderInterface inspect_shader(const Device& device, const ShaderSpec& spec) {
  return SpirvModule(device, spec).inspect();
}

uint32_t spirv_format(TexelFormat format) {
  // In TexelFormat's order: rgba32f, rgba16f, rgba32i, rgba8, r32f, r32i.
  constexpr std::array<uint32_t, 6> kFormats{1, 2, 21, 4, 3, 24};
  return kFormats.at(static_cast<size_t>(format));
}

}  // namespace archtune
