// corpus/READER holds `good-*` samples, from which the fuzzer starts, and `found-*` files that once crashed.
#include "support/error.h"
#include "support/files.h"
#include "support/numbers.h"
#include "tests/fuzz/readers.h"
#include "tests/harness/gpu.h"

namespace archtune::testing {
namespace {
namespace fs = std::filesystem;

void for_each_sample(const std::string& prefix,
                     const std::function<void(const Reader&, const fs::path&)>& check) {
  for (const auto& [name, reader] : all_readers()) {
    for (const auto& file : fs::directory_iterator(source_path("tests/fuzz/corpus") / name)) {
      SCOPED_TRACE(file.path());
      if (file.path().filename().string().starts_with(prefix)) check(reader, file);
    }
  }
}

void expect_read_or_refused(const Reader& read, const fs::path& file) {
  try {
    read(file, test_device());
  } catch (const InputError& error) {
    EXPECT_STRNE(error.what(), "");
  }
}

TEST(Corpus, EveryReaderTakesItsGoodSamples) {
  size_t count = 0;
  for_each_sample("good-", [&](const Reader& read, const fs::path& file) {
    EXPECT_NO_THROW(read(file, test_device()));
    ++count;
  });
  EXPECT_GE(count, all_readers().size());
}

TEST(Corpus, WhatTheFuzzerFoundIsReadOrRefused) { for_each_sample("found-", expect_read_or_refused); }

TEST(Corpus, AFileCutShortIsReadOrRefused) {
  const ScratchDir dir;
  fs::copy(source_path("tests/fuzz/corpus/kernel/scale.comp"), dir.path());
  for_each_sample("good-", [&](const Reader& read, const fs::path& file) {
    const std::string whole = read_file(file, kMiB);
    for (size_t size = 0; size < whole.size(); size += 1 + whole.size() / 40) {
      expect_read_or_refused(read, dir.write("cut", whole.substr(0, size)));
    }
  });
}

}  // namespace
}  // namespace archtune::testing
