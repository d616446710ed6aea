// Every way that device code divides floats.

#include <guardiv/interop/cuda.hpp>

__global__ void divide(float* x, gd::half* h, gd::float3* v) {
  x[0] = gd::divide(x[1], x[2], gd::guard{0, 7});
  x[3] = gd::reciprocal(x[4]);
  x[5] = gd::divides<float>(gd::clamped{1e-7})(x[6], x[7]);
  h[0] = h[1] / h[2];
  v[0] = normalize(cross(v[1], v[2])) / v[3] + rsqrt(v[4]) * smoothstep(v[5], v[6], v[7]);
}
