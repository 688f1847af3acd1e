#pragma once

#include "formats/profile.h"

namespace archtune {

/// Makes each measured figure that other figures show to be impossible inconclusive, and says why.
void cross_check(Profile& profile);

}  // namespace archtune
