#include "tuner/tune_kernel.h"

#include <algorithm>

#include "support/error.h"
#include "support/hash.h"
#include "support/numbers.h"
#include "tuner/kernel/subject.h"

namespace archtune {
namespace {

std::string source_fingerprint(const KernelDescription& kernel) {
  std::string text = kernel.source;
  for (const auto& [name, body] : kernel.includes) text += fmt::format("\n{}\n{}", name, body);
  return fingerprint(text);
}

/// Of all that a trial's outcome rests on. Lists of values and constraints are left out, so that a wider
/// space keeps its trials.
std::string launch_fingerprint(const KernelDescription& kernel, const Setting& reference) {
  std::string text = fmt::format("{} {}", kernel.tolerance, KernelChoice{"", reference}.text());
  const auto add = [&](const std::vector<Expression>& expressions) {
    for (const Expression& expression : expressions) text += expression + ";";
    text += "\n";
  };
  add(kernel.group);
  add(kernel.grid);
  for (const KernelParameter& parameter : kernel.parameters) {
    if (parameter.constant_id) text += fmt::format("{}@{};", parameter.name, *parameter.constant_id);
  }
  for (const PushConstant& constant : kernel.push_constants)
    text += fmt::format("{} {};", constant.value, constant.is_float);
  for (const KernelBinding& binding : kernel.bindings) {
    add(binding.shape);
    text += fmt::format("{} {} {} {} {}", binding.storage, static_cast<int>(binding.access),
                        static_cast<int>(binding.element), binding.channels, binding.zeros);
    for (const auto* tensor : {&binding.contents, &binding.expected}) {
      text +=
          *tensor
              ? fingerprint({reinterpret_cast<const char*>((*tensor)->bytes.data()), (*tensor)->bytes.size()})
              : "-";
    }
  }
  return fingerprint(text);
}

}  // namespace

std::string signature_of(const KernelDescription& kernel) {
  std::string signature = kernel.name;
  char separator = ':';
  for (const auto& [name, size] : kernel.sizes)
    signature += fmt::format("{}{}={}", std::exchange(separator, ','), name, size);
  return signature;
}

Tuning tune_kernel(const Device& device, const KernelDescription& kernel, const Budget& budget,
                   const Observer& observer) {
  const Stopwatch stopwatch;
  KernelLaunches launches(kernel, device.capabilities());
  const ChoiceSpace space = launches.space();
  Tuning tuning{.name = signature_of(kernel),
                .entry = {.space_size = static_cast<int64_t>(space.size()),
                          .device = device.info().key(),
                          .shaders = source_fingerprint(kernel),
                          .content = launch_fingerprint(kernel, launches.reference_setting())}};
  const ContestRules rules{.name = tuning.name,
                           .default_choice = {kernel.name, launches.default_setting()},
                           .start = {budget.strategy, budget.seed},
                           .trials = budget.trials.value_or(Budget::kTrialsWithoutModel),
                           .seconds = budget.seconds,
                           .compile_while_timing = device.info().type != "cpu"};
  ContestResult result;
  if (rules.trials > 0) {
    KernelSubject subject(device, kernel, launches, observer);
    TrialLog log(trials_dir(device), tuning.name, tuning.entry.shaders + tuning.entry.content);
    result = run_contest(subject, space, log, rules, observer);
  }
  if (!result.verdict && !result.trials.empty()) {
    throw InputError("{}: none of the {} settings tried passed. Fix the first, {}: {}", kernel.origin(),
                     result.trials.size(), KernelChoice{"", result.trials[0].choice.parameters}.text(),
                     result.trials[0].reason);
  }
  if (!result.verdict && !space.find(rules.default_choice)) {
    throw InputError(R"({}: with no trial the default is chosen, but {}. Name a valid one under "default".)",
                     kernel.origin(), launches.objection(launches.default_setting()));
  }
  const Verdict verdict = result.verdict.value_or(Verdict{rules.default_choice});
  tuning.entry.choice.nodes[tuning.name].ranges = {
      {.kernel = verdict.winner, .time = verdict.time, .default_time = verdict.default_time}};
  tuning.entry.time = verdict.time;
  tuning.entry.default_time = verdict.default_time;
  tuning.entry.trials = std::ssize(result.trials);
  tuning.entry.search_seconds = stopwatch.seconds();
  ShaderSpec shader = launches.launch(verdict.winner.parameters).shader;
  for (size_t axis = 0; axis < kGroupMacros.size(); ++axis)
    shader.defines[kGroupMacros[axis]] = std::to_string(shader.group[axis]);
  tuning.kernels = {
      {tuning.name, verdict, tuning.entry.space_size, std::move(result.trials), {}, shader.defines}};
  return tuning;
}

KernelRun run_kernel(const Device& device, const KernelDescription& kernel, const Plan& plan,
                     const Observer& observer) {
  KernelLaunches launches(kernel, device.capabilities());
  const std::string name = signature_of(kernel);
  const auto entry = plan.workloads.find(name);
  KernelChoice choice{kernel.name, launches.default_setting()};
  KernelRun run{.result = {.origin = "default"}};
  if (entry != plan.workloads.end() &&
      entry->second.has_fingerprints_of(
          {.device = device.info().key(),
           .shaders = source_fingerprint(kernel),
           .content = launch_fingerprint(kernel, launches.reference_setting())})) {
    const auto node = entry->second.choice.nodes.find(name);
    if (node != entry->second.choice.nodes.end() && !node->second.ranges.empty() &&
        launches.space().find(node->second.ranges[0].kernel)) {
      choice = node->second.ranges[0].kernel;
      run.result.origin = "plan";
    }
  }
  if (const std::string objection = launches.objection(choice.parameters); !objection.empty()) {
    throw InputError("{}: the default setting cannot run: {}. Tune it, and pass the plan.", kernel.origin(),
                     objection);
  }
  KernelSubject subject(device, kernel, launches, observer);
  subject.set_up();
  const std::unique_ptr<Contender> contender = subject.compile(choice);
  run.fault = contender->find_fault(1);
  const Timing timing = subject.time(std::array{contender.get()}, {.clock = Clock::host}).front();
  run.result.time = {.value = timing.seconds, .unit = "s", .interval = timing.interval};
  run.result.clock = "host";
  run.result.cache = subject.rotates() ? "rotated" : "warm";
  run.has_reference = choice.parameters != launches.reference_setting() ||
                      std::ranges::all_of(kernel.bindings, [](const KernelBinding& binding) {
                        return binding.access == KernelAccess::read || binding.expected;
                      });
  run.result.choice.nodes[name].ranges = {{.kernel = choice}};
  return run;
}

}  // namespace archtune
