#include "tests/layer/spirv.h"

#include <cstddef>
#include <map>

namespace archtune::testing {
namespace {

constexpr size_t kHeaderWords = 5;
enum Opcode : uint32_t {
  kExtInst = 12,
  kExecutionMode = 16,
  kConstant = 43,
  kSpecConstant = 50,
  kFAdd = 129,
  kFSub = 131,
  kFMul = 133,
  kExecutionModeId = 331,
};
constexpr uint32_t kLocalSize = 17, kLocalSizeId = 38;
constexpr uint32_t kGlslFMix = 46, kGlslFma = 50;

uint32_t opcode_of(uint32_t word) { return word & 0xffff; }
uint32_t length_of(uint32_t word) { return word >> 16; }

}  // namespace

std::array<int64_t, 3> declared_group(const std::vector<uint32_t>& spirv) {
  std::map<uint32_t, uint32_t> constants;
  const uint32_t* ids = nullptr;
  for (size_t at = kHeaderWords; at < spirv.size(); at += length_of(spirv[at])) {
    const uint32_t* words = &spirv[at];
    const uint32_t opcode = opcode_of(words[0]);
    if (opcode == kExecutionMode && words[2] == kLocalSize) return {words[3], words[4], words[5]};
    if (opcode == kExecutionModeId && words[2] == kLocalSizeId) ids = words + 3;
    if (opcode == kConstant || opcode == kSpecConstant) constants[words[2]] = words[3];
  }
  if (ids == nullptr) return {};
  return {constants[ids[0]], constants[ids[1]], constants[ids[2]]};
}

std::vector<uint32_t> with_wrong_arithmetic(std::vector<uint32_t> spirv) {
  for (size_t at = kHeaderWords; at < spirv.size(); at += length_of(spirv[at])) {
    uint32_t* words = &spirv[at];
    const uint32_t opcode = opcode_of(words[0]);
    if (opcode == kFAdd) words[0] += kFSub - kFAdd;
    if (opcode == kFMul) words[0] -= kFMul - kFAdd;
    if (opcode == kExtInst && words[4] == kGlslFma) words[4] = kGlslFMix;
  }
  return spirv;
}

}  // namespace archtune::testing
