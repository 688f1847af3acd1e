#include <fmt/core.h>

#include <algorithm>

#include "reports/metrics.h"
#include "reports/sections.h"
#include "support/numbers.h"

namespace archtune::reports {
namespace {

// Smaller differences are not worth changing a kernel for.
constexpr double kWorthwhile = 1.15;

std::string on_balance(const Profile& profile) {
  const double peak = positive_value(profile, "compute.fp32");
  const double bandwidth = positive_value(profile, "buffer.read_bandwidth");
  if (peak == 0 || bandwidth == 0) return "";
  return fmt::format(
      "Save bytes first in a kernel with fewer than {} fp32 operations a byte: memory "
      "delivers {} and the cores do {}.",
      format_quantity(peak / bandwidth, "ratio"), format_quantity(bandwidth, "B/s"),
      format_quantity(peak, "op/s"));
}

std::string on_precision(const Profile& profile) {
  const double fp32 = positive_value(profile, "compute.fp32");
  if (fp32 == 0) return "";
  const double matrix = positive_value(profile, "compute.matrix_fp16") / fp32;
  const double fp16 = positive_value(profile, "compute.fp16") / fp32;
  return joined(
      {matrix == 0 ? ""
                   : fmt::format("{}: they run at {} the fp32 rate.",
                                 matrix >= kWorthwhile ? "Put matrix products on the matrix units"
                                                       : "Cooperative matrices gain nothing",
                                 ratio_text(matrix)),
       fp16 == 0 ? ""
                 : fmt::format("Plain fp16 arithmetic runs at {} the fp32 rate{}.", ratio_text(fp16),
                               fp16 >= kWorthwhile ? "" : ", so it only saves bytes")},
      " ");
}

std::string on_storage(const Profile& profile) {
  const double buffer = positive_value(profile, "buffer.read_bandwidth");
  const double flat = positive_value(profile, "texture2d.read_bandwidth");
  const double texture = std::max(flat, positive_value(profile, "texture3d.read_bandwidth"));
  if (buffer == 0 || texture == 0) return "";
  const std::string_view kind = texture == flat ? "2D" : "3D";
  const bool apart = !range_of(profile.metrics.at("buffer.read_bandwidth"))
                          .overlaps(range_of(profile.metrics.at(
                              texture == flat ? "texture2d.read_bandwidth" : "texture3d.read_bandwidth")));
  if (apart && texture >= buffer * kWorthwhile) {
    return fmt::format("Keep large tensors in {} textures: they read {} as fast as buffers.", kind,
                       ratio_text(texture / buffer));
  }
  if (apart && buffer >= texture * kWorthwhile) {
    return fmt::format("Keep large tensors in buffers: they read {} as fast as textures.",
                       ratio_text(buffer / texture));
  }
  return fmt::format("Choose storage for convenience: at best, buffers read {} and {} textures {}.",
                     format_quantity(buffer, "B/s"), kind, format_quantity(texture, "B/s"));
}

std::string on_shape(const Profile& profile) {
  std::vector<std::string> cases;
  for (const Storage storage : {Storage::buffer, Storage::texture2d}) {
    // Of reads and writes, the one where shape matters more.
    double widest = kWorthwhile;
    cases.emplace_back();
    for (const char* access : {"read", "write"}) {
      const auto curve =
          profile.curves.find(fmt::format("{}.{}_bandwidth_by_shape", name_of(storage), access));
      if (curve == profile.curves.end() || curve->second.points.empty()) continue;
      const auto [worst, best] = std::ranges::minmax(curve->second.points, {}, &CurvePoint::y);
      if (worst.y <= 0 || best.y < worst.y * widest) continue;
      widest = best.y / worst.y;
      cases.back() = fmt::format("{} {}s are {} as fast with {} as with {}", name_of(storage), access,
                                 ratio_text(widest), best.label, worst.label);
    }
  }
  const std::string found = joined(cases, ", and ");
  return found.empty() ? "" : fmt::format("Tune the workgroup's shape: {}.", found);
}

std::string on_threads(const Profile& profile) {
  const double warp = positive_value(profile, "warp.size");
  const double threads =
      positive_value(profile, "core.count") * positive_value(profile, "core.resident_threads");
  return joined(
      {warp <= 1 ? ""
                 : fmt::format("Make workgroups a multiple of {:.0f} threads: that is the warp size.", warp),
       threads == 0
           ? ""
           : fmt::format("It takes {} threads to fill every core.", format_quantity(threads, "count"))},
      " ");
}

std::string on_registers(const Profile& profile) {
  const double most = positive_value(profile, "registers.per_thread");
  const double pool = positive_value(profile, "registers.per_core");
  const double threads = positive_value(profile, "core.resident_threads");
  if (most == 0) return "";
  const bool crowded = positive_value(profile, "registers.pooled") != 0 && pool > 0 && pool < most * threads;
  return fmt::format("Keep a thread within {:.0f} registers: past that it spills{}.", most,
                     crowded ? fmt::format(", and past {:.0f} a core holds fewer than its {:.0f} threads",
                                           pool / threads, threads)
                             : "");
}

std::string on_cache(const Profile& profile) {
  const double memory = positive_value(profile, "buffer.read_bandwidth");
  const double line = positive_value(profile, "buffer.cache.line");
  std::string reuse;
  for (int level = 1; level <= cache_levels(profile); ++level) {
    const double size = positive_value(profile, cache_metric(level, "size"));
    const double bandwidth = positive_value(profile, cache_metric(level, "bandwidth"));
    if (size == 0 || memory == 0 || bandwidth < memory * kWorthwhile) continue;
    reuse = fmt::format(
        "Keep data that is read again within {}: from that cache it comes {} as fast as from memory.",
        format_quantity(size, "B"), ratio_text(bandwidth / memory));
  }
  return joined({reuse, line == 0 ? ""
                                  : fmt::format("Let neighbouring threads read whole lines of {}.",
                                                format_quantity(line, "B"))},
                " ");
}

std::string on_banks(const Profile& profile) {
  const double cost = positive_value(profile, "shared.bank_conflict_cost");
  return cost < 2
             ? ""
             : fmt::format("Pad tiles in shared memory: a bank conflict makes a read take up to {} as long.",
                           ratio_text(cost));
}

std::string on_dispatch(const Profile& profile) {
  const double latency = positive_value(profile, "dispatch.latency");
  const double bytes = latency * positive_value(profile, "buffer.read_bandwidth");
  const double submit = positive_value(profile, "dispatch.submit_latency");
  if (bytes == 0) return "";
  return fmt::format(
      "Fuse kernels that move less than {}: a dependent dispatch costs {}, as much as reading that.{}",
      format_quantity(bytes, "B"), format_quantity(latency, "s"),
      submit > 2 * latency ? fmt::format(" A submit and wait costs {}, so record many dispatches into one.",
                                         format_quantity(submit, "s"))
                           : "");
}

}  // namespace

std::vector<std::string> advice(const Profile& profile) {
  std::vector<std::string> sentences;
  for (const auto topic : {on_balance, on_precision, on_storage, on_shape, on_threads, on_registers, on_cache,
                           on_banks, on_dispatch}) {
    if (std::string sentence = topic(profile); !sentence.empty()) sentences.push_back(std::move(sentence));
  }
  return sentences;
}

}  // namespace archtune::reports
