#pragma once

#include <functional>
#include <string_view>

namespace archtune {

/// How long work talks to its caller, since the library prints nothing.
struct Observer {
  std::function<void(std::string_view activity, double fraction)> progress = [](std::string_view, double) {};
  std::function<void(std::string_view message)> warn = [](std::string_view) {};
  /// Polled between steps. Once true, the work returns what it has so far.
  std::function<bool()> cancelled = [] { return false; };
};

}  // namespace archtune
