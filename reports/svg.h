#pragma once

#include <string>

#include "reports/page.h"

namespace archtune::reports {

/// An HTML figure: title, SVG, legend and caption. The chart has at least one point.
std::string chart_html(const Chart& chart);
/// One small square a core.
std::string cores_svg(int64_t cores);

}  // namespace archtune::reports
