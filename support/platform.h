// Everything that depends on the operating system.
#pragma once

#include <cstdio>
#include <filesystem>

namespace archtune {

std::filesystem::path user_cache_dir();
bool sync_to_disk(std::FILE* file);
bool is_terminal(std::FILE* stream);

/// Null if the library is not installed. It stays loaded: drivers do not survive unloading.
void* load_library(const char* name);
void* find_symbol(void* library, const char* name);

}  // namespace archtune
