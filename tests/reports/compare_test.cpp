#include <random>

#include "support/error.h"
#include "tests/harness/python.h"
#include "tests/reports/samples.h"

namespace archtune::testing {
namespace {
using reports::Input;
using reports::Verdict;
using Runs = std::vector<Input>;

Runs runs_of(const std::vector<Metric>& metrics, const std::string& name = "m") {
  Runs runs;
  for (const Metric& metric : metrics) runs.emplace_back().metrics[name] = metric;
  return runs;
}

std::string_view verdict_on(const std::vector<Metric>& base, const std::vector<Metric>& next,
                            const std::string& name = "m") {
  return name_of(reports::compare(runs_of(base, name), runs_of(next, name), 5).judgements.at(0).verdict);
}

Metric rate(double value, double noise = 0.005) { return measured(value, "B/s", noise); }
Metric lacking(Status status) { return Metric::missing(status, "why"); }

Profile changed(const std::string& metric, double factor) {
  Profile profile = sample_profile();
  scale(profile.metrics.at(metric), factor);
  return profile;
}

template <typename File>
ChildResult gate(const File& base, const File& next, const std::string& format = "text",
                 const std::string& percent = "5") {
  const ScratchDir dir;
  return run_archtune({"compare", dir.write("base.json", to_json_text(base)),
                       dir.write("new.json", to_json_text(next)), "--fail-on-regression", percent, "--format",
                       format});
}

TEST(Compare, KnowsWhichWayIsBetter) {
  EXPECT_EQ(verdict_on({rate(100)}, {rate(85)}), "worse");
  EXPECT_EQ(verdict_on({rate(100)}, {rate(115)}), "better");
  EXPECT_EQ(verdict_on({measured(100, "s")}, {measured(115, "s")}), "worse");
  EXPECT_EQ(verdict_on({measured(100, "s")}, {measured(85, "s")}), "better");
  EXPECT_EQ(verdict_on({measured(132, "count", 0)}, {measured(114, "count", 0)}, "core.count"), "worse");
  EXPECT_EQ(verdict_on({measured(64, "count", 0)}, {measured(32, "count", 0)}, "warp.size"), "unclear");
  EXPECT_EQ(verdict_on({measured(100, "B")}, {measured(50, "B")}), "unclear");
  EXPECT_EQ(verdict_on({rate(100)}, {measured(100, "s")}), "unclear");
  EXPECT_EQ(verdict_on({measured(0, "s")}, {measured(1, "s")}), "worse");
}

TEST(Compare, UsesBothTheThresholdAndTheIntervals) {
  EXPECT_EQ(verdict_on({rate(100, 0)}, {rate(95, 0)}), "same");
  EXPECT_EQ(verdict_on({rate(100, 0.01)}, {rate(94, 0.01)}), "worse");
  EXPECT_EQ(verdict_on({rate(100, 0.1)}, {rate(85, 0.1)}), "unclear");
  Metric edited = rate(100);
  edited.value = 85;
  EXPECT_EQ(verdict_on({rate(100)}, {edited}), "worse");
}

TEST(Compare, TheSpreadOfRepeatedRunsIsTheNoise) {
  EXPECT_EQ(verdict_on({rate(99), rate(100), rate(101)}, {rate(84), rate(85), rate(86)}), "worse");
  EXPECT_EQ(verdict_on({rate(80), rate(100), rate(120)}, {rate(84), rate(85), rate(86)}), "unclear");
  const Metric vague = lacking(Status::inconclusive);
  EXPECT_EQ(verdict_on({rate(100), vague, vague}, {rate(85)}), "unclear");
  EXPECT_EQ(verdict_on({rate(100)}, {rate(100), rate(100), lacking(Status::failed)}), "same");
  EXPECT_EQ(verdict_on({rate(100)}, {rate(100), lacking(Status::failed), lacking(Status::failed)}),
            "missing");
  Runs ended_early = runs_of({rate(100)});
  ended_early.resize(3);
  EXPECT_EQ(reports::compare(runs_of({rate(100)}), ended_early, 5).regressions(), 1);
  EXPECT_THAT(
      [] {
        reports::compare(inputs_of(sample_profile(), sample_profile("Other")), inputs_of(sample_profile()));
      },
      throws_with<InputError>("not repeats"));
}

TEST(Compare, NoiseRaisesNoAlarmAndDoesNotHideASlowdown) {
  std::mt19937 random(7);
  const auto five = [&](double level, double noise) {
    std::vector<Metric> runs(5);
    for (Metric& run : runs) run = rate(level * std::lognormal_distribution(0.0, noise)(random));
    return runs;
  };
  int alarms = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    alarms += verdict_on(five(100, 0.2), five(100, 0.2)) == "worse" ? 1 : 0;
    ASSERT_EQ(verdict_on(five(100, 0.01), five(85, 0.01)), "worse");
  }
  EXPECT_LE(alarms, 3);
}

TEST(Compare, CatchesEachSlowdownPlantedInTheH100sProfileAndPassesEachGain) {
  const Runs base = reports::load_inputs({source_path("examples/profiles/h100.json")});
  EXPECT_TRUE(obeys_schema(to_json_text(base[0]), "profile"));
  int planted = 0;
  for (const auto& [name, metric] : base[0].metrics) {
    if (metric.status != Status::ok || !metric.unit.ends_with('s')) continue;
    ++planted;
    for (const double factor : {0.85, 1.15}) {
      Runs next = base;
      scale(next[0].metrics[name], factor);
      const size_t expected = (factor > 1) == (metric.unit == "s") ? 1 : 0;
      EXPECT_EQ(reports::compare(base, next).regressions(), expected) << name << " times " << factor;
    }
  }
  EXPECT_GT(planted, 40);
}

TEST(Compare, AFigureWithoutAValueIsNeverMinus100Percent) {
  for (const Status status : {Status::failed, Status::unsupported, Status::skipped}) {
    EXPECT_EQ(verdict_on({rate(100)}, {lacking(status)}), "missing");
    EXPECT_EQ(verdict_on({lacking(status)}, {rate(100)}), "added");
    EXPECT_EQ(verdict_on({lacking(status)}, {lacking(status)}), "same");
    const auto comparison = reports::compare(runs_of({rate(100)}), runs_of({lacking(status)}));
    EXPECT_FALSE(comparison.judgements[0].change);
    EXPECT_THAT(squeezed(reports::render(comparison, Format::text)),
                HasSubstr(fmt::format("{} why", name_of(status))));
  }
  EXPECT_EQ(verdict_on({rate(100)}, {lacking(Status::inconclusive)}), "unclear");
}

TEST(Compare, ACacheLevelThatWasFoundDifferentlyIsUnclear) {
  Profile merged = changed("buffer.cache.l1.latency", 4);
  std::erase_if(merged.metrics, [](const auto& entry) { return entry.first.starts_with("buffer.cache.l2"); });
  EXPECT_EQ(reports::compare(inputs_of(sample_profile()), inputs_of(merged)).regressions(), 4);
  merged.metrics["buffer.cache.levels"] = measured(1, "count", 0);
  const auto comparison = reports::compare(inputs_of(sample_profile()), inputs_of(merged));
  EXPECT_EQ(comparison.regressions(), 0);
  EXPECT_EQ(comparison.count(Verdict::unclear), 5);
  merged.metrics["buffer.cache.levels"] = merged.metrics["buffer.cache.l1.size"] =
      lacking(Status::inconclusive);
  EXPECT_EQ(reports::compare(inputs_of(sample_profile()), inputs_of(merged)).regressions(), 0);
}

TEST(CompareCommand, SlowerFasterAndGoneExitWith1And0And1) {
  Profile gone = sample_profile();
  gone.metrics.erase("compute.fp32");
  EXPECT_EQ(gate(sample_profile(), changed("compute.fp32", 1.01)).exit_code, 0);
  EXPECT_EQ(gate(sample_profile(), changed("compute.fp32", 0.85)).exit_code, 1);
  EXPECT_EQ(gate(sample_profile(), changed("compute.fp32", 0.85), "text", "20%").exit_code, 0);
  EXPECT_EQ(gate(sample_profile(), changed("compute.fp32", 1.15)).exit_code, 0);
  EXPECT_EQ(gate(sample_profile(), gone).exit_code, 1);
  EXPECT_EQ(gate(sample_profile(), changed("buffer.cache.l2.size", 0.6)).exit_code, 0);
  Results slower = sample_results();
  scale(slower.metrics[kSampleWorkload].time, 1.15);
  EXPECT_EQ(gate(sample_results(), slower).exit_code, 1);
  for (const char* percent : {"-1", "nan", "100", "five", ""})
    EXPECT_EQ(gate(gone, gone, "text", percent).exit_code, 2) << percent;
}

TEST(CompareCommand, NeverPassesBecauseNothingCouldBeCompared) {
  Profile vague = sample_profile();
  for (auto& [name, metric] : vague.metrics) {
    if (!name.starts_with("query.")) metric = lacking(Status::inconclusive);
  }
  const ChildResult result = gate(sample_profile(), vague, "junit");
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_THAT(result.out, HasSubstr("errors=\"1\""));
  EXPECT_EQ(gate(Profile{}, sample_profile()).exit_code, 2);
  EXPECT_EQ(gate(sample_profile(), Profile{}).exit_code, 1);
  EXPECT_THROW(reports::compare(inputs_of(sample_profile()), inputs_of(sample_results())), InputError);
}

TEST(CompareCommand, ChangesComeFirstAndJunitHasTheSameVerdicts) {
  Profile next = changed("dispatch.latency", 1.5);
  next.device = {"Other GPU", 1, 3, "driver 2.0"};
  scale(next.metrics["buffer.cache.l1.size"], 1.5);
  next.metrics.erase("warp.size");
  const std::string markdown = gate(sample_profile(), next, "md").out;
  EXPECT_THAT(markdown, HasSubstr("The devices differ. Base: Sample GPU. New: Other GPU."));
  EXPECT_THAT(markdown, HasSubstr("The drivers differ"));
  EXPECT_LT(markdown.find("dispatch.latency"), markdown.find("buffer."));
  const ScratchDir dir;
  dir.write("out.xml", gate(sample_profile(), next, "junit").out);
  dir.write("out.json", gate(sample_profile(), next, "json").out);
  EXPECT_TRUE(python_passes(dir, R"(
import json, xml.etree.ElementTree as xml
suite = xml.parse("out.xml").find("testsuite")
verdicts = {row["metric"]: row["verdict"] for row in json.load(open("out.json"))["metrics"]}
assert {case.get("name"): case.findtext("system-out").split(":")[0] for case in suite.iter("testcase")} == verdicts
assert [case.get("name") for case in suite.findall("testcase[failure]")] == ["dispatch.latency", "warp.size"]
assert [suite.get(key) for key in ("tests", "failures", "skipped")] == [str(len(verdicts)), "2", "1"]
)"));
}

}  // namespace
}  // namespace archtune::testing
