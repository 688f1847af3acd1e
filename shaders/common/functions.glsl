// Functions that the formulas of element-wise steps call. Vulkan allows its own trigonometry errors of
// 2^-11, and leaves much undefined, such as a negative base or an integer remainder of negative numbers.

#define FLOAT_INFINITY uintBitsToFloat(0x7f800000u)
#define FLOAT_NAN uintBitsToFloat(0x7fc00000u)

vec4 with_sign(vec4 size, vec4 of) { return uintBitsToFloat(floatBitsToUint(size) ^ (floatBitsToUint(of) & 0x80000000u)); }
vec4 if_below(vec4 x, float limit, vec4 below, vec4 other) { return mix(other, below, lessThan(x, vec4(limit))); }
// By their bits, since a driver may assume that floats are finite.
bvec4 is_nan(vec4 x) { return greaterThan(floatBitsToUint(x) & 0x7fffffffu, uvec4(0x7f800000u)); }
bvec4 is_inf(vec4 x) { return equal(floatBitsToUint(x) & 0x7fffffffu, uvec4(0x7f800000u)); }

// exp(x) - 1 and log(1 + x), exact near 0 too.
vec4 expm1(vec4 x) {
  vec4 series = x * (1.0 + x * (0.5 + x * (1.0 / 6 + x * (1.0 / 24 + x * (1.0 / 120 + x * (1.0 / 720))))));
  return if_below(abs(x), 0.25, series, exp(x) - 1.0);
}
vec4 log1p(vec4 x) {
  vec4 s = x / (2.0 + x), q = s * s;
  return if_below(abs(x), 0.25, 2.0 * s * (1.0 + q * (1.0 / 3 + q * (0.2 + q * (1.0 / 7)))), log(1.0 + x));
}

vec4 sigmoid(vec4 x) { return 1.0 / (1.0 + exp(-x)); }
vec4 softplus(vec4 x) { return max(x, 0.0) + log1p(exp(-abs(x))); }
vec4 exact_tanh(vec4 x) {
  vec4 grown = expm1(2.0 * mix(abs(x), vec4(10), greaterThan(abs(x), vec4(10))));
  return with_sign(grown / (grown + 2.0), x);
}
vec4 exact_sinh(vec4 x) { return 0.5 * (expm1(x) - expm1(-x)); }
vec4 exact_asinh(vec4 x) {
  vec4 a = abs(x);
  return with_sign(if_below(a, 1e9, log1p(a + a * a / (1.0 + sqrt(1.0 + a * a))), log(a) + 0.69314718), x);
}
vec4 exact_acosh(vec4 x) {
  vec4 near = log1p(x - 1.0 + sqrt((x - 1.0) * (x + 1.0)));
  return if_below(x, 1.0, vec4(FLOAT_NAN), if_below(x, 1e9, near, log(x) + 0.69314718));
}

// Abramowitz and Stegun 7.1.26, and Taylor's series where that is not exact enough.
vec4 erf(vec4 x) {
  vec4 t = 1.0 / (1.0 + 0.3275911 * abs(x)), q = x * x;
  vec4 rest = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
  vec4 series = 1.12837917 * x * (1.0 - q * (1.0 / 3 - q * (0.1 - q * (1.0 / 42))));
  return if_below(abs(x), 0.25, series, with_sign(1.0 - rest * exp(-q), x));
}

// sin(x + quarter_turns * pi / 2). Pi / 2 is split so that its leading products are exact.
vec4 turned_sine(vec4 x, int quarter_turns) {
  vec4 turns = roundEven(x * 0.63661977);
  precise vec4 r = ((x - turns * 1.5703125) - turns * 4.8375129699707031e-4) - turns * 7.5497899548918822e-8;
  ivec4 quarter = ivec4(turns) + quarter_turns;
  vec4 q = r * r;
  vec4 sine = r * (1.0 - q * (1.0 / 6 - q * (1.0 / 120 - q * (1.0 / 5040 - q * (1.0 / 362880)))));
  vec4 cosine = 1.0 - q * (0.5 - q * (1.0 / 24 - q * (1.0 / 720 - q * (1.0 / 40320))));
  return mix(sine, cosine, bvec4(quarter & 1)) * vec4(1 - (quarter & 2));
}
vec4 exact_atan(vec4 x) {
  vec4 a = if_below(abs(x), 1.0, abs(x), 1.0 / abs(x));
  // Halving the angle leaves at most tan(pi / 8), where the series converges fast.
  vec4 h = a / (1.0 + sqrt(1.0 + a * a)), q = h * h;
  vec4 angle = 2.0 * h * (1.0 - q * (1.0 / 3 - q * (0.2 - q * (1.0 / 7 - q * (1.0 / 9 - q * (1.0 / 11 - q * (1.0 / 13)))))));
  return with_sign(if_below(abs(x), 1.0, angle, 1.57079633 - angle), x);
}

vec4 power(vec4 x, vec4 y) {
  vec4 size = mix(pow(abs(x), y), if_below(y, 0.0, vec4(FLOAT_INFINITY), vec4(0)), equal(x, vec4(0)));
  vec4 of_negative = mix(mix(-size, size, equal(y, 2.0 * floor(0.5 * y))), vec4(FLOAT_NAN), notEqual(y, floor(y)));
  vec4 result = mix(if_below(x, 0.0, of_negative, size), x * x, equal(y, vec4(2)));
  return mix(mix(result, vec4(1), equal(x, vec4(1))), vec4(1), equal(y, vec4(0)));
}
ivec4 power(ivec4 x, ivec4 y) {
  ivec4 result = ivec4(1);
  for (int bit = 30; bit >= 0; --bit) result *= result * mix(ivec4(1), x, bvec4((y >> bit) & 1));
  // Only 1 and -1 have a whole reciprocal.
  return result * (ivec4(greaterThanEqual(y, ivec4(0))) | ivec4(equal(abs(x), ivec4(1))));
}

vec4 quotient(vec4 x, vec4 y) { return x / y; }
ivec4 quotient(ivec4 x, ivec4 y) { return ivec4(uvec4(abs(x)) / max(uvec4(abs(y)), 1u)) * sign(x) * sign(y); }
// With the dividend's sign. The division may be off by one.
vec4 remainder(vec4 x, vec4 y) {
  vec4 rest = if_below(abs(x) - abs(y), 0.0, abs(x), fma(-floor(abs(x / y)), abs(y), abs(x)));
  rest = if_below(rest, 0.0, rest + abs(y), rest);
  return with_sign(if_below(rest - abs(y), 0.0, rest, rest - abs(y)), x);
}
ivec4 remainder(ivec4 x, ivec4 y) { return ivec4(uvec4(abs(x)) % max(uvec4(abs(y)), 1u)) * sign(x); }
// With the divisor's sign.
vec4 modulo(vec4 x, vec4 y) {
  vec4 rest = remainder(x, y);
  return if_below(sign(rest) * sign(y), 0.0, rest + y, rest);
}
ivec4 modulo(ivec4 x, ivec4 y) {
  ivec4 rest = remainder(x, y);
  return rest + y * ivec4(lessThan(sign(rest) * sign(y), ivec4(0)));
}

ivec4 to_integer(vec4 x) {
  ivec4 inside = ivec4(mix(clamp(x, -2147483648.0, 2147483520.0), vec4(0), is_nan(x)));
  return mix(inside, ivec4(0x7fffffff), greaterThan(x, vec4(2147483520.0)));
}
