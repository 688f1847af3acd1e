#pragma once

#include "tuner/graph/prediction.h"
#include "tuner/tuner.h"

namespace archtune {

/// Replaces predicted choices by measured ones, the costliest nodes first, for as long as the budget lasts.
void search_program(const Device& device, const Hardware& hardware, const Program& program,
                    const TunerOptions& options, const Budget& budget, Prediction& choices);

}  // namespace archtune
