#include "shaders/shaders.h"

#include <map>

#include "support/hash.h"

namespace archtune {
namespace {

const std::map<std::string_view, std::string_view>& shader_files() {
  static const std::map<std::string_view, std::string_view> files{
#include "embedded_shaders.inc"
  };
  return files;
}

}  // namespace

std::optional<std::string_view> embedded_shader(std::string_view name) {
  const auto found = shader_files().find(name);
  return found == shader_files().end() ? std::nullopt : std::optional(found->second);
}

const std::string& shaders_fingerprint() {
  static const std::string hash = [] {
    std::string all;
    for (const auto& [name, text] : shader_files()) all.append(name).append(text);
    return fingerprint(all);
  }();
  return hash;
}

}  // namespace archtune
