// Every way that device code divides floats.

#include <guardiv/interop/cuda.hpp>

__global__ void divide(float* x, gd::half* h, gd::float3* v) {
  x[0] = gd::divide(x[1], x[2], gd::guard{0, 7});
  x[3] = gd::reciprocal(x[4]);
  x[5] = gd::divides<float>(gd::clamped{1e-7})(x[6], x[7]);
  h[0] = h[1] / h[2];
  v[0] = normalize(cross(v[1], v[2])) / v[3] + rsqrt(v[4]) * smoothstep(v[5], v[6], v[7]);
}

// This one must come last. No step of it may flush a subnormal number.
__global__ void never_flushes(float* x, double* d, gd::bfloat16* b, int* i) {
  d[0] = gd::divide(d[1], x[0], gd::guard{});
  x[1] = gd::divide(x[2], x[3], gd::guard{x[4], x[5]});
  x[6] = gd::divide(x[7], x[8], gd::rounding::floor);
  x[9] = gd::divide(x[10], x[11], gd::clamped{d[2]});
  d[3] = gd::divide(d[4], b[0]);
  d[5] = gd::divide(x[12], i[0]);
}
