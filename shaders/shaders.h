#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace archtune {

/// The GLSL of a file under shaders/, such as "ops/elementwise.comp".
std::optional<std::string_view> embedded_shader(std::string_view name);

/// Changes whenever the text of any embedded shader does.
const std::string& shaders_fingerprint();

}  // namespace archtune
