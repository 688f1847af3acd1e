#include "gpuinfo/gpuinfo.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "gpuinfo/profile_store.h"
#include "gpuinfo/query.h"
#include "probe/cross_checks.h"
#include "probe/experiment.h"
#include "support/platform.h"

namespace archtune {
namespace {

/// One call of GPUInfo::probe.
class ProbeRun {
 public:
  ProbeRun(const Device& device, const ProbeOptions& options)
      : device_(device),
        options_(options),
        findings_{.device = device.info()},
        known_(load_stored_profile(device).value_or(Profile{})) {
    // A name's own settings stand over those of a part of it.
    for (const auto& [name, settings] : options.config) {
      for (const Probe* probe : probes_named(name)) {
        if (name == probe->name || !settings_.contains(probe)) settings_[probe] = settings;
      }
    }
    const std::set<const Probe*> skip = named(options.skip);
    const std::set<const Probe*> only = with_prerequisites(named(options.only));
    for (const Probe& probe : all_probes()) {
      const bool wanted = only.empty() ? probe.quick || !options.quick : only.contains(&probe);
      if (options.failed.contains(probe.name)) {
        settle(probe, Status::failed, options.failed.at(probe.name));
      } else if (wanted && !skip.contains(&probe) && settings_[&probe].enabled) {
        chosen_.push_back(&probe);
        weight_left_ += probe.weight;
      } else {
        settle(probe, Status::skipped, "its probe was not among those chosen");
      }
    }
  }

  Profile run() {
    ask_drivers();
    for (const Probe* probe : chosen_) run_and_record(*probe);
    store(Durability::durable);
    if (!out_of_time_.empty() && !options_.observer.cancelled()) {
      options_.observer.warn(fmt::format(
          "the budget of {} s cut these probes short: {}. Raise --budget, or run them with --only.",
          options_.budget_seconds, fmt::join(out_of_time_, ", ")));
    }
    if (const double slowdown = findings_.value("drift.slowdown").value_or(1); slowdown > kWorryingDrift) {
      options_.observer.warn(
          fmt::format("the device was {:.2f} times slower at the end than at the start. Let it cool, close "
                      "other programs and probe again.",
                      slowdown));
    }
    return known_;
  }

 private:
  static std::set<const Probe*> named(const std::vector<std::string>& names) {
    std::set<const Probe*> probes;
    for (const std::string& name : names)
      std::ranges::copy(probes_named(name), std::inserter(probes, probes.end()));
    return probes;
  }

  std::set<const Probe*> with_prerequisites(std::set<const Probe*> probes) const {
    for (const Probe& probe : all_probes() | std::views::reverse) {
      if (!probes.contains(&probe) || probe.needs.empty()) continue;
      const Probe* needed = probes_named(probe.needs).front();
      if (!known_.value(needed->metrics.front())) probes.insert(needed);
    }
    // A probe that finds the cache levels anew voids what later ones said of them, so those run too.
    for (const Probe& probe : all_probes()) {
      const Probe* needed = probe.needs.empty() ? nullptr : probes_named(probe.needs).front();
      if (probes.contains(needed) && std::ranges::count(needed->metrics, probe.metrics.front()) > 0)
        probes.insert(&probe);
    }
    return probes;
  }

  void ask_drivers() {
    options_.observer.progress("asking OpenCL", 0);
    const DeviceDescription& vulkan = device_.description();
    std::vector<OpenClDevice> candidates;
    if (!options_.failed.contains(kOpenClStep)) {
      options_.on_start(kOpenClStep);
      candidates = list_opencl_devices();
    }
    OpenClMatch match = match_device(vulkan, std::span(&vulkan, 1), candidates);
    // Listing the other Vulkan devices is slow, and they can only take a match away.
    if (match.device != nullptr && (match.guessed || candidates.size() > 1))
      match = match_device(vulkan, list_devices(), candidates);
    if (match.guessed) {
      options_.observer.warn(fmt::format(
          "taking OpenCL's '{}' to be this device is a guess, since it is the only one that fits. "
          "If it is wrong, give --sm-count.",
          match.device->name));
    }
    findings_.metrics.merge(stated_metrics(vulkan, match, options_.sm_count));
    // The user need not repeat a count that nothing else gives.
    Metric& count = findings_.metrics.at("query.sm_count");
    if (count.status != Status::ok && known_.value("query.sm_count"))
      count = known_.metrics.at("query.sm_count");
    if (count.status != Status::ok)
      options_.observer.warn("the SM count is unknown: " + count.reason + ". Going on without it.");
    store();
  }

