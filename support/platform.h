// Everything that depends on the operating system.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>

namespace archtune {

std::filesystem::path user_cache_dir();
bool sync_to_disk(std::FILE* file);
bool is_terminal(std::FILE* stream);

/// Null if the library is not installed. It stays loaded: drivers do not survive unloading.
void* load_library(const char* name);
void* find_symbol(void* library, const char* name);

/// Held while a file is read, changed and written back, so that two processes take turns.
/// Where the system offers no lock, it does nothing: the write is still atomic.
class UpdateLock {
 public:
  explicit UpdateLock(const std::filesystem::path& file);
  ~UpdateLock();
  UpdateLock(const UpdateLock&) = delete;
  UpdateLock& operator=(const UpdateLock&) = delete;

 private:
  intptr_t handle_;
};

struct ProcessEnd {
  int exit_code = 0;
  /// How it crashed; empty if it exited, or if the user ended it.
  std::string crash;
};

/// A second copy of this program, with the same streams and a pipe to report through.
class WorkerProcess {
 public:
  /// `argv` is what `main` was given. Throws Error.
  WorkerProcess(char** argv, const std::string& briefing);
  ~WorkerProcess();
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;

  /// Appends what the worker has reported, waiting at most `seconds`. False once it has ended.
  bool read(std::string& text, double seconds);
  void interrupt();
  void kill();
  ProcessEnd wait();

  // In the worker. Any other process has no briefing, and its reports go nowhere.
  static std::optional<std::string> briefing();
  static void report(std::string_view text);
  /// Calls `action` on another thread at each Ctrl-C, which never ends a worker. Only a worker may call it.
  static void on_interrupt(void (*action)());

 private:
  intptr_t process_ = 0;
  intptr_t pipe_ = 0;
};

}  // namespace archtune
