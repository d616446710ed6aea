#include "gpu/both_sides.hpp"

using namespace test;

#define ROWS(function, ...) CALL(function, a.x, a.axes, a.out __VA_OPT__(, ) __VA_ARGS__)

TEST_CASE("layers on the device have the processor's bits") {
  require_same<float, float>("layer_norm", maps, ROWS(layer_norm, gd::affine(a.y, a.y)));
  require_same<__nv_bfloat16, __nv_bfloat16>("rms_norm", maps, ROWS(rms_norm, gd::affine(a.y)));
  require_same<float, float>("softmax", maps, ROWS(softmax, gd::where(a.mask)));
  require_same<__half, __half>("half softmax", maps, ROWS(softmax));
  require_same<double, double>("log_softmax", maps, ROWS(log_softmax));
}

TEST_CASE("normalizing on the device has the processor's bits") {
  require_same<float, float>("normalize", maps | waits, ROWS(normalize, gd::checked{}));
  require_same<float, float>("standardize", maps, ROWS(standardize, gd::skip_nan));
}

TEST_CASE("quantizing on the device has the processor's bits") {
  require_same<float, std::int8_t, gd::half>("bytes", maps, ROWS(quantize, a.second));
  require_same<gd::bfloat16, gd::float8_e5m2, float>("floats", maps, ROWS(quantize, a.second));
}
