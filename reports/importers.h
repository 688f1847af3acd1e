#pragma once

#include <filesystem>
#include <optional>

#include "formats/json_file.h"

namespace archtune::reports {

/// ArchProbe's or mt4g's report as a profile, in base units and marked `imported`; nothing if the
/// document is neither. ArchProbe does not name the device, so `path` does.
std::optional<Profile> import_profile(const JsonView& document, const std::filesystem::path& path);

/// A profile of ours, or an imported one. Throws InputError.
Profile load_any_profile(const std::filesystem::path& path);

}  // namespace archtune::reports
