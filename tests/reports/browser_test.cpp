#include "tests/reports/samples.h"

namespace archtune::testing {
namespace {

class Browser : public ::testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv("CI") == nullptr && Child({"sh", "-c", "command -v chromium"}).wait().exit_code != 0) {
      GTEST_SKIP() << "chromium is not installed";
    }
  }

  void add_page(const std::string& name, const std::string& html) {
    command_.push_back(dir_.write(name + ".html", html));
  }
  void add_report(const std::string& name, const std::vector<reports::Input>& inputs) {
    add_page(name, reports::make_report(inputs, {Format::html}));
  }

  ScratchDir dir_;
  std::vector<std::string> command_{"timeout", "200", "/usr/bin/python3",
                                    source_path("tests/reports/browser_check.py")};
};

TEST_F(Browser, EveryKindOfReportOpensCleanlyAndFits) {
  const Profile hostile = sample_profile(kHostileName + std::string(90, 'W'), 0.01);
  Profile odd = sample_profile();
  odd.curves["one point"] = {"x", "count", "y", "s", {{0, 0}}};
  odd.curves["extremes"] = {"x", "B", "y", "ratio", {{1e-300, -5}, {1e300, 5}}};
  odd.curves["empty"] = {};
  add_report("one", inputs_of(sample_profile()));
  add_report("h100", reports::load_inputs({source_path("examples/profiles/h100.json")}));
  add_report("lavapipe", reports::load_inputs({source_path("examples/profiles/lavapipe.json")}));
  add_report("both", reports::load_inputs({source_path("examples/profiles")}));
  add_report("odd", inputs_of(odd));
  add_report("hostile", inputs_of(hostile));
  add_report("three", inputs_of(sample_profile(), hostile, sample_profile("Big", 4)));
  add_report("fleet", inputs_of(odd, odd, odd, odd, odd, hostile, sample_profile("Big", 4)));
  add_report("tuned", inputs_of(sample_plan(), sample_results(), sample_profile()));
  add_page("compared",
           reports::render(reports::compare(inputs_of(sample_profile()), inputs_of(hostile)), Format::html));
  const ChildResult result = Child(command_).wait();
  EXPECT_EQ(result.exit_code, 0) << result;
  for (const char* seen : {"one.html: 4 charts", "odd.html: 6 charts", "three.html: 4 charts",
                           "fleet.html: 1 charts", "tuned.html: 8 charts", "compared.html: 1 charts"}) {
    EXPECT_THAT(result.out, HasSubstr(seen));
  }
}

TEST_F(Browser, TheCheckSeesEachFault) {
  add_page("bad", R"(<!DOCTYPE html><img src="absent.png"><script>console.error("x")</script>
      <p style="width: 500px">wide</p><svg class="chart" aria-label="blank"><text x="-50" y="20">cut</text></svg>)");
  const ChildResult result = Child(command_).wait();
  EXPECT_EQ(result.exit_code, 1);
  for (const char* fault :
       {"request: file:", "console:", "at 375: overflow", "no data: blank", "clipped: cut", "has a script"}) {
    EXPECT_THAT(result.out, HasSubstr(fault));
  }
}

}  // namespace
}  // namespace archtune::testing
