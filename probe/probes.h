#pragma once

#include <functional>
#include <string>
#include <vector>

namespace archtune {

class Experiment;

struct Probe {
  std::string name;
  std::string summary;
  /// What it reports; each gets a status whatever happens. `#` stands for the number of each cache level.
  std::vector<std::string> metrics;
  std::function<void(Experiment&)> run;
  /// The tuner needs it, so `--quick` runs it.
  bool quick = false;
  /// Its share of the time budget.
  double weight = 1;
  /// What ProbeSettings::min and max bound; empty if nothing.
  std::string range;
  /// A probe whose figures this one cannot do without. It runs too, unless they are stored.
  std::string needs;
};

/// In the order in which they run: later ones use the figures of earlier ones where they have them.
const std::vector<Probe>& all_probes();

/// A probe answers to its name, and to each part of a dotted name. Throws InputError if none does.
std::vector<const Probe*> probes_named(const std::string& name);

}  // namespace archtune
