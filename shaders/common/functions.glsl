// Functions that the formulas of element-wise steps call.

vec4 sigmoid(vec4 x) { return 1.0 / (1.0 + exp(-x)); }
