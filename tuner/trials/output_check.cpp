#include "tuner/trials/output_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "support/numbers.h"

namespace archtune {
namespace {

constexpr int64_t kCompareThreads = 128;
constexpr int64_t kWordsAThread = 32;
constexpr int32_t kGuardElement = 4;

struct CompareFlag {
  const char* name;
  const char* fault;
};
/// The bits of `flags` in the shader, from the lowest.
constexpr std::array<CompareFlag, 6> kCompareFlags{{
    {"FLAG_HAS_REFERENCE", "the reference wrote nothing to it"},
    {"FLAG_EXTRA", "elements were written that the reference leaves alone"},
    {"FLAG_OUTSIDE", "memory outside it was written"},
    {"FLAG_UNWRITTEN", "some elements were not written"},
    {"FLAG_NOT_FINITE", "it differs from the reference in a NaN or an infinity"},
    {"FLAG_INTEGER", "some integers differ from the reference"},
}};
constexpr uint32_t kHasReferenceFlag = 1;

struct CompareTotals {
  float max_difference = 0, max_reference = 0;
  uint32_t flags = 0, unused = 0;
};

struct ComparePush {
  int32_t first_word, words, element, count, row_stride, row_length;
};

Pipeline compare_pipeline(const Device& device) {
  ShaderSpec spec{
      .name = "tuner/compare.comp",
      .defines = {{"POISON", fmt::format("{}u", kPoison)}, {"WORDS_A_THREAD", std::to_string(kWordsAThread)}},
      .group = {kCompareThreads, 1, 1},
      .bindings = std::vector(3, BindingKind::storage_buffer),
      .push_bytes = sizeof(ComparePush)};
  for (size_t bit = 0; bit < kCompareFlags.size(); ++bit) {
    spec.defines[kCompareFlags[bit].name] = fmt::format("{}u", 1U << bit);
  }
  return {device, spec};
}

}  // namespace

GuardedBuffer::GuardedBuffer(const Device& device, int64_t bytes) {
  constexpr int64_t kGuard = 16 * kKiB;
  const Buffer whole(device, bytes + 2 * kGuard);
  run_once(device, [&](Commands& commands) { commands.fill(whole, kPoison); });
  inner = whole.slice(kGuard, bytes);
  with_guard = whole.slice(kGuard, std::min(bytes + kGuard, device.capabilities().max_storage_buffer_bytes));
  guards = {whole.slice(0, kGuard), whole.slice(kGuard + bytes, kGuard)};
}

OutputCheck::OutputCheck(const Device& device, GuardedOutput output, Buffer reference)
    : output_(std::move(output)),
      reference_(std::move(reference)),
      totals_(device, sizeof(CompareTotals), MemoryUse::download) {
  const auto* image = std::get_if<Image>(&output_.resource);
  linear_ = image != nullptr ? Buffer(device, image->shape().bytes()) : std::get<Buffer>(output_.resource);
  std::ranges::fill(totals_.mapped(), std::byte{});
  totals_.flush();

  int64_t guard_bytes = 0;
  for (const Buffer& guard : output_.guards) guard_bytes += guard.size();
  if (guard_bytes > 0) guard_copy_ = Buffer(device, guard_bytes);

  const Pipeline pipeline = compare_pipeline(device);
  // Within every device's limit on a binding.
  constexpr int64_t kChunk = 128 * kMiB;
  const auto add_passes = [&](const Buffer& actual, const Buffer& wanted, int32_t element) {
    for (int64_t offset = 0; offset < actual.size(); offset += kChunk) {
      const int64_t bytes = std::min(kChunk, actual.size() - offset);
      passes_.push_back({{pipeline, {actual.slice(offset, bytes), wanted.slice(offset, bytes), totals_}},
                         static_cast<int32_t>(offset / 4),
                         static_cast<int32_t>(bytes / 4),
                         element});
    }
  };
  add_passes(linear_, reference_, static_cast<int32_t>(output_.element));
  if (guard_bytes > 0) add_passes(guard_copy_, guard_copy_, kGuardElement);
}

void OutputCheck::record_poison(Commands& commands) const {
  for (const Buffer& guard : output_.guards) commands.fill(guard, kPoison);
  commands.fill(linear_, kPoison);
  commands.full_barrier();
  if (std::holds_alternative<Buffer>(output_.resource)) return;
  commands.copy(linear_, output_.resource);
  commands.full_barrier();
}

void OutputCheck::record_keep_as_reference(Commands& commands) const {
  commands.copy(output_.resource, reference_);
  commands.full_barrier();
}

void OutputCheck::record_compare(Commands& commands) const {
  if (std::holds_alternative<Image>(output_.resource)) commands.copy(output_.resource, linear_);
  int64_t gathered = 0;
  for (const Buffer& guard : output_.guards) {
    commands.copy(guard, guard_copy_.slice(gathered, guard.size()));
    gathered += guard.size();
  }
  commands.full_barrier();
  for (const Pass& pass : passes_) {
    const ComparePush push{pass.first_word, pass.words,         pass.element,
                           output_.count,   output_.row_stride, output_.row_length};
    commands.dispatch_linear(pass.pipeline, ceil_div(pass.words, kCompareThreads * kWordsAThread),
                             bytes_of(push));
    commands.full_barrier();
  }
}

std::string OutputCheck::take_fault(double tolerance) const {
  CompareTotals totals;
  totals_.invalidate();
  std::memcpy(static_cast<void*>(&totals), totals_.mapped().data(), sizeof totals);
  std::ranges::fill(totals_.mapped(), std::byte{});
  totals_.flush();

  const uint32_t faults = totals.flags ^ kHasReferenceFlag;
  for (size_t bit = 0; bit < kCompareFlags.size(); ++bit) {
    if ((faults >> bit & 1) != 0) return kCompareFlags[bit].fault;
  }
  if (totals.max_difference <= tolerance * totals.max_reference) return "";
  return fmt::format("its error is {:.2g}, and the tolerance is {:.2g}",
                     totals.max_difference / totals.max_reference, tolerance);
}

}  // namespace archtune
