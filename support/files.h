#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace archtune {

/// The whole file. Throws InputError if it cannot be read or holds more than `max_bytes`.
std::string read_file(const std::filesystem::path& path, uint64_t max_bytes);

/// At most the first MiB, to tell a file's kind by. Empty unless it is a regular file that can be read.
std::string read_head(const std::filesystem::path& path);

/// `cache` skips the flush to disk, for files that are verified when read and can be rebuilt.
enum class Durability { durable, cache };

/// Replaces the file whole or not at all, making its folder if needed. Throws InputError.
void write_file_atomically(const std::filesystem::path& path, std::string_view contents,
                           Durability durability = Durability::durable);

/// ARCHTUNE_CACHE_DIR, else `archtune` in the user's cache folder.
std::filesystem::path default_cache_dir();

}  // namespace archtune
