#include "support/platform.h"

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <tuple>

#include "support/error.h"

#ifdef _WIN32
#include <io.h>
#include <windows.h>
#else
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>
#endif
#ifdef __linux__
#include <sys/prctl.h>
#endif
#ifdef __APPLE__
extern char** environ;
#endif

namespace archtune {
namespace fs = std::filesystem;
namespace {

fs::path folder_from(const char* variable, const fs::path& below, const fs::path& otherwise) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? value / below : otherwise;
}

/// Holds the worker's end of the pipe, a space, and the briefing.
constexpr const char* kWorkerVariable = "ARCHTUNE_WORKER";

std::optional<intptr_t> pipe_to_supervisor() {
  const char* value = std::getenv(kWorkerVariable);
  return value != nullptr ? std::optional<intptr_t>(std::strtoll(value, nullptr, 10)) : std::nullopt;
}

}  // namespace

std::optional<std::string> WorkerProcess::briefing() {
  const char* value = std::getenv(kWorkerVariable);
  if (value == nullptr) return std::nullopt;
#ifdef __linux__
  // A worker must not outlive a supervisor that was killed. Elsewhere its next report ends it.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  return value + std::strcspn(value, " ");
}

#ifdef _WIN32

fs::path user_cache_dir() { return folder_from("LOCALAPPDATA", "", "."); }
bool sync_to_disk(std::FILE* file) { return _commit(_fileno(file)) == 0; }
bool is_terminal(std::FILE* stream) { return _isatty(_fileno(stream)) != 0; }
void* load_library(const char* name) { return LoadLibraryA(name); }
void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

UpdateLock::UpdateLock(const fs::path& /*file*/)
    : handle_(reinterpret_cast<intptr_t>(CreateMutexA(nullptr, FALSE, "archtune-update"))) {
  WaitForSingleObject(reinterpret_cast<HANDLE>(handle_), INFINITE);
}

UpdateLock::~UpdateLock() {
  ReleaseMutex(reinterpret_cast<HANDLE>(handle_));
  CloseHandle(reinterpret_cast<HANDLE>(handle_));
}

WorkerProcess::WorkerProcess(char** /*argv*/, const std::string& briefing) {
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  HANDLE ours = nullptr, theirs = nullptr;
  STARTUPINFOW startup{sizeof startup};
  PROCESS_INFORMATION process{};
  std::wstring command = GetCommandLineW();
  const bool started =
      CreatePipe(&ours, &theirs, &inherited, 0) && SetHandleInformation(ours, HANDLE_FLAG_INHERIT, 0) &&
      SetEnvironmentVariableA(kWorkerVariable,
                              fmt::format("{} {}", reinterpret_cast<intptr_t>(theirs), briefing).c_str()) &&
      CreateProcessW(nullptr, command.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &startup,
                     &process);
  if (!started)
    throw Error("A worker process cannot be started (error {}). Use --in-process.", GetLastError());
  CloseHandle(theirs);
  CloseHandle(process.hThread);
  process_ = reinterpret_cast<intptr_t>(process.hProcess);
  pipe_ = reinterpret_cast<intptr_t>(ours);
}

WorkerProcess::~WorkerProcess() {
  kill();
  CloseHandle(reinterpret_cast<HANDLE>(process_));
  CloseHandle(reinterpret_cast<HANDLE>(pipe_));
}

bool WorkerProcess::read(std::string& text, double seconds) {
  char bytes[4096];
  DWORD count = 0;
  if (!PeekNamedPipe(reinterpret_cast<HANDLE>(pipe_), nullptr, 0, nullptr, &count, nullptr)) return false;
  if (count == 0) {
    WaitForSingleObject(reinterpret_cast<HANDLE>(process_), static_cast<DWORD>(seconds * 1000));
  } else if (ReadFile(reinterpret_cast<HANDLE>(pipe_), bytes, sizeof bytes, &count, nullptr)) {
    text.append(bytes, count);
  }
  return true;
}

// The console gives Ctrl-C to the worker itself.
void WorkerProcess::interrupt() {}
void WorkerProcess::kill() { TerminateProcess(reinterpret_cast<HANDLE>(process_), 128 + SIGINT); }

