#include "support/platform.h"

#include <cstdlib>

#ifdef _WIN32
#include <io.h>
#include <windows.h>
#else
#include <dlfcn.h>
#include <unistd.h>
#endif

namespace archtune {
namespace fs = std::filesystem;
namespace {

fs::path folder_from(const char* variable, const fs::path& below, const fs::path& otherwise) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? value / below : otherwise;
}

}  // namespace

#ifdef _WIN32

fs::path user_cache_dir() { return folder_from("LOCALAPPDATA", "", "."); }
bool sync_to_disk(std::FILE* file) { return _commit(_fileno(file)) == 0; }
bool is_terminal(std::FILE* stream) { return _isatty(_fileno(stream)) != 0; }
void* load_library(const char* name) { return LoadLibraryA(name); }
void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

#else

fs::path user_cache_dir() {
#if defined(__APPLE__)
  return folder_from("HOME", "Library/Caches", ".");
#elif defined(__ANDROID__)
  return folder_from("TMPDIR", "", "/data/local/tmp");
#else
  return folder_from("XDG_CACHE_HOME", "", folder_from("HOME", ".cache", ".cache"));
#endif
}
bool sync_to_disk(std::FILE* file) { return fsync(fileno(file)) == 0; }
bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }
void* load_library(const char* name) { return dlopen(name, RTLD_NOW | RTLD_LOCAL); }
void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

#endif

}  // namespace archtune
