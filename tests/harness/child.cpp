#include "tests/harness/child.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "support/error.h"
#include "support/files.h"
#include "support/numbers.h"

namespace archtune::testing {

std::ostream& operator<<(std::ostream& stream, const ChildResult& result) {
  return stream << "exit code " << result.exit_code << "\nstdout:\n"
                << result.out << "\nstderr:\n"
                << result.err;
}

Child::Child(const std::vector<std::string>& command, const Variables& variables) {
  Variables all = variables;
  all.merge(driver_variables());
  all.emplace("ARCHTUNE_CACHE_DIR", folder_ / "cache");
  const ScopedVariables scope(all);

  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, folder_.write("out", "").c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, folder_.write("err", "").c_str(), O_WRONLY, 0);
  // A background job inherits an ignored SIGINT, which would hide Ctrl-C from the child.
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &interrupt);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
  const int error = posix_spawnp(&id_, arguments[0], &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw Error("{}: cannot start it: {}. Build it first.", command[0], std::strerror(error));
}

Child::~Child() {
  if (id_ == 0) return;
  signal(SIGKILL);
  waitpid(id_, nullptr, 0);
}

std::string Child::err() const { return read_file(folder_ / "err", kGiB); }

void Child::signal(int number) const {
  if (id_ != 0) kill(-id_, number);
}

ChildResult Child::wait() {
  int status = 0;
  waitpid(std::exchange(id_, 0), &status, 0);
  ChildResult result{.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                     .out = read_file(folder_ / "out", kGiB),
                     .err = err()};
  // With no messenger of the app's, the layer writes to stdout.
  const std::string both = result.out + result.err;
  for (const char* mark : {"Validation Error", "Validation Warning", "Sanitizer", "runtime error:"}) {
    if (both.find(mark) != std::string::npos)
      ADD_FAILURE() << "the child reported: " << mark << "\n" << result;
  }
  return result;
}

std::string built_program(const std::string& name) { return ARCHTUNE_BINARY_DIR "/" + name; }

std::vector<std::string> archtune_command(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), built_program("archtune"));
  if (*ARCHTUNE_EMULATOR != '\0') arguments.insert(arguments.begin(), ARCHTUNE_EMULATOR);
  return arguments;
}

ChildResult run_archtune(std::vector<std::string> arguments, const Variables& variables) {
  return Child(archtune_command(std::move(arguments)), variables).wait();
}

}  // namespace archtune::testing
