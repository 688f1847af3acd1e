// Every reader of users' files, as the fuzzer and the tests call it.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "vkbackend/device/device.h"

namespace archtune::testing {

/// Reads the file and uses what it holds. It may throw InputError, and nothing else.
using Reader = std::function<void(const std::filesystem::path& file, const Device& device)>;

/// By the name of the folder under corpus/ that holds its samples.
const std::map<std::string, Reader>& all_readers();

}  // namespace archtune::testing
