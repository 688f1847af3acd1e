#pragma once

#include <map>
#include <memory>
#include <string>

namespace mu {
class Parser;
}

namespace archtune {

/// Named values, and expressions over them that are parsed once and evaluated many times.
class Expressions {
 public:
  /// `owner` is for messages.
  explicit Expressions(std::string owner);
  ~Expressions();

  /// Declares the name if it is new; the reference stays valid. Throws InputError for a name that GLSL
  /// could not take as a macro.
  double& operator[](const std::string& name);

  /// Throws InputError, quoting the expression.
  double evaluate(const std::string& expression);
  /// Also throws unless the result is whole: a division that is meant to round must say which way.
  int64_t whole(const std::string& expression);

 private:
  std::string owner_;
  std::map<std::string, double> values_;
  std::map<std::string, std::unique_ptr<mu::Parser>> parsed_;
};

}  // namespace archtune
