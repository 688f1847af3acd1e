#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "reports/inputs.h"

namespace archtune::reports {

enum class Format { text, md, html, csv, json, junit };

struct ReportOptions {
  Format format = Format::text;
  /// A file, or part of a label. The first input by default.
  std::string baseline;
  /// Asked for the roofs of a plan or of results whose device has no profile among the inputs.
  std::function<std::optional<Profile>(const DeviceInfo&)> stored_profile;
};

/// Explains one input, or sets several side by side. Throws InputError.
std::string make_report(const std::vector<Input>& inputs, const ReportOptions& options = {});

struct Page;
/// For text, Markdown and HTML.
std::string render(const Page& page, Format format);

}  // namespace archtune::reports
