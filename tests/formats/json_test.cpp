#include <cmath>

#include "formats/json_file.h"
#include "support/error.h"
#include "tests/harness/python.h"

namespace archtune::testing {
namespace {
using ::testing::HasSubstr;
using ::testing::Not;

const DeviceInfo kDevice{
    "GPU \"9\" \xc2\xb5/..", 4318, 9008, "1.2", "discrete", {{"memory", (int64_t{1} << 60) + 1}}, {"fp16"}};
const GraphChoice kChoice{
    {{"x", Storage::texture2d}},
    {{"linear",
      {Storage::texture3d, {{8, {"gemv", {{"rows", -4}}}, 1e-5, 2e-5, 3e9, 4e6}, {512, {"plain"}}}}}}};

Profile sample_profile() {
  return {kDevice,
          {{"a", {.value = 1.0 / 3, .unit = "s", .interval = Interval{0.25, 1}, .curve = "c"}},
           {"big", {.value = 85'520'809'985, .unit = "B", .source = Source::opencl}},
           {"gone", Metric::missing(Status::unsupported, "no fp64")}},
          {{"c", {"size", "B", "time", "s", {{1, 2e-9, "8x8"}, {2, 3e-9}}}}, {"empty", {}}}};
}

auto reading(const std::string& text) {
  return [text] { read_profile(JsonView::parse(text, "gpu.json")); };
}

auto reading_metric(const std::string& metric) {
  return reading(R"({"format":"archtune-profile","version":1,"device":{"name":"g"},"metrics":{"m":)" +
                 metric + "}}");
}

TEST(Formats, AProfileRoundTripsAndObeysItsSchema) {
  const ScratchDir dir;
  save_profile(dir / "p.json", sample_profile());
  EXPECT_EQ(load_profile(dir / "p.json"), sample_profile());
  EXPECT_TRUE(obeys_schema(to_json_text(sample_profile()), "profile"));
}

TEST(Formats, APlanRoundTripsAndObeysItsSchema) {
  const ScratchDir dir;
  const Plan plan{kDevice,
                  {{"w", {kChoice, 1e-5, 2e-5, 30, int64_t{1} << 55, 2.5, "d", "s", "c"}}, {"bare", {}}}};
  save_plan(dir / "p.json", plan);
  EXPECT_EQ(load_plan(dir / "p.json"), plan);
  EXPECT_TRUE(obeys_schema(to_json_text(plan), "plan"));
  EXPECT_EQ(kChoice.nodes.at("linear").ranges[0].kernel.text(), "gemv(rows=-4)");
}

TEST(Formats, ResultsRoundTripEvenWithAnInfiniteError) {
  const ScratchDir dir;
  const Results results{kDevice,
                        {{"w",
                          {{.value = 1e-5, .unit = "s"},
                           "W",
                           "plan",
                           kChoice,
                           INFINITY,
                           "gpu",
                           "rotated",
                           {{"n", "linear", 1, 2, 3}}}},
                         {"lost", {Metric::missing(Status::failed, "device lost")}}}};
  save_results(dir / "r.json", results);
  EXPECT_EQ(load_results(dir / "r.json"), results);
  EXPECT_TRUE(obeys_schema(to_json_text(results), "results"));
}

TEST(Formats, TheSchemaRefusesAValueOnAFailedMetric) {
  ::testing::internal::CaptureStderr();
  EXPECT_FALSE(obeys_schema(R"({"format":"archtune-profile","version":1,"device":{"name":"g"},
      "metrics":{"m":{"status":"failed","reason":"r","value":0}}})",
                            "profile"));
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr("ValidationError"));
}

TEST(Formats, NoNanIsWrittenAndIntegersStayExact) {
  Profile profile = sample_profile();
  profile.device.name = "not UTF-8: \xff";
  profile.metrics["a"].interval->high = INFINITY;
  profile.metrics["nan"] = {.value = NAN, .unit = "s"};
  profile.curves["c"].points[0].y = NAN;
  const std::string text = to_json_text(profile);
  EXPECT_THAT(text, HasSubstr("\"value\": 85520809985,"));
  EXPECT_THAT(text, HasSubstr("1152921504606846977"));
  EXPECT_THAT(text, Not(HasSubstr("null")));
  EXPECT_TRUE(obeys_schema(text, "profile"));
  EXPECT_EQ(read_profile(JsonView::parse(text, "p")).metrics["nan"].status, Status::failed);
}

TEST(Formats, AKeyIsAFileNameThatTellsDevicesApart) {
  EXPECT_THAT(kDevice.key(), ::testing::MatchesRegex("gpu-9-[0-9a-f]{12}"));
  std::vector<DeviceInfo> others(4, kDevice);
  others[0].driver = "1.3";
  others[1].device_id = 1;
  others[2].restrictions.clear();
  others[3].limits["memory"] = 1;
  for (const DeviceInfo& other : others) EXPECT_NE(other.key(), kDevice.key());
}

TEST(Json, ErrorsNameTheFileTheKeyAndTheCause) {
  const std::string whole = to_json_text(sample_profile());
  for (size_t length = 1; length + 1 < whole.size(); length += 7) {
    EXPECT_THAT(reading(whole.substr(0, length)), throws_with<InputError>("gpu.json: it is cut short"))
        << length;
  }
  EXPECT_THAT(reading(""), throws_with<InputError>("gpu.json: it is empty"));
  EXPECT_THAT(reading("{\n\"a\": NaN}"), throws_with<InputError>("line 2"));
  EXPECT_THAT(reading("[1e999]"), throws_with<InputError>("overflow"));
  EXPECT_THAT(reading("\xff\xfe{"), throws_with<InputError>("UTF-16"));
  EXPECT_THAT(reading(std::string(100'000, '[')), throws_with<InputError>("64 levels"));
  EXPECT_THAT(reading("[]"), throws_with<InputError>("no \"format\""));
  EXPECT_THAT(reading(to_json_text(Plan{})), throws_with<InputError>("its format is \"archtune-plan\""));
  EXPECT_THAT(reading(R"({"format":"archtune-profile","version":2})"),
              throws_with<InputError>("Update archtune"));
  EXPECT_THAT(reading_metric(R"({"status":"ok"})"),
              throws_with<InputError>("gpu.json: metrics/m: \"value\" is missing"));
  EXPECT_THAT(reading_metric(R"({"status":"good"})"),
              throws_with<InputError>("metrics/m/status: expected one of ok,"));
  EXPECT_THAT(reading_metric(R"({"status":"ok","value":1,"unit":"s","interval":[1,"2"]})"),
              throws_with<InputError>("metrics/m/interval/1: expected a number, found \"2\""));
}

TEST(Json, AConfigMayHaveCommentsAMarkAndCrlf) {
  const std::string text = "\xef\xbb\xbf{ // it's \"" + std::string(99, '[') +
                           "\r\n\"a\": 1e3, /* [ */ \"b\": \"" + std::string(99, '[') +
                           "\\\"\", \"c\": 1.5, \"d\": 18446744073709551615}\r\n";
  const JsonView config = JsonView::parse(text, "config.json", {.comments = true});
  EXPECT_EQ(config["a"].integer(), 1000);
  EXPECT_EQ(config.integer_or("z", 7), 7);
  EXPECT_THAT([&] { config["a"].integer(1, 9); },
              throws_with<InputError>("a: expected a number from 1 to 9"));
  EXPECT_THAT([&] { config["c"].integer(); }, throws_with<InputError>("whole number"));
  EXPECT_THROW(config["d"].integer(), InputError);
  EXPECT_THAT([&] { config.allow_only({"a", "b"}); },
              throws_with<InputError>("c: this key is unknown. Use one of a, b"));
  EXPECT_THROW(JsonView::parse(text, "strict.json"), InputError);
  EXPECT_THAT([] { JsonView::parse("[1]", "big", {.max_bytes = 2}); }, throws_with<InputError>("limit"));
}

}  // namespace
}  // namespace archtune::testing
