#pragma once

#include <string>
#include <string_view>

namespace archtune {

/// 32 hex digits that identify `bytes`, the same on every platform. Not for security.
std::string fingerprint(std::string_view bytes);

}  // namespace archtune
