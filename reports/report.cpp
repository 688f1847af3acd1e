#include "reports/report.h"

#include <algorithm>

#include "formats/json_file.h"
#include "reports/metrics.h"
#include "reports/records.h"
#include "reports/sections.h"
#include "support/error.h"

namespace archtune::reports {
namespace {

/// Profiles are set beside profiles, and times beside times.
struct Sorts {
  InputList profiles, timed;
  const Input* chosen = nullptr;

  const Input& baseline_for(const Input& input) const {
    const bool profile = input.kind == Kind::profile;
    return chosen != nullptr && (chosen->kind == Kind::profile) == profile ? *chosen
                                                                           : *(profile ? profiles : timed)[0];
  }
};

const Input* chosen_baseline(const std::vector<Input>& inputs, const std::string& wanted) {
  if (wanted.empty()) return nullptr;
  InputList partly;
  for (const Input& input : inputs) {
    std::error_code no_such_file;
    if (input.label == wanted || input.path.stem() == wanted || input.path.filename() == wanted ||
        std::filesystem::equivalent(input.path, wanted, no_such_file)) {
      return &input;
    }
    const auto same_letter = [](unsigned char one, unsigned char other) {
      return std::tolower(one) == std::tolower(other);
    };
    if (!std::ranges::search(input.label, wanted, same_letter).empty()) partly.push_back(&input);
  }
  if (partly.size() == 1) return partly[0];
  throw InputError("--baseline {}: it matches {} of the inputs. Name one of them by its file, such as {}.",
                   wanted, partly.size(), (partly.empty() ? inputs[0] : *partly[0]).path.string());
}

Profile roofs_for(const Input& input, const InputList& profiles, const ReportOptions& options) {
  const auto given = std::ranges::find_if(
      profiles, [&](const Input* profile) { return same_hardware(profile->device, input.device); });
  if (given != profiles.end()) return static_cast<const Profile&>(**given);
  return options.stored_profile ? options.stored_profile(input.device).value_or(Profile{}) : Profile{};
}

Page report_page(const std::vector<Input>& inputs, const Sorts& sorts, const ReportOptions& options) {
  const DeviceInfo& device = inputs[0].device;
  const auto all_share = [&](const auto& field) {
    return std::ranges::all_of(inputs,
                               [&](const Input& input) { return input.device.*field == device.*field; });
  };
  const bool one_name = all_share(&DeviceInfo::name);
  Page page{
      .title = one_name ? device.name
                        : fmt::format("{} side by side",
                                      counted(inputs.size(), sorts.timed.empty() ? "profile" : "file")),
      .subtitle = joined({one_name && inputs.size() > 1 ? counted(inputs.size(), "file") : "",
                          one_name && all_share(&DeviceInfo::driver) && all_share(&DeviceInfo::restrictions)
                              ? device_details(device)
                              : ""},
                         "; ")};
  if (sorts.timed.size() > 1) set_side_by_side(page, sorts.timed, sorts.baseline_for(*sorts.timed[0]));
  for (const Input* input : sorts.timed.size() <= kMostSideBySide ? sorts.timed : InputList{}) {
    explain_workloads(page, *input, roofs_for(*input, sorts.profiles, options),
                      one_name && sorts.timed.size() == 1);
  }
  if (sorts.profiles.size() == 1 && one_name) {
    explain_profile(page, *sorts.profiles[0]);
  } else if (!sorts.profiles.empty()) {
    set_side_by_side(page, sorts.profiles, sorts.baseline_for(*sorts.profiles[0]));
  }
  return page;
}

std::string report_records(const std::vector<Input>& inputs, const Sorts& sorts, bool json) {
  using Number = std::optional<double>;
  const auto known = [](double amount) { return amount > 0 ? Number(amount) : std::nullopt; };
  RecordWriter writer(
      json, {"label", "device", "driver", "kind", "metric", "status", "value", "unit", "low", "high",
             "source", "ratio", "reason", "gain", "error", "node", "choice", "operations", "bytes"});
  size_t rows = 0;
  for (const Input& input : inputs) rows += input.metrics.size();
  writer.expect_rows(rows);
  for (const Input& input : inputs) {
    const Input& baseline = sorts.baseline_for(input);
    // Workloads and metrics are in the same order.
    auto workload = input.workloads.begin();
    const WorkloadRow no_workload;
    for (const auto& [name, metric] : input.metrics) {
      const WorkloadRow& row = workload == input.workloads.end() ? no_workload : *workload++;
      const bool ok = metric.status == Status::ok;
      const std::string_view status = row.predicted ? "predicted" : name_of(metric.status);
      writer.add(
          {input.label, input.device.name, input.device.driver, name_of(input.kind), name, status,
           ok ? Number(metric.value) : known(row.time), row.predicted ? "s" : std::string_view(metric.unit),
           metric.interval ? Number(metric.interval->low) : Number(),
           metric.interval ? Number(metric.interval->high) : Number(), ok ? name_of(metric.source) : "",
           ratio_to(&metric, find_metric(baseline, name)), metric.reason, known(row.gain),
           row.error ? Number(std::min(*row.error, std::numeric_limits<double>::max())) : Number()});
      for (const NodeRow& node : row.nodes) {
        writer.add({input.label,
                    input.device.name,
                    input.device.driver,
                    "node",
                    name,
                    status,
                    known(node.time),
                    "s",
                    {},
                    {},
                    {},
                    {},
                    {},
                    known(node.gain),
                    {},
                    node.name,
                    node.choice,
                    known(node.operations),
                    known(node.bytes)});
      }
    }
  }
  if (!json) return std::move(writer).finish();
  return json_document("archtune-report",
                       {{"advice", json_list(sorts.profiles.size() == 1 ? advice(*sorts.profiles[0])
                                                                        : std::vector<std::string>{})}},
                       "figures", std::move(writer).finish());
}

}  // namespace

std::string render(const Page& page, Format format) {
  return format == Format::html ? page_html(page)
         : format == Format::md ? page_markdown(page)
                                : page_text(page);
}

std::string make_report(const std::vector<Input>& inputs, const ReportOptions& options) {
  if (inputs.empty()) throw InputError("A report needs a file. Pass a profile, results or a plan.");
  if (options.format == Format::junit)
    throw InputError("A report has no verdicts for JUnit to show. Use `compare`.");
  Sorts sorts{.chosen = chosen_baseline(inputs, options.baseline)};
  for (const Input& input : inputs)
    (input.kind == Kind::profile ? sorts.profiles : sorts.timed).push_back(&input);
  if (options.format == Format::csv || options.format == Format::json)
    return report_records(inputs, sorts, options.format == Format::json);
  return render(report_page(inputs, sorts, options), options.format);
}

}  // namespace archtune::reports
