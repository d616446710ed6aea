#include "gpu/both_sides.hpp"

using namespace test;

namespace {

/// Its bits depend on the order of its steps.
struct weighted_positions {
  using policy_kind = gd::kind::reduction;
  __host__ __device__ static double identity() { return 0; }
  __host__ __device__ static double step(double s, double x, std::int64_t i) {
    return i % 3 == 0 ? s + x : s - x;
  }
  __host__ __device__ static double merge(double a, double b) { return a + b; }
  __host__ __device__ static double finish(double s, std::int64_t /*count*/) { return s; }
};

}  // namespace

#define FOLD(function, ...) CALL(function, a.x, a.axes, a.out __VA_OPT__(, ) __VA_ARGS__)

TEST_CASE("sums and means on the device have the processor's bits") {
  require_same<float, float>("sum", folds, FOLD(sum));
  require_same<__nv_bfloat16, double>("wide sum", folds, FOLD(sum, gd::skip_nan));
  require_same<double, double>("mean", waits, FOLD(mean, gd::where(a.mask), gd::checked{}));
  require_same<float, float>("exact", folds, FOLD(mean, gd::exact, gd::where(a.mask)));
  require_same<std::int64_t, std::int64_t>("integer sum", waits, FOLD(sum));
  require_same<std::uint8_t, float>("integer mean", folds, FOLD(mean, gd::guard{}));
  require_same<gd::half, float>(
      "formula", folds,
      CALL(sum, gd::lazy(a.x) * a.y, a.axes, a.out, gd::where(gd::lazy(a.x) > 0)));
  require_same<double, double>("clamped", folds,
                               CALL(weighted_mean, a.x, a.y, a.axes, a.out, gd::clamped{0.5}));
  require_same<float, float>("weighted", folds,
                             CALL(weighted_mean, a.x, a.y, a.axes, a.out, gd::guard{}));
}

TEST_CASE("statistics on the device have the processor's bits") {
  require_same<float, float>("moments", folds, CALL(moments, a.x, a.axes, a.second, a.out));
  require_same<double, double>("stddev", folds, FOLD(stddev, gd::ddof{1}, gd::skip_nan));
  require_same<std::uint16_t, float>("variance", folds, FOLD(variance));
  require_same<std::uint16_t, float>("clamped", folds, FOLD(variance, gd::clamped{2.5}));
  require_same<float, float>("norm", folds, FOLD(norm));
  require_same<float, float>("logsumexp", folds, FOLD(logsumexp));
  require_same<float, double>("prod", folds, FOLD(prod));
  require_same<double, double>("reduce", folds, FOLD(reduce, weighted_positions{}));
}

TEST_CASE("extrema on the device have the processor's bits") {
  require_same<gd::half, gd::half>("amax", waits, FOLD(amax, gd::where(a.mask)));
  require_same<int, short>("amin", waits, FOLD(amin));
  require_same<double, double>("minmax", folds, CALL(minmax, a.x, a.axes, a.out, a.second));
  require_same<float, std::int64_t>("argmax", folds, FOLD(argmax));
  require_same<std::int8_t, int>("argmin", folds,
                                 FOLD(argmin, gd::where(a.mask), gd::if_empty{-1}));
}
