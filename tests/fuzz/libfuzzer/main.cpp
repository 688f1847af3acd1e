// ARCHTUNE_FUZZ_READER names the reader, and ARCHTUNE_FUZZ_FILE is where each input is put for it.
#include <cstdlib>
#include <fstream>

#include "support/error.h"
#include "tests/fuzz/readers.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const archtune::testing::Reader& read =
      archtune::testing::all_readers().at(std::getenv("ARCHTUNE_FUZZ_READER"));
  static const std::filesystem::path file = std::getenv("ARCHTUNE_FUZZ_FILE");
  // Never closed: the driver is gone by the time statics are destroyed.
  static const auto* device = new archtune::Device(archtune::Device::open({.cache_dir = ""}));
  std::ofstream(file, std::ios::binary).write(data, static_cast<std::streamsize>(size));
  try {
    read(file, *device);
  } catch (const archtune::InputError&) {
    return 0;
  }
  return 0;
}
