#include <sstream>

#include "formats/json_file.h"
#include "reports/escape.h"
#include "reports/importers.h"
#include "support/error.h"
#include "tests/harness/python.h"
#include "tests/reports/samples.h"

namespace archtune::testing {
namespace {
using reports::make_report;

size_t widest_line(const std::string& text) {
  size_t widest = 0;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) widest = std::max(widest, reports::text_length(line));
  return widest;
}

void expect_all(const std::string& report, const std::vector<std::string>& parts) {
  for (const std::string& part : parts) EXPECT_THAT(squeezed(report), HasSubstr(part));
}

TEST(Report, AFigureHasItsIntervalAndSourceAndAMissingOneItsReason) {
  expect_all(make_report(inputs_of(sample_profile())),
             {"compute.fp32 10.0 Top/s 9.95 to 10.0 Top/s measured", "query.sm_count 40 opencl",
              "compute.fp64 unsupported the device lacks shaderFloat64", "Each of 40 cores",
              "Cache level 2 size 4.00 MiB"});
  expect_all(make_report(inputs_of(sample_profile()), {Format::html}),
             {">L1 64.0 KiB</text>", ">L2 4.00 MiB</text>"});
}

TEST(Report, AdviceFollowsFromTheFigures) {
  Profile profile = sample_profile();
  expect_all(make_report(inputs_of(profile)),
             {"fewer than 20 fp32 operations a byte", "matrix units: they run at 8.00x",
              "in 2D textures: they read 1.50x", "buffer reads are 2.00x as fast with 64x1x1 as with 8x8x1",
              "40960 threads", "past 64 a core holds fewer",
              "within 4.00 MiB: from that cache it comes 3.00x", "move less than 977 KiB"});
  scale(profile.metrics["buffer.read_bandwidth"], 3);
  profile.metrics["compute.fp32"] = Metric::missing(Status::failed, "lost");
  const std::string changed = squeezed(make_report(inputs_of(profile)));
  EXPECT_THAT(changed, HasSubstr("in buffers: they read 2.00x"));
  EXPECT_THAT(changed, Not(HasSubstr("fp32 operations")));
  EXPECT_THAT(make_report(inputs_of(Profile{{"bare"}})), HasSubstr("no figures"));
}

TEST(Report, RatiosReferToTheChosenBaseline) {
  const auto inputs = inputs_of(sample_profile("Small"), sample_profile("Big", 4));
  expect_all(make_report(inputs), {"compute.fp32 10.0 Top/s 40.0 Top/s (4.00x)"});
  expect_all(make_report(inputs, {.baseline = "big"}), {"compute.fp32 40.0 Top/s 10.0 Top/s (0.25x)"});
  expect_all(make_report(inputs, {Format::csv, "run2.json"}),
             {"compute.fp32,ok,10000000000000,op/s,9950000000000,", ",measured,0.25,"});
  EXPECT_THAT([&] { make_report(inputs, {.baseline = "Huge"}); }, throws_with<InputError>("matches 0"));
}

TEST(Report, ANodeHasItsChoiceGainAndPlaceOnTheRoofline) {
  expect_all(make_report(inputs_of(sample_plan(), sample_profile())),
             {"100 us 2.50x", "80% (memory)", "gemv(rows=4) on texture2d", "30 trials"});
  const auto stored = [](const DeviceInfo&) { return sample_profile(); };
  expect_all(make_report(inputs_of(sample_results()), {.stored_profile = stored}),
             {"100 us 2.50x", "80% (memory)", "error 3.0e-07", "rotated"});
  expect_all(make_report(inputs_of(sample_results(), sample_profile("Another"))),
             {"Pass this device's profile too"});
  expect_all(make_report(inputs_of(sample_plan(), sample_results())), {"Plan: run1", "Results: run2"});
  Plan guessed = sample_plan();
  guessed.workloads[kSampleWorkload].trials = 0;
  expect_all(make_report(inputs_of(guessed), {Format::csv}), {",predicted,0.0001,s,"});
}

TEST(Report, AFleetHasARowADeviceAndFitsItsMedium) {
  const auto one = inputs_of(sample_profile(kHostileName + std::string(99, 'x')));
  std::vector<reports::Input> fleet;
  for (const size_t size : {1, 2, 6, 7, 1000}) {
    while (fleet.size() < size) fleet.emplace_back(one[0]).label += fmt::format(" µ{}!", fleet.size());
    EXPECT_LE(widest_line(make_report(fleet)), 80) << size;
    EXPECT_LT(make_report(fleet, {Format::md}).size(), 65'536) << size;
  }
  expect_all(make_report(fleet, {Format::md}), {"Left out, to fit a comment"});
  expect_all(make_report(fleet, {Format::html}), {"µ999!</th>", "title=\"files with a value\">1000</td>"});
  EXPECT_LE(widest_line(make_report(inputs_of(sample_plan(), sample_results()))), 80);
}

TEST(Report, UsersTextStaysTextAndCsvAndJsonAgree) {
  const ScratchDir dir;
  Profile profile = sample_profile(kHostileName);
  profile.device.driver = "=cmd()\x1b[2J\xc2\x9b\n# @all [a](http://b)";
  profile.metrics[kHostileName] = Metric::missing(Status::failed, kHostileName);
  profile.curves[kHostileName] = {
      kHostileName, kHostileName, kHostileName, kHostileName, {{1, 1, kHostileName}}};
  const auto one = inputs_of(profile);
  const auto several = inputs_of(profile, sample_profile(), sample_plan(kHostileName));
  const reports::Comparison comparison = reports::compare(inputs_of(sample_profile()), one);
  for (const auto& [format, ending] : {std::pair{Format::text, "txt"},
                                       {Format::md, "md"},
                                       {Format::html, "html"},
                                       {Format::csv, "csv"},
                                       {Format::json, "json"}}) {
    dir.write(fmt::format("one.{}", ending), make_report(one, {format}));
    dir.write(fmt::format("several.{}", ending), make_report(several, {format}));
    dir.write(fmt::format("compared.{}", ending), reports::render(comparison, format));
  }
  dir.write("junit.xml", reports::render(comparison, Format::junit));
  EXPECT_TRUE(python_passes(dir, R"py(
import csv, html, json, re, xml.etree.ElementTree as xml
name = '<script>alert(1)</script> | =1+1 "x"'
for stem, key in ("one", "figures"), ("several", "figures"), ("compared", "metrics"):
    text, md, page = (open(f"{stem}.{ending}", encoding="utf-8").read() for ending in ("txt", "md", "html"))
    assert name in " ".join(text.split()) and not re.search("[\x1b\x9b]", text + md + page)
    assert "<script" not in md + page and name in html.unescape(page)
    assert name in html.unescape(md.replace("\\|", "|")) and not re.search(r"\n# |@all|[^\\]\]\(", md)
    for table in re.findall(r"(?m)(?:^\|.*\n)+", md):
        assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table.splitlines()}) == 1, table
    rows, records = list(csv.DictReader(open(stem + ".csv"))), json.load(open(stem + ".json"))[key]
    assert len(rows) == len(records) and any(row["metric"] == name for row in rows)
    for row, record in zip(rows, records):
        assert {key for key in row if row[key]} == set(record) and not row.get("driver", "").startswith("=")
        assert all(json.loads(row[key]) == value for key, value in record.items() if not isinstance(value, str))
assert ",85520809985," in open("one.csv").read()
assert xml.parse("junit.xml").find(".//testcase").get("classname") == name
)py"));
  EXPECT_TRUE(obeys_schema(make_report(several, {Format::json}), "report"));
  EXPECT_TRUE(obeys_schema(reports::render(comparison, Format::json), "comparison"));
  EXPECT_EQ(reports::printable("a\xff"), "a\xef\xbf\xbd");
}

TEST(Report, HowAFileWasSavedMakesNoDifference) {
  const ScratchDir dir;
  dir.write("clean.json", to_json_text(sample_profile()));
  ASSERT_TRUE(python_passes(dir, R"(
import json
profile = json.load(open("clean.json"), object_pairs_hook=lambda pairs: dict(reversed(pairs)))
for record in profile, profile["device"], profile["device"]["limits"], *profile["metrics"].values(), *profile["curves"].values():
    record["extra"] = {"from": ["a later archtune"]}
json.dump(profile, open("saved.json", "w", encoding="utf-8-sig", newline="\r\n"), indent="\t")
)"));
  for (const Format format : {Format::text, Format::md, Format::html, Format::csv, Format::json}) {
    EXPECT_EQ(make_report(reports::load_inputs({dir / "saved.json"}), {format}),
              make_report(reports::load_inputs({dir / "clean.json"}), {format}));
  }
}

TEST(ReportCommand, ABadFileExitsWith2AndNamesTheFileAndTheCause) {
  const ScratchDir dir;
  const std::string whole = to_json_text(sample_profile());
  const std::string good = dir.write("good.json", whole);
  for (const auto& [text, cause] :
       {std::pair<std::string, std::string>{whole.substr(0, 500), "it is cut short"},
        {R"({"format": "archtune-replay", "version": 1})", "its format is \"archtune-replay\""},
        {R"({"name": "package"})", "it has no \"format\""},
        {R"({"format": "archtune-profile", "version": 2})", "it has version 2"}}) {
    const std::string bad = dir.write("bad.json", text);
    for (const char* command : {"report", "compare"}) {
      const ChildResult result = run_archtune({command, good, bad});
      EXPECT_EQ(result.exit_code, 2);
      EXPECT_THAT(result.err, HasSubstr("bad.json: " + cause));
      EXPECT_EQ(result.out, "");
    }
  }
  EXPECT_THAT(run_archtune({"report", good, "-o", good}).err, HasSubstr("would overwrite"));
  EXPECT_EQ(load_profile(good), sample_profile());
}

TEST(ReportCommand, AFolderIsSearchedAndTheOutputsEndingPicksTheFormat) {
  const ScratchDir dir;
  EXPECT_THAT(run_archtune({"report", dir.path()}).err, HasSubstr("holds no profile"));
  dir.write("a/gpu.json", to_json_text(sample_profile("First")));
  dir.write("b/gpu.json", to_json_text(sample_profile("Second")));
  dir.write("b/._gpu.json", "macOS leaves these");
  for (int pass = 0; pass < 2; ++pass) {
    const ChildResult result = run_archtune({"report", dir.path(), "-o", dir / "out.json"});
    EXPECT_EQ(result.exit_code, 0) << result;
    EXPECT_EQ(result.err.find("out.json: skipped") != std::string::npos, pass == 1);
    EXPECT_EQ(JsonView::load(dir / "out.json")["figures"].items().size(),
              2 * sample_profile().metrics.size());
  }
}

TEST(ReportCommand, APipedPlanFindsItsRoofsInTheStoredProfile) {
  const ScratchDir store;
  store.write("profiles/" + sample_profile().device.key() + ".json", to_json_text(sample_profile()));
  std::vector<std::string> command = archtune_command({"report", "/dev/stdin"});
  command.insert(command.begin(),
                 {"sh", "-c", R"(cat "$0" | "$@")", store.write("plan.json", to_json_text(sample_plan()))});
  const ChildResult result = Child(command, {{"ARCHTUNE_CACHE_DIR", store.path()}}).wait();
  EXPECT_THAT(result.out, HasSubstr("80% (memory)")) << result;
}

TEST(Import, ConvertsUnitsAndKeepsOtherMeaningsApart) {
  const ScratchDir dir;
  const Profile archprobe = reports::load_any_profile(dir.write("pixel/ArchProbeReport.json", R"({
      "Gflops": {"Done": true, "FloatGflops": 2.5}, "BufferBandwidth": {"Done": true, "MaxBandwidth": 90},
      "RegCount": {"Done": false, "RegCount": 7}})"));
  EXPECT_EQ(archprobe.device.name, "pixel");
  EXPECT_EQ(archprobe.metrics.at("compute.fp32"),
            (Metric{.value = 2.5e9, .unit = "op/s", .source = Source::imported}));
  EXPECT_EQ(archprobe.value("archprobe.buffer.cached_peak_bandwidth"), 9e10);
  EXPECT_FALSE(archprobe.value("buffer.read_bandwidth") || archprobe.value("registers.per_thread"));

  const Profile mt4g = reports::load_any_profile(
      dir.write("m.json", R"({"general": {"name": "G"}, "compute": {"multiProcessorCount": 8},
      "memory": {"main": {"readBandwidth": {"unit": "GiB/s", "value": 2}, "latency": {"unit": "cycles", "p50": 500}},
                 "l1": {"size": {"unit": "bytes", "size": 65537, "confidence": 0}}}})"));
  EXPECT_EQ(mt4g.value("buffer.read_bandwidth"), 2 * kGiB);
  EXPECT_EQ(mt4g.value("mt4g.memory.latency_cycles"), 500);
  EXPECT_EQ(mt4g.metrics.at("buffer.cache.l1.size").status, Status::inconclusive);
  EXPECT_FALSE(mt4g.value("buffer.latency") || mt4g.value("core.count"));
}

TEST(Import, ReadsTheToolsOwnFiles) {
  const auto data = test_data("");
  if (!data) GTEST_SKIP() << "ARCHTUNE_TEST_DATA is not set";
  const auto inputs = reports::load_inputs({*data / "archprobe-adreno640", *data / "mt4g"});
  ASSERT_EQ(inputs.size(), 4);
  EXPECT_EQ(inputs[0].value("registers.per_thread"), 183);
  EXPECT_EQ(inputs[0].value("warp.size"), 64);
  EXPECT_EQ(inputs[0].value("archprobe.buffer.latency_jump4"), 136080);
  EXPECT_EQ(inputs[3].value("query.sm_count"), 132);
  EXPECT_EQ(inputs[3].value("buffer.cache.l1.size"), 238848);
  EXPECT_NEAR(*inputs[3].value("buffer.read_bandwidth"), 2.75e12, 1e9);
  for (const reports::Input& input : inputs) {
    for (const auto& [name, metric] : input.metrics) EXPECT_EQ(metric.source, Source::imported) << name;
  }
}

}  // namespace
}  // namespace archtune::testing
