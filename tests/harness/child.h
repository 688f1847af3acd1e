// Runs programs as a user would. Name CLI in archtune_test() so that the binary is built first.
#pragma once

#include <sys/types.h>

#include <ostream>
#include <string>
#include <vector>

#include "tests/harness/environment.h"
#include "tests/harness/scratch.h"

namespace archtune::testing {

struct ChildResult {
  /// 128 plus the signal's number if one ended it.
  int exit_code = 0;
  std::string out;
  std::string err;
};
std::ostream& operator<<(std::ostream& stream, const ChildResult& result);

/// A program started on the driver under test. Its ARCHTUNE_CACHE_DIR is empty unless `variables` sets one.
class Child {
 public:
  /// `command[0]` is a path, or a name on PATH.
  explicit Child(const std::vector<std::string>& command, const Variables& variables = {});
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// What it has written to stderr so far.
  std::string err() const;
  /// Reaches its own children too, as Ctrl-C does.
  void signal(int number) const;
  /// A message from the validation layer fails the running test.
  ChildResult wait();

 private:
  ScratchDir folder_;
  pid_t id_ = 0;
};

/// A program of this build, such as "archtune".
std::string built_program(const std::string& name);
/// The built archtune with these arguments, under the emulator in a cross-build.
std::vector<std::string> archtune_command(std::vector<std::string> arguments);

ChildResult run_archtune(std::vector<std::string> arguments, const Variables& variables = {});

}  // namespace archtune::testing
