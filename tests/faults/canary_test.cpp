// The other GPU tests mean little unless these show that the validation layer is watching.
#include <gtest/gtest-spi.h>

#include "tests/harness/child.h"
#include "tests/harness/gpu.h"
#include "vkbackend/device/commands.h"

namespace archtune::testing {
namespace {

void write_then_read(bool barrier) {
  const Device device = open_test_device();
  const Pipeline copy(device, {.name = "copy",
                               .source = R"(#version 450
                                 layout(local_size_x = 1) in;
                                 layout(binding = 0) readonly buffer From { uint from; };
                                 layout(binding = 1) writeonly buffer To { uint to; };
                                 void main() { to = from; })",
                               .bindings = {BindingKind::storage_buffer, BindingKind::storage_buffer}});
  const Buffer middle(device, 4);
  const BoundPipeline writer(copy, {Buffer(device, 4), middle}), reader(copy, {middle, Buffer(device, 4)});
  run_once(device, [&](Commands& commands) {
    commands.dispatch(writer, {1, 1, 1});
    if (barrier) commands.barrier();
    commands.dispatch(reader, {1, 1, 1});
  });
}

std::string failures_of(const std::function<void()>& body) {
  ::testing::TestPartResultArray failures;
  {
    using Reporter = ::testing::ScopedFakeTestPartResultReporter;
    const Reporter reporter(Reporter::INTERCEPT_ALL_THREADS, &failures);
    body();
  }
  std::string text;
  for (int i = 0; i < failures.size(); ++i) text += failures.GetTestPartResult(i).message();
  return text;
}

TEST(Canary, AMissingBarrierFailsTheTest) {
  EXPECT_EQ(failures_of([] { write_then_read(true); }), "");
  EXPECT_THAT(failures_of([] { write_then_read(false); }), ::testing::HasSubstr("READ_AFTER_WRITE"));
}

// Not a test by itself: the next one runs it as a child that has no receiver for messages.
TEST(Canary, DISABLED_BreaksARuleUnobserved) {
  const Device device = Device::open();
  const Buffer buffer(device, 16);
  run_once(device, [&](Commands& commands) {
    commands.fill(buffer, 1);
    commands.fill(buffer, 2);
  });
}

TEST(Canary, AChildsValidationMessageFailsTheTest) {
  const auto run = [] {
    Child({built_program("faults_tests"), "--gtest_also_run_disabled_tests",
           "--gtest_filter=*BreaksARuleUnobserved"})
        .wait();
  };
  EXPECT_THAT(failures_of(run), ::testing::HasSubstr("SYNC-HAZARD"));
}

}  // namespace
}  // namespace archtune::testing
