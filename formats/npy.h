#pragma once

#include <filesystem>
#include <string_view>

#include "formats/host_tensor.h"

namespace archtune {

/// Reads what NumPy saves, in either byte order and either axis order. float64 becomes f32, and other
/// integers become int32 after a range check. `name` is for messages. Throws InputError.
HostTensor parse_npy(std::string_view bytes, std::string_view name);
HostTensor load_npy(const std::filesystem::path& path);
void save_npy(const std::filesystem::path& path, const HostTensor& tensor);

}  // namespace archtune