  /// Gives a status to each of the probe's metrics that has none yet.
  void settle(const Probe& probe, Status status, const std::string& reason) {
    for (const std::string& name : probe.metrics) {
      if (name.find('#') == std::string::npos)
        findings_.metrics.try_emplace(name, Metric::missing(status, reason));
    }
    if (status != Status::skipped) finished_.push_back(&probe);
  }

  bool would_lose_a_figure(const Probe& probe) const {
    return std::ranges::any_of(probe.metrics, [&](std::string name) {
      std::ranges::replace(name, '#', '1');
      return known_.value(name) && !findings_.value(name);
    });
  }

  void run_and_record(const Probe& probe) {
    const auto fail = [&](const Error& error) {
      settle(probe, Status::failed, error.what());
      options_.observer.warn(fmt::format("the {} probe failed: {}", probe.name, error.what()));
    };
    const Profile before = findings_;
    const auto end = [&](Status status, const std::string& reason) {
      const bool cut_short = out_of_time_.contains(probe.name) || options_.observer.cancelled();
      const bool keeps_stored = cut_short && would_lose_a_figure(probe);
      if (keeps_stored) findings_ = before;
      settle(probe, keeps_stored ? Status::skipped : status, reason);
      return !keeps_stored;
    };
    try {
      run_in_its_time(probe);
      if (end(Status::skipped, "only a full probe measures it")) finished_.push_back(&probe);
    } catch (const ProbeEnded& ended) {
      if (ended.status == Status::failed) {
        fail(ended);
      } else {
        end(ended.status, ended.what());
      }
    } catch (const DeviceLost& lost) {
      fail(lost);
      store();
      throw;
    } catch (const Error& error) {
      fail(error);
    }
    store();
  }

  void run_in_its_time(const Probe& probe) {
    // Most probes need far less than their share, so one may take half as much again of what is left, and
    // then as long again to wind up.
    // A twentieth of the budget is kept for steps that cannot be cut short.
    const double start = watch_.seconds(), left = 0.95 * options_.budget_seconds - start;
    const double share = probe.weight / std::exchange(weight_left_, weight_left_ - probe.weight);
    const double late = start + left * std::min(1.5 * share, 0.5),
                 deadline = start + left * std::min(3 * share, 0.75);
    const auto past = [&](double moment) {
      if (watch_.seconds() < moment) return false;
      out_of_time_.insert(probe.name);
      return true;
    };
    const auto checkpoint = [&] {
      if (options_.observer.cancelled()) throw ProbeEnded(Status::skipped, "the run was interrupted");
      if (past(deadline)) throw ProbeEnded(Status::skipped, "the time budget ran out; raise --budget");
    };
    checkpoint();
    options_.observer.progress(
        probe.name,
        static_cast<double>(std::ranges::find(chosen_, &probe) - chosen_.begin()) / chosen_.size());
    options_.on_start(probe.name);
    Experiment experiment(device_,
                          {settings_[&probe], options_.quick, checkpoint, [&] { return past(late); }}, known_,
                          findings_);
    probe.run(experiment);
  }

  void store(Durability durability = Durability::cache) {
    const std::filesystem::path path = stored_profile_path(device_);
    const UpdateLock lock(path);
    // Read again each time, since another process may be probing too.
    known_ = load_stored_profile(device_).value_or(known_);
    merge_findings(known_, findings_, finished_);
    cross_check(known_);
    try {
      if (!path.empty()) write_file_atomically(path, to_json_text(known_), durability);
    } catch (const InputError& error) {
      if (!std::exchange(warned_of_store_, true))
        options_.observer.warn(fmt::format("the profile is not stored: {}", error.what()));
    }
  }

  const Device& device_;
  const ProbeOptions& options_;
  const Stopwatch watch_;
  std::map<const Probe*, ProbeSettings> settings_;
  std::vector<const Probe*> chosen_, finished_;
  double weight_left_ = 0;
  /// What this run found, and that merged into the stored profile.
  Profile findings_, known_;
  std::set<std::string> out_of_time_;
  bool warned_of_store_ = false;
};

}  // namespace

Profile GPUInfo::probe(const ProbeOptions& options) const { return ProbeRun(device_, options).run(); }

std::optional<Profile> GPUInfo::stored_profile() const { return load_stored_profile(device_); }

}  // namespace archtune
