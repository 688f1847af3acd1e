// What `report` and `compare` share.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/session.h"
#include "reports/report.h"
#include "support/error.h"

namespace archtune::cli {

/// `--format` and `-o`.
struct ReportFlags {
  /// What the command's JSON output calls itself.
  std::string json_format;
  std::string format;
  std::string output = "-";

  void add_to(CLI::App& command, const std::vector<std::string>& formats) {
    command.add_option("--format", format, "By default what the ending of -o says, else text")
        ->check(CLI::IsMember(formats));
    command.add_option("-o,--output", output, "Write to this file, not to stdout");
  }

  reports::Format chosen() const {
    using enum reports::Format;
    const std::map<std::string, reports::Format> formats{{"md", md},     {"html", html},   {"csv", csv},
                                                         {"json", json}, {"junit", junit}, {"xml", junit}};
    const auto found = formats.find(format.empty() ? output.substr(output.rfind('.') + 1) : format);
    return found == formats.end() ? text : found->second;
  }

  /// Also refuses an `-o` that would overwrite an input, or JSON of another kind.
  std::vector<reports::Input> load(const std::vector<std::string>& paths) const {
    auto inputs = reports::load_inputs({paths.begin(), paths.end()}, {.warn = [](std::string_view message) {
                                         print_note(fmt::format("warning: {}", message));
                                       }});
    std::vector<std::string> files;
    files.reserve(inputs.size());
    for (const reports::Input& input : inputs) files.emplace_back(input.path);
    if (output.ends_with(".json")) {
      check_replaceable(output, "the report", json_format, files);
    } else {
      check_writable(output, files);
    }
    return inputs;
  }
};

}  // namespace archtune::cli
