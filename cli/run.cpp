#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/workload_flags.h"
#include "formats/npy.h"
#include "support/error.h"
#include "support/numbers.h"
#include "tuner/tune_kernel.h"
#include "tuner/tuner.h"
#include "workloads/benchmark.h"
#include "workloads/reference.h"

namespace archtune::cli {
namespace {

struct RunFlags {
  DeviceFlags device;
  WorkloadFlags work;
  std::vector<std::string> inputs;
  std::string plan, output, output_dir;
  bool check = false, once = false, host = false;
};

std::map<std::string, HostTensor> load_inputs(const std::vector<std::string>& arguments) {
  std::map<std::string, HostTensor> inputs;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.find('=');
    if (equals == std::string::npos)
      throw InputError("--input {}: it names no tensor. Write NAME=FILE.npy.", argument);
    if (!inputs.emplace(argument.substr(0, equals), load_npy(argument.substr(equals + 1))).second) {
      throw InputError("--input {}: that tensor is given twice. Keep one.", argument);
    }
  }
  return inputs;
}

/// A model's output can be named anything, and must not lead out of the folder or onto another output.
std::string output_file_name(const std::string& output) {
  std::string name;
  for (const char letter : output) {
    const bool safe = std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
                      std::string_view("._-").find(letter) != std::string_view::npos;
    name += safe ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return name + ".npy";
}

std::string node_lines(const ComputeGraph& graph, const WorkloadResult& result) {
  std::string text;
  for (size_t index = 0; index < result.nodes.size(); ++index) {
    const NodeResult& node = result.nodes[index];
    const NodeChoice& choice = result.choice.nodes.at(node.signature);
    const int64_t count = graph.program().nodes[index].output.count().at(graph.sizes());
    const auto range = std::find_if(choice.ranges.begin(), choice.ranges.end() - 1,
                                    [&](const auto& r) { return count <= r.up_to; });
    text += fmt::format("  {:>9} {:>11} {:>10}  {}  {} in {}\n", format_quantity(node.time, "s"),
                        format_quantity(node.operations / node.time, "op/s"),
                        format_quantity(node.bytes / node.time, "B/s"), node.name, range->kernel.text(),
                        name_of(choice.storage));
  }
  return text;
}

std::string total_line(const WorkloadResult& result) {
  const std::string source = result.origin == "plan"        ? "from the plan"
                             : result.origin == "predicted" ? "predicted from the profile"
                                                            : "at their defaults";
  const Metric& time = result.time;
  if (!time.interval) return fmt::format("  ran once, with kernels {}\n", source);
  return fmt::format("  {:>9} in all ({} to {}), with kernels {}\n", format_quantity(time.value, "s"),
                     format_quantity(time.interval->low, "s"), format_quantity(time.interval->high, "s"),
                     source);
}

/// "m=1:512" becomes "m=7".
std::string name_at_current_sizes(std::string name, const ComputeGraph& graph) {
  for (size_t id = 0; id < graph.sizes().size(); ++id) {
    const auto& [key, range] = graph.program().symints[id];
    for (const char before : {':', ','}) {
      const std::string open = fmt::format("{}{}={}:{},", before, key, range.min, range.max);
      if (const size_t at = name.find(open); at != std::string::npos)
        name.replace(at, open.size(), fmt::format("{}{}={},", before, key, graph.sizes()[id]));
    }
  }
  return name;
}

/// In place of its time, so that a kernel that is fast and wrong passes no gate.
Metric wrong_output(const std::string& fault) {
  return Metric::missing(Status::failed, "its output is wrong: " + fault);
}

class Runner {
 public:
  Runner(const RunFlags& flags, std::optional<Plan> plan, const Observer& observer)
      : flags_(flags),
        plan_(std::move(plan)),
        device_(flags.device.open()),
        profile_(flags.work.find_profile(device_)),
        results_{.device = device_.info()},
        observer_(observer) {}

  /// False if its check fails.
  bool run(const Workload& workload) {
    auto [graph, inputs] = workload.build(device_);
    const auto files = output_files(graph);
    const std::string origin = prepare(graph, workload);
    for (const auto& [name, data] : inputs) graph.set_input(name, data);
    graph.execute();
    for (const auto& [output, file] : files) save_npy(file, graph.output(output));
    WorkloadResult result = flags_.once ? WorkloadResult{} : benchmark_graph(graph);
    if (flags_.host) {
      result.time = time_host_to_host(graph, inputs);
      result.cache = "warm";
    }
    // Times that mean different things must not be compared with each other.
    const std::string name =
        name_at_current_sizes(workload.name, graph) + (flags_.host ? ",host_to_host" : "");
    result.label = workload.label;
    result.origin = origin;
    std::string text = name + "\n" + node_lines(graph, result);
    text += total_line(result);
    bool passed = true;
    if (flags_.check) {
      const double limit = tolerance(graph.program());
      // A sample of one op is as telling as all of it; a model is worth seconds to check from end to end.
      result.error = check_graph(graph, inputs, graph.program().nodes.size() == 1 ? 0.1 : 2);
      passed = *result.error < limit;
      text += fmt::format("  check {}: error {:.2g} against float64, limit {:.0e}\n",
                          passed ? "passed" : "FAILED", *result.error, limit);
      if (!passed) result.time = wrong_output(fmt::format("error {:.2g}", *result.error));
    }
    publish(name, std::move(result), text);
    return passed;
  }

  bool run(const KernelFile& file) {
    auto [result, fault, has_reference] = run_kernel(device_, file.kernel, plan_.value_or(Plan{}), observer_);
    const std::string name = signature_of(file.kernel);
    if (plan_ && result.origin != "plan") warn_of_unused_plan(name);
    result.label = file.label;
    std::string text = fmt::format("{}\n  {}\n{}", name, result.choice.nodes.at(name).ranges[0].kernel.text(),
                                   total_line(result));
    if (flags_.check || !fault.empty())
      text += !fault.empty()  ? fmt::format("  check FAILED: {}\n", fault)
              : has_reference ? "  check passed\n"
                              : "  values not checked: this setting is the reference. It is repeatable and "
                                "keeps within its outputs.\n";
    if (!fault.empty()) result.time = wrong_output(fault);
    publish(name, std::move(result), text);
    return fault.empty();
  }

  const Results& results() const { return results_; }

 private:
  /// For each output, where `--output-dir` puts it.
  std::map<std::string, std::string> output_files(const ComputeGraph& graph) const {
    if (flags_.output_dir.empty()) return {};
    std::vector<std::string> inputs;
    inputs.reserve(flags_.inputs.size());
    for (const std::string& argument : flags_.inputs)
      inputs.push_back(argument.substr(argument.find('=') + 1));
    std::map<std::string, std::string> files;
    for (const NamedTensor& output : graph.program().outputs) {
      files[output.name] =
          (std::filesystem::path(flags_.output_dir) / output_file_name(output.name)).string();
      check_writable(files[output.name], inputs);
    }
    return files;
  }

  void publish(const std::string& name, WorkloadResult result, const std::string& text) {
    flags_.output == "-" ? print_note(text.substr(0, text.size() - 1)) : print_result(text);
    results_.metrics[name] = std::move(result);
  }

  void warn_of_unused_plan(const std::string& name) const {
    print_note(fmt::format(
        "warning: {} has {} for {}, so it is not used. Run `archtune tune` to renew it.", flags_.plan,
        plan_->workloads.contains(name) ? "a stale entry (another device, driver, build or model)"
                                        : "no entry",
        name));
  }

  std::string prepare(ComputeGraph& graph, const Workload& workload) const {
    const PrepareOptions options{.storage = flags_.work.forced_storage(), .memory = {.rotate = !flags_.once}};
    if (plan_) {
      const auto entry = plan_->workloads.find(graph.name());
      if (entry != plan_->workloads.end() && is_current(entry->second, graph) &&
          graph.prepare(*plan_, options).default_nodes == 0) {
        return "plan";
      }
      warn_of_unused_plan(workload.name);
    }
    graph.prepare(profile_ ? Tuner(device_, *profile_, {.storage = options.storage}).predict(graph) : Plan{},
                  options);
    return profile_ ? "predicted" : "default";
  }

  const RunFlags& flags_;
  std::optional<Plan> plan_;
  Device device_;
  std::optional<Profile> profile_;
  Results results_;
  const Observer& observer_;
};

ExitCode run_workloads(const RunFlags& flags) {
  WorkloadOptions options = flags.work.options();
  options.inputs = load_inputs(flags.inputs);
  std::optional<Plan> plan;
  if (!flags.plan.empty()) {
    plan = load_plan(flags.plan);
    for (const auto& [name, entry] : plan->workloads) options.planned.push_back(name);
  }
  const std::vector<AnyWorkload> workloads = flags.work.parse(options);
  const bool has_kernel =
      std::ranges::any_of(workloads, [](const auto& any) { return std::holds_alternative<KernelFile>(any); });
  if (has_kernel && (!flags.inputs.empty() || !flags.output_dir.empty() || flags.host || flags.once)) {
    throw InputError(
        "A kernel description names its own data. Leave out --input, --output-dir, --host and --once.");
  }
  if (!flags.output_dir.empty()) {
    if (workloads.size() > 1)
      throw InputError(
          "--output-dir takes one workload, or outputs would overwrite each other. Run each apart.");
    if (std::filesystem::is_regular_file(flags.output_dir))
      throw InputError("--output-dir {}: it is a file. Name a folder.", flags.output_dir);
  }
  check_replaceable(flags.output, "the results", "archtune-results");

  const Observer observer = terminal_observer();
  Runner runner(flags, std::move(plan), observer);
  bool passed = true;
  size_t index = 0;
  for (; index < workloads.size() && !observer.cancelled(); ++index) {
    std::visit(
        [&](const auto& workload) {
          observer.progress(workload.label, static_cast<double>(index) / workloads.size());
          passed = runner.run(workload) && passed;
        },
        workloads[index]);
    // After each, so that a later failure loses nothing.
    if (!flags.output.empty() && flags.output != "-")
      write_output(flags.output, to_json_text(runner.results()));
  }
  if (flags.output == "-") write_output(flags.output, to_json_text(runner.results()));
  if (index == workloads.size()) return passed ? kDone : kCheckFailed;
  print_note(fmt::format("Interrupted after {} of {} workloads.", index, workloads.size()));
  return kInterrupted;
}

}  // namespace

Action run_command(CLI::App& command) {
  const auto flags = std::make_shared<RunFlags>();
  flags->work.add_to(command)->required();
  flags->device.add_to(command);
  command.add_option("--plan", flags->plan,
                     "Use this plan from `tune`; else the profile decides, else fixed defaults");
  command.add_flag("--check", flags->check, "Compare with a float64 CPU reference, and exit 1 on a mismatch");
  command.add_option("--input", flags->inputs, "NAME=FILE.npy; inputs that are not given are random")
      ->allow_extra_args(false);
  command.add_option("--output-dir", flags->output_dir, "Write each output to DIR/NAME.npy");
  CLI::Option* output =
      command.add_option("-o,--output", flags->output, "Write the results as JSON; - is stdout");
  CLI::Option* host = command.add_flag("--host", flags->host,
                                       "Time from inputs on the host to outputs there, transfers included");
  command.add_flag("--once", flags->once, "Execute once and time nothing")->excludes(output, host);
  return [flags] { return run_workloads(*flags); };
}

}  // namespace archtune::cli
