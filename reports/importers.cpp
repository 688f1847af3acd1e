// A figure takes one of our names only where it means what ours does. The rest are named after their tool.
#include "reports/importers.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace archtune::reports {
namespace {

Metric imported(double value, std::string_view unit) {
  return {.value = value, .unit = std::string(unit), .source = Source::imported};
}

Metric not_imported(Status status, std::string reason) {
  return {.status = status, .source = Source::imported, .reason = std::move(reason)};
}

struct ArchProbeKey {
  std::string_view section, key, metric, unit;
  double scale = 1;
};

// Its bandwidths are the extremes of a sweep that starts in the cache, and its "levels" are the raw jumps
// of a curve: bytes, despite the keys' names, and often several for one cache.
constexpr auto kArchProbeKeys = std::to_array<ArchProbeKey>({
    {"Device", "SmCount", "query.sm_count", "count"},
    {"Device", "CacheSize", "query.cache_size", "B"},
    {"Device", "CachelineSize", "query.cache_line", "B"},
    {"Device", "LogicThreadCount", "query.logical_threads", "count"},
    {"WarpSizeMethodB", "WarpThreadCount", "warp.size", "count"},
    {"WarpSizeMethodA", "WarpThreadCount", "warp.scheduler_size", "count"},
    {"RegCount", "RegCount", "registers.per_thread", "count"},
    {"RegCount", "FullRegConcurWorkgroupCount", "registers.groups_at_full", "count"},
    {"RegCount", "HalfRegConcurWorkgroupCount", "registers.groups_at_half", "count"},
    {"Gflops", "FloatGflops", "compute.fp32", "op/s", 1e9},
    {"Gflops", "HalfGflops", "compute.fp16", "op/s", 1e9},
    {"Gflops", "FloatVecComponentCount", "archprobe.fp32.vector_width", "count"},
    {"Gflops", "HalfVecComponentCount", "archprobe.fp16.vector_width", "count"},
    {"BufferCachelineSize", "BufTopLevelCachelineSize", "buffer.cache.line", "B"},
    {"BufferVecWidth", "BufferVecSize", "buffer.vector_width", "count"},
    {"BufferBandwidth", "MaxBandwidth", "archprobe.buffer.cached_peak_bandwidth", "B/s", 1e9},
    {"BufferBandwidth", "MinBandwidth", "archprobe.buffer.lowest_bandwidth", "B/s", 1e9},
    {"ImageBandwidth", "MaxBandwidth", "archprobe.texture2d.cached_peak_bandwidth", "B/s", 1e9},
    {"ImageBandwidth", "MinBandwidth", "archprobe.texture2d.lowest_bandwidth", "B/s", 1e9},
    {"ConstMemBandwidth", "MaxBandwidth", "archprobe.uniform.cached_peak_bandwidth", "B/s", 1e9},
    {"ConstMemBandwidth", "MinBandwidth", "archprobe.uniform.lowest_bandwidth", "B/s", 1e9},
    {"LocalMemBandwidth", "MaxBandwidth", "archprobe.shared.peak_bandwidth", "B/s", 1e9},
    {"LocalMemBandwidth", "MinBandwidth", "archprobe.shared.lowest_bandwidth", "B/s", 1e9},
    {"ImageCachelineSize", "ImgCachelineSize", "texture2d.cache.line", "B"},
    {"ImageCachelineSize", "ImgMinTimeConcurThreadCountX", "texture2d.concurrency_x", "count"},
    {"ImageCachelineSize", "ImgMinTimeConcurThreadCountY", "texture2d.concurrency_y", "count"},
});

Profile import_archprobe(const JsonView& report, const std::filesystem::path& path) {
  const auto named = path.stem() == "ArchProbeReport"
                         ? std::filesystem::absolute(path).lexically_normal().parent_path().filename()
                         : path.stem();
  Profile profile{{.name = named.string(), .driver = "OpenCL, by ArchProbe"}};
  const auto take = [&](const ArchProbeKey& known) {
    const auto section = report.find(known.section);
    const auto figure = section ? section->find(known.key) : std::nullopt;
    if (!figure) return false;
    // It writes 0 for what it did not find.
    profile.metrics[std::string(known.metric)] =
        !section->boolean_or("Done", true)
            ? not_imported(Status::failed, "ArchProbe did not finish this test")
        : figure->number() <= 0 ? not_imported(Status::inconclusive, "ArchProbe found no value")
                                : imported(figure->number() * known.scale, known.unit);
    return true;
  };
  for (const ArchProbeKey& known : kArchProbeKeys) take(known);
  for (const auto& [section, key, storage] :
       {std::array{"BufferCacheHierarchyPChase", "CacheVectorCountLv", "buffer"},
        std::array{"ImageCacheHierarchyPChase", "CachePixelCountLv", "texture2d"}}) {
    int jump = 1;
    while (take({section, fmt::format("{}{}", key, jump),
                 fmt::format("archprobe.{}.latency_jump{}", storage, jump), "B"}))
      ++jump;
  }
  if (const auto registers = report.find("RegCount"); registers && registers->find("RegType")) {
    profile.metrics["registers.pooled"] =
        imported((*registers)["RegType"].text() == "Pooled" ? 1 : 0, "bool");
  }
  return profile;
}

// Under `compute`: what CUDA or HIP states, so none is named as if measured.
constexpr auto kMt4gCounts = std::to_array<std::array<std::string_view, 2>>({
    {"multiProcessorCount", "query.sm_count"},
    {"maxThreadsPerBlock", "query.logical_threads"},
    {"maxThreadsPerMultiProcessor", "query.resident_threads"},
    {"regsPerMultiProcessor", "query.registers_per_core"},
    {"warpSize", "query.subgroup_size"},
});

// Under `memory`. Its latencies are cycles of a clock whose rate during the test is not known.
constexpr auto kMt4gFigures = std::to_array<std::array<std::string_view, 3>>({
    {"l1", "size", "buffer.cache.l1.size"},
    {"l1", "lineSize", "buffer.cache.line"},
    {"l1", "fetchGranularity", "buffer.cache.fetch"},
    {"l1", "latency", "mt4g.l1.latency_cycles"},
    {"l2", "size", "query.l2_size"},
    {"l2", "segmentSize", "mt4g.l2.segment_size"},
    {"l2", "latency", "mt4g.l2.latency_cycles"},
    {"l2", "readBandwidth", "buffer.cache.l2.bandwidth"},
    {"l2", "writeBandwidth", "mt4g.l2.write_bandwidth"},
    {"l3", "size", "query.l3_size"},
    {"l3", "readBandwidth", "buffer.cache.l3.bandwidth"},
    {"main", "latency", "mt4g.memory.latency_cycles"},
    {"main", "readBandwidth", "buffer.read_bandwidth"},
    {"main", "writeBandwidth", "buffer.write_bandwidth"},
    {"main", "totalGlobalMem", "query.memory_size"},
    {"shared", "latency", "mt4g.shared.latency_cycles"},
    {"shared", "sharedMemPerBlock", "query.shared_size"},
    // It fetches from one-dimensional textures.
    {"texture", "size", "mt4g.texture.size"},
    {"texture", "lineSize", "mt4g.texture.line"},
    {"texture", "latency", "mt4g.texture.latency_cycles"},
    {"scalarL1", "size", "mt4g.scalar_l1.size"},
    {"scalarL1", "latency", "mt4g.scalar_l1.latency_cycles"},
});

Metric mt4g_figure(const JsonView& figure) {
  constexpr auto kUnits =
      std::to_array<std::pair<double, std::string_view>>({{1, "B"}, {kGiB, "B/s"}, {1, "cycles"}});
  const auto [scale, unit] = kUnits.at(figure["unit"].one_of({"bytes", "GiB/s", "cycles"}));
  const double value = figure[figure.find("p50") ? "p50" : figure.find("size") ? "size" : "value"].number();
  if (value <= 0 || figure.number_or("confidence", 1) <= 0) {
    return not_imported(Status::inconclusive, "mt4g has no confidence in its value");
  }
  return imported(value * scale, unit);
}

Profile import_mt4g(const JsonView& report) {
  const std::string vendor = report["general"].text_or("vendor", "");
  Profile profile{{.name = report["general"]["name"].text(),
                   .driver = fmt::format("{}, by mt4g", vendor == "AMD" ? "HIP" : "CUDA")}};
  if (const auto meta = report.find("meta"); meta && meta->find("driver")) {
    profile.device.driver += fmt::format(", driver {}", (*meta)["driver"].integer());
  }
  for (const auto& [key, metric] : kMt4gCounts) {
    if (const auto count = report["compute"].find(key))
      profile.metrics[std::string(metric)] = imported(count->number(), "count");
  }
  for (const auto& [level, key, metric] : kMt4gFigures) {
    const auto section = report["memory"].find(level);
    if (const auto figure = section ? section->find(key) : std::nullopt)
      profile.metrics[std::string(metric)] = mt4g_figure(*figure);
  }
  return profile;
}

}  // namespace

std::optional<Profile> import_profile(const JsonView& document, const std::filesystem::path& path) {
  if (!document.is_object() || document.find("format")) return std::nullopt;
  if (document.find("general") && document.find("compute") && document.find("memory"))
    return import_mt4g(document);
  // ArchProbe's settings file has the same sections, but none is marked as done.
  const bool archprobe = std::ranges::any_of(kArchProbeKeys, [&](const ArchProbeKey& known) {
    const auto section = document.find(known.section);
    return section && section->is_object() && section->find("Done");
  });
  return archprobe ? std::optional(import_archprobe(document, path)) : std::nullopt;
}

Profile load_any_profile(const std::filesystem::path& path) {
  const JsonView document = JsonView::load(path);
  auto profile = import_profile(document, path);
  return profile ? *std::move(profile) : read_profile(document);
}

}  // namespace archtune::reports
