#include <thread>

#include "support/files.h"
#include "support/numbers.h"
#include "tests/faults/ramp.h"

namespace archtune::testing {
namespace {
namespace fs = std::filesystem;

std::map<fs::path, std::string> files_under(const fs::path& folder) {
  std::map<fs::path, std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files[entry.path()] = read_file(entry.path(), kGiB);
  }
  return files;
}

TEST(ShaderCache, ADamagedFileIsRebuilt) {
  const ScratchDir cache;
  const Device device = open_test_device({.cache_dir = cache.path()});
  ASSERT_TRUE(Ramp(device).runs_right());
  const auto sound = files_under(cache.path());
  ASSERT_FALSE(sound.empty());

  const std::vector<std::function<void(std::string&)>> damages{
      [](std::string& file) { file.clear(); }, [](std::string& file) { file.resize(5); },
      [](std::string& file) { file.resize(file.size() - 4); },
      [](std::string& file) { file[file.size() / 2] ^= 1; }, [](std::string& file) { file += file; }};
  for (const auto& damage : damages) {
    for (auto [path, contents] : sound) {
      damage(contents);
      write_file_atomically(path, contents, Durability::cache);
    }
    EXPECT_TRUE(Ramp(device).runs_right());
    EXPECT_TRUE(files_under(cache.path()) == sound);
  }
}

TEST(ShaderCache, TwoWritersLeaveSoundFiles) {
  const ScratchDir shared, alone;
  const auto fill = [](const Device& device) {
    for (const int64_t group : {16, 32, 64}) EXPECT_TRUE(Ramp(device, group).runs_right());
  };
  {
    const std::jthread one(fill, open_test_device({.cache_dir = shared.path()}));
    const std::jthread two(fill, open_test_device({.cache_dir = shared.path()}));
  }
  fill(open_test_device({.cache_dir = alone.path()}));
  const auto raced = files_under(shared.path());
  EXPECT_EQ(raced.size(), files_under(alone.path()).size());
  for (const auto& [path, contents] : raced) {
    EXPECT_TRUE(contents == read_file(alone.path() / path.lexically_relative(shared.path()), kGiB)) << path;
  }
}

TEST(ShaderCache, AFolderThatCannotBeWrittenCostsOnlySpeed) {
  const ScratchDir dir;
  // Unlike permissions, a file in the way stops root too.
  EXPECT_TRUE(Ramp(open_test_device({.cache_dir = dir.write("file", "") / "cache"})).runs_right());
}

}  // namespace
}  // namespace archtune::testing
