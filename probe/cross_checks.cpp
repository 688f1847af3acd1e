#include "probe/cross_checks.h"

#include "probe/surface.h"

namespace archtune {
namespace {

// Rates that are truly equal differ by up to this much on a busy machine.
constexpr double kSlack = 1.25;

class CrossChecker {
 public:
  explicit CrossChecker(Profile& profile) : profile_(profile) {}

  void at_most(const std::string& name, double factor, const std::string& other) {
    check(name, factor, other, true);
  }
  void at_least(const std::string& name, double factor, const std::string& other) {
    check(name, factor, other, false);
  }

 private:
  void check(const std::string& name, double factor, const std::string& other, bool upper) {
    const auto value = profile_.value(name), basis = profile_.value(other);
    if (!value || !basis || (upper ? *value <= factor * *basis : *value >= factor * *basis)) return;
    Metric& metric = profile_.metrics.at(name);
    metric = inconclusive(fmt::format("measured {}, which is too {} to be true when {} is {}",
                                      format_quantity(*value, metric.unit), upper ? "high" : "low", other,
                                      format_quantity(*basis, profile_.metrics.at(other).unit)),
                          metric.curve);
  }

  Profile& profile_;
};

void check_storage(CrossChecker& check, const Profile& profile, const SurfaceKind& kind) {
  check.at_most(kind.name("cache.line"), 0.25, kind.name("cache.l1.size"));
  check.at_most(kind.name("cache.fetch"), 1, kind.name("cache.line"));
  check.at_most(kind.name("write_bandwidth"), 16, kind.name("read_bandwidth"));
  const auto of_level = [&](int level, std::string_view what) {
    return kind.name(fmt::format("cache.l{}.{}", level, what));
  };
  for (int level = 1; profile.metrics.contains(of_level(level, "size")); ++level) {
    check.at_least(of_level(level, "size"), 1, of_level(level - 1, "size"));
    check.at_most(of_level(level, "latency"), 1, kind.name("latency"));
    check.at_most(of_level(level, "bandwidth"), kSlack, of_level(level - 1, "bandwidth"));
    check.at_least(of_level(level, "bandwidth"), 1 / kSlack, kind.name("read_bandwidth"));
  }
}

}  // namespace

void cross_check(Profile& profile) {
  CrossChecker check(profile);
  // No core has 1,024 lanes at 5 GHz.
  check.at_most("compute.fp32", 2 * 1024 * 5e9, "core.count");
  for (const std::string form : {"", ".scalar", ".vector"}) {
    check.at_most("compute.fp64" + form, 2, "compute.fp32");
    check.at_most("compute.fp16" + form, 4 * kSlack, "compute.fp32");
    // CPUs multiply and add integers in separate units, and so can be faster at them.
    check.at_most("compute.int32" + form, 4, "compute.fp32");
    check.at_most("compute.transcendental" + form, 1, "compute.fp32");
  }
  check.at_most("compute.int8_dot", 16, "compute.fp32");
  for (const char* name : {"compute.matrix_fp16", "compute.matrix_fp16_sum16", "compute.matrix_int8"}) {
    check.at_most(name, 128, "compute.fp32");
  }
  for (const SurfaceKind& kind : kSurfaceKinds) check_storage(check, profile, kind);
  check.at_least("core.resident_threads", 1, "warp.size");
  // The knee may come a few spills late, and a few of the stated registers are the kernel's own.
  check.at_most("registers.per_thread", 1.05, "query.registers_per_thread");
  check.at_least("registers.per_thread", 0.8, "query.registers_per_thread");
  check.at_least("registers.per_core", 1, "core.resident_threads");
  check.at_least("registers.groups_at_half", 1, "registers.groups_at_full");
  check.at_most("dispatch.latency", 2, "dispatch.submit_latency");
  check.at_most("dispatch.independent_latency", 2, "dispatch.latency");
}

}  // namespace archtune
