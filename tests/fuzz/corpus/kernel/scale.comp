#version 450
layout(local_size_x = GROUP_X) in;
layout(constant_id = 0) const int EACH = 1;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
layout(push_constant) uniform Push { float factor; };
void main() {
  for (int j = 0; j < EACH; ++j) {
    uint i = gl_GlobalInvocationID.x * EACH + j;
    if (i < N) y[i] = factor * x[i];
  }
}