ProcessEnd WorkerProcess::wait() {
  DWORD code = 0;
  WaitForSingleObject(reinterpret_cast<HANDLE>(process_), INFINITE);
  GetExitCodeProcess(reinterpret_cast<HANDLE>(process_), &code);
  const bool crashed = code >= 0xC0000000 && code != STATUS_CONTROL_C_EXIT;
  return {static_cast<int>(code), crashed ? fmt::format("exception {:#x}", code) : ""};
}

void WorkerProcess::report(std::string_view text) {
  const auto pipe = pipe_to_supervisor();
  DWORD count = 0;
  if (pipe && !WriteFile(reinterpret_cast<HANDLE>(*pipe), text.data(), static_cast<DWORD>(text.size()),
                         &count, nullptr)) {
    std::raise(SIGTERM);
  }
}

void WorkerProcess::on_interrupt(void (*action)()) {
  static const auto kept = action;
  SetConsoleCtrlHandler(
      [](DWORD event) -> BOOL {
        if (event == CTRL_C_EVENT) kept();
        return event == CTRL_C_EVENT;
      },
      TRUE);
}

#else

namespace {

sigset_t ctrl_c_only() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  return signals;
}

}  // namespace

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

// The file is replaced at each write, so the lock is on its folder.
UpdateLock::UpdateLock(const fs::path& file)
    : handle_(file.empty() ? -1 : open((file.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC)) {
  flock(handle_, LOCK_EX);
}

UpdateLock::~UpdateLock() {
  if (handle_ >= 0) close(handle_);
}

WorkerProcess::WorkerProcess(char** argv, const std::string& briefing) {
  int ends[2] = {-1, -1};
  pid_t process = 0;
  int error = pipe(ends) == 0 && fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 ? 0 : errno;
  setenv(kWorkerVariable, fmt::format("{} {}", ends[1], briefing).c_str(), 1);
  // Drivers replace handlers: PoCL's LLVM puts in one that a second Ctrl-C gets past. So every thread of a
  // worker has the signal blocked from the start, and one of them waits for it.
  const sigset_t blocked = ctrl_c_only();
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  if (error == 0) error = posix_spawnp(&process, argv[0], nullptr, &attributes, argv, environ);
  posix_spawnattr_destroy(&attributes);
  unsetenv(kWorkerVariable);
  close(ends[1]);
  if (error != 0) {
    close(ends[0]);
    throw Error("{}: a worker process cannot be started: {}. Use --in-process.", argv[0],
                std::strerror(error));
  }
  process_ = process;
  pipe_ = ends[0];
}

WorkerProcess::~WorkerProcess() {
  if (process_ != 0) {
    kill();
    waitpid(process_, nullptr, 0);
  }
  close(pipe_);
}

bool WorkerProcess::read(std::string& text, double seconds) {
  pollfd request{.fd = static_cast<int>(pipe_), .events = POLLIN};
  if (poll(&request, 1, static_cast<int>(seconds * 1000)) <= 0) return true;
  char bytes[4096];
  const ssize_t count = ::read(pipe_, bytes, sizeof bytes);
  if (count > 0) text.append(bytes, count);
  return count != 0;
}

void WorkerProcess::interrupt() { ::kill(process_, SIGINT); }
void WorkerProcess::kill() { ::kill(process_, SIGKILL); }

ProcessEnd WorkerProcess::wait() {
  int status = 0;
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) continue;
  process_ = 0;
  if (WIFEXITED(status)) return {WEXITSTATUS(status)};
  const int number = WTERMSIG(status);
  const bool by_user = number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGPIPE;
  return {128 + number, by_user ? "" : strsignal(number)};
}

void WorkerProcess::report(std::string_view text) {
  // With the supervisor gone, this raises SIGPIPE.
  if (const auto pipe = pipe_to_supervisor()) std::ignore = write(*pipe, text.data(), text.size());
}

void WorkerProcess::on_interrupt(void (*action)()) {
  std::thread([action, awaited = ctrl_c_only()] {
    for (int number = 0; sigwait(&awaited, &number) == 0;) action();
  }).detach();
}

#endif

}  // namespace archtune
