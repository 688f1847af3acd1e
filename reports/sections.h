// The parts that reports are built from.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "reports/inputs.h"
#include "reports/page.h"

namespace archtune::reports {

using InputList = std::vector<const Input*>;

/// One of the few figures that characterize a GPU.
struct KeyFigure {
  std::string title;
  /// Null where the profile has none.
  const Metric* metric = nullptr;
  std::string name;
};

/// The same titles in the same order for every profile.
std::vector<KeyFigure> key_figures(const Profile& profile);
/// How many buffer cache levels have a figure.
int cache_levels(const Profile& profile);
/// "buffer.cache.l2.size".
std::string cache_metric(int level, std::string_view figure);

/// Sentences for kernel writers. Each quotes the figures it follows from, and is left out without them.
std::vector<std::string> advice(const Profile& profile);

/// `main` gets the roofline and the charts of the memory system, and `evidence` every other curve.
void add_profile_charts(Section& main, Section& evidence, const Profile& profile);
/// The main curves of several devices, overlaid.
std::vector<Chart> overlaid_charts(const InputList& inputs);

/// The profile's roofs, with room for `nodes`, whose x is operations a byte and y operations a second.
Chart roofline_chart(const Profile& profile, const std::vector<CurvePoint>& nodes = {});
/// Each device's fp32 roof.
Chart overlaid_roofline(const InputList& inputs);
/// Leaves out a chart with nothing to draw.
void add_chart(Section& section, Chart chart);

void explain_profile(Page& page, const Input& profile);
/// Inputs of one sort, with ratios to `baseline`, which is one of them.
void set_side_by_side(Page& page, InputList inputs, const Input& baseline);
/// `roofs` is the profile of the same device; it may be empty.
void explain_workloads(Page& page, const Input& input, const Profile& roofs, bool alone);

/// A metric over the baseline's, where both have a value in one unit.
std::optional<double> ratio_to(const Metric* metric, const Metric* baseline);

}  // namespace archtune::reports
