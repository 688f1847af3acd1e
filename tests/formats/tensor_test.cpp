#include <cmath>
#include <random>

#include "formats/npy.h"
#include "support/error.h"
#include "support/files.h"
#include "tests/harness/python.h"

namespace archtune::testing {
namespace {

TEST(Half, AgreesWithNumpyOnEveryValueAndEveryTie) {
  const ScratchDir dir;
  ASSERT_TRUE(python_passes(dir, R"(
import numpy as np
halves = np.arange(0x7c00, dtype=np.uint16).view(np.float16).astype(np.float32)
ties = (halves[:-1] + halves[1:]) / 2
floats = np.concatenate([halves, ties, np.nextafter(ties, np.float32(0)), np.nextafter(ties, np.float32(1e9))])
floats = np.concatenate([floats, -floats])
np.save("floats.npy", floats)
np.save("halves.npy", floats.astype(np.float16))
np.save("rounded.npy", floats.astype(np.float16).astype(np.float32))
)"));
  EXPECT_TRUE(load_npy(dir / "floats.npy").as(DType::f16) == load_npy(dir / "halves.npy"));
  EXPECT_TRUE(load_npy(dir / "halves.npy").as(DType::f32) == load_npy(dir / "rounded.npy"));
}

TEST(Half, SaturatesAndKeepsSpecialValues) {
  EXPECT_EQ(float_from_half(half_from_float(-1e9F)), -65504);
  EXPECT_EQ(float_from_half(half_from_float(INFINITY)), INFINITY);
  EXPECT_TRUE(std::isnan(float_from_half(half_from_float(NAN))));
  // Past one thread's share, and not in whole runs.
  const HostTensor many = HostTensor::random(DType::f32, {300'007}, 1);
  EXPECT_EQ(many.as(DType::f16).bytes, HostTensor::from(many.shape, many.floats(), DType::f16).bytes);
}

TEST(ErrorMeter, IsTheLargestDifferenceOverTheLargestReference) {
  ErrorMeter meter;
  meter.add(1.5, 1);
  meter.add(-10, -10);
  meter.add(NAN, NAN);
  meter.add(INFINITY, INFINITY);
  EXPECT_DOUBLE_EQ(meter.error(), 0.05);
  meter.add(NAN, 1);
  meter.add(1, 1);
  EXPECT_EQ(meter.error(), INFINITY);
  EXPECT_EQ(relative_error(HostTensor::zeros(DType::f32, {2, 3}), HostTensor::zeros(DType::f32, {3, 2})),
            INFINITY);
}

TEST(Npy, ReadsEveryTypeAndOrderThatNumpyWritesAndRefusesTheRest) {
  const ScratchDir dir;
  ASSERT_TRUE(python_passes(dir, R"(
import numpy as np
values = np.arange(24).reshape(2, 3, 4)
for kind in "f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8".split():
    for number, (byte_order, axis_order) in enumerate(["<C", "<F", ">C", ">F"]):
        array = (values - (0 if kind[0] == "u" else 9)).astype(byte_order + kind, order=axis_order)
        with open(f"{kind}-{number}.ok", "wb") as file:
            np.lib.format.write_array(file, array, version=(1 + number % 3, 0))
np.save("wide.npy", np.array([2**31]))
np.save("huge.npy", np.array([1e300]))
np.save("complex.npy", np.array([1j]))
np.save("object.npy", np.array([None]))
np.save("records.npy", np.zeros(2, dtype=[("a", "f4")]))
np.savez("many.npz", a=values)
)"));
  int files = 0;
  for (const auto& file : std::filesystem::directory_iterator(dir.path())) {
    if (file.path().extension() != ".ok") continue;
    ++files;
    const char kind = file.path().filename().string()[0];
    const HostTensor tensor = load_npy(file.path());
    ASSERT_EQ(tensor.shape, (Extents{2, 3, 4}));
    EXPECT_EQ(is_float(tensor.dtype), kind == 'f');
    for (int i = 0; i < 24; ++i) ASSERT_EQ(tensor.at(i), i - (kind == 'u' ? 0 : 9)) << file;
  }
  EXPECT_EQ(files, 44);
  using Case = std::pair<std::string, std::string>;
  for (const Case& bad : {Case{"wide.npy", "does not fit int32"},
                          {"huge.npy", "does not fit f32"},
                          {"complex.npy", "'<c16'"},
                          {"object.npy", "'|O'"},
                          {"records.npy", "holds records"},
                          {"many.npz", ".npz archive"},
                          {"script.py", "not an .npy"}}) {
    EXPECT_THAT([&] { load_npy(dir / bad.first); }, throws_with<InputError>(bad.second));
  }
}

TEST(Npy, NumpyReadsWhatWeWrite) {
  const ScratchDir dir;
  const std::vector<float> values{0, 1, -2, 3, 4, 5};
  save_npy(dir / "f32.npy", HostTensor::from({2, 3}, values));
  save_npy(dir / "f16.npy", HostTensor::from({6}, values, DType::f16));
  save_npy(dir / "i32.npy", HostTensor::from({}, std::span(values).last(1), DType::i32));
  save_npy(dir / "bool.npy", HostTensor::from({6}, values, DType::boolean));
  save_npy(dir / "empty.npy", HostTensor::zeros(DType::f32, {0, 3}));
  EXPECT_TRUE(python_passes(dir, R"(
import numpy as np
values = np.array([0, 1, -2, 3, 4, 5])
for name, wanted in dict(f32=values.reshape(2, 3).astype("f4"), f16=values.astype("f2"), i32=np.array(5, "i4"),
                         bool=values != 0, empty=np.zeros((0, 3), "f4")).items():
    got = np.load(name + ".npy")
    assert got.dtype == wanted.dtype and np.array_equal(got, wanted), name
)"));
  EXPECT_EQ(load_npy(dir / "i32.npy").shape, Extents{});
  EXPECT_EQ(load_npy(dir / "empty.npy").shape, (Extents{0, 3}));
}

TEST(Npy, ADamagedFileIsRefusedOrReadsAsAWholeTensor) {
  const ScratchDir dir;
  save_npy(dir / "x.npy", HostTensor::random(DType::f32, {3, 5}, 1));
  const std::string whole = read_file(dir / "x.npy", 999);
  for (size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THROW(parse_npy(whole.substr(0, length), "x"), InputError);
  }
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    std::string damaged = whole;
    damaged[random() % 72] = "'(),:-09 <>fi\xff"[random() % 15];
    try {
      const HostTensor tensor = parse_npy(damaged, "x");
      ASSERT_EQ(tensor.count(), 15);
    } catch (const InputError& error) {
      ASSERT_THAT(error.what(), ::testing::StartsWith("x: "));
    }
  }
}

}  // namespace
}  // namespace archtune::testing
