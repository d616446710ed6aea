#include "gpu/both_sides.hpp"

using namespace test;

namespace {

/// A denominator that is not positive leaves the numerator as it is. It looks at the bits, since
/// nvcc's flags apply to a user's own arithmetic.
struct positive_only {
  using policy_kind = gd::kind::guard;
  __host__ __device__ static bool valid(float d) { return gd::detail::bit_cast<int>(d) > 0; }
  __host__ __device__ static float fallback(float a, float /*d*/) { return a; }
};

}  // namespace

TEST_CASE("divisions on the device have the processor's bits") {
  using std::int64_t, std::int8_t, std::uint8_t;
  require_same<float, float>("guard", maps, CALL(divide, a.x, a.y, a.out, gd::guard{1e-3, 7}));
  require_same<float, float>("floor", maps, CALL(divide, a.x, a.y, a.out, gd::rounding::floor));
  require_same<float, float>("own guard", maps, CALL(divide, a.x, a.y, a.out, positive_only{}));
  require_same<double, double>("checked", maps | waits,
                               CALL(divide, a.x, a.y, a.out, gd::checked{1e-3}));
  require_same<__half, __half>("by a number", maps, CALL(divide, a.x, 3, a.out));
  require_same<gd::bfloat16, __nv_fp8_e4m3>("reciprocal", maps,
                                            CALL(reciprocal, a.x, a.out, gd::clamped{0.01}));
  require_same<int8_t, int8_t>("bytes", maps | waits, CALL(divide, a.x, a.y, a.out));
  require_same<int64_t, int64_t>("longs", maps,
                                 CALL(divide, a.x, a.y, a.out, gd::guard{}, gd::rounding::nearest));
  require_same<float, uint8_t>("into bytes", maps, CALL(divide, a.x, 0.01F, a.out));
}

TEST_CASE("formulas on the device have the processor's bits") {
  require_same<std::uint16_t, float>(
      "ratio", maps | waits,
      CALL(divide, gd::lazy(a.x) - a.y, gd::lazy(a.x) + a.y, a.out, gd::checked{}));
  require_same<float, float>(
      "floats", maps,
      CALL(evaluate,
           gd::select(gd::lazy(a.x) > 0, sqrt(gd::lazy(a.x)) * a.y + 1, min(gd::lazy(a.y), -1)),
           a.out));
  require_same<double, double>("doubles", maps, CALL(evaluate, gd::lazy(a.x) * a.y + 0.1, a.out));
  require_same<std::int64_t, std::int64_t>("integers", maps,
                                           CALL(evaluate, gd::lazy(a.x) - a.y, a.out));
  require_same<float, gd::half>("fill", maps, CALL(fill, a.out, 0.1));
}
