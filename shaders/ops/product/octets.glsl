// The left operand for the matrix units: eight steps of k at a time, as halves.

#ifdef X_IS_HALF
#define Octet uvec4

Octet fetch_octet(Row row, int k) {
  int address;
  uvec4 octet = uvec4(0);
#ifdef X_IN_OCTETS
  if (locate(row, k, address)) octet = halves8_x(address);
#else
  if (locate(row, k, address)) octet.xy = halves_x(address);
  if (locate(row, k + 4, address)) octet.zw = halves_x(address);
#endif
  return octet;
}

uvec2 real_halves(int k) {
  ivec2 counts = clamp(X_LENGTH - place_in_run(k) - ivec2(0, 2), 0, 2);
  return mix(uvec2(counts) * 0xffffu, uvec2(0xffffffffu), equal(counts, ivec2(2)));
}

uvec4 clean_octet(Octet octet, int k) { return X_LENGTH % 4 == 0 ? octet : octet & uvec4(real_halves(k), real_halves(k + 4)); }
#else
#define Octet mat2x4

Octet fetch_octet(Row row, int k) { return Octet(fetch_quad(row, k), fetch_quad(row, k + 4)); }

uvec4 clean_octet(Octet octet, int k) { return uvec4(pack_halves(clean_quad(octet[0], k)), pack_halves(clean_quad(octet[1], k + 4))); }
#endif
