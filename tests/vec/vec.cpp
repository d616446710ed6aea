#include <guardiv/vec/functions.hpp>
#include <guardiv/vec/geometry.hpp>

#include <sstream>

#include "support/check.hpp"

using namespace test;
using namespace gd;
using namespace std;

namespace {

static_assert(sizeof(float3) == 12 && sizeof(half3) == 6 && is_trivially_copyable_v<double4>);
static_assert(float3{} == float3(0) && float4(float3{1, 2, 3}, 4).w == 4 && vec{1.0, 2.0}[1] == 2);
static_assert(int4(float2{-1.9, 1e30}) == int4{-1, INT32_MAX, 0, 0} &&
              half2(int3{1, 2, 3}) == half2{1, 2});
static_assert(!is_constructible_v<int2, float, float> && !is_convertible_v<float3, float2>);
static_assert(-(2 * float2{1, 2} + 1 - float2(1)) / 2 == float2{-1, -2} &&
              float2(1) != float2{1, 2});
static_assert(gd::select(int3{1, 5, 2} > 1, int3(7), 0) == int3{0, 7, 7});
static_assert(gd::any(uint2{1, 2} >= 2) && !all(1 < uint2{1, 2}) && all(not_equal(uint2(1), 0)));
static_assert(clamp(abs(int3{-9, 0, 2}), 1, 5) == int3{5, 1, 2} &&
              min(int2(1), int2{0, 2}) == int2{0, 1});
static_assert(max(double2{1, 3}, 2) == double2{2, 3} && lerp(float2(1), 3, 0.5) == float2(2));
static_assert(smoothstep(0, 2, float3{-1, 1, 3}) == float3{0, 0.5, 1} &&
              smoothstep(1, 1, float2{0, 1}) == float2{0, 1});
static_assert(cross(int3{1, 0, 0}, int3{0, 1, 0}) == int3{0, 0, 1} &&
              dot(uchar2(200), uchar2(200)) == 80000);
static_assert(uchar2(200) + 100 == uchar2(44));
static_assert(reflect(float2{1, -1}, float2{0, 1}) == float2(1) && sum(uchar3(200)) == 600 &&
              mean(int2{1, 2}) == 1.5);
static_assert(mean(double2(1e308)) == 1e308 && mean(vec<int64_t, 2>(INT64_MIN)) == -0x1p63);
static_assert(divide(6, int3{2, 0, -4}, guard{0, 9}, rounding::floor) == int3{3, 9, -2});
static_assert(reciprocal(float2{0, 4}, guard{}) == float2{0, 0.25} && (half2(60000) / 1e6).x > 0);
#if defined(__GNUC__) && !defined(__clang__)
static_assert(gd::length(float2{3, 4}) == 5 && floor(sqrt(double2{2, 9})) == double2{1, 3});
#endif

/// Holds a function of vectors to one of their components, for random operands.
template <class V, class Whole, class Each>
void require_components(const char* name, const Whole& whole, const Each& each) {
  using T = typename V::value_type;
  using W = conditional_t<is_same_v<T, half>, float, T>;
  generator random(1);
  for (int trial = 0; trial < 50; ++trial) {
    V a{};
    V b{};
    for (int i = 0; i < V::size(); ++i) {
      a[i] = random.any<T>();
      b[i] = random.any<T>();
    }
    const auto result = whole(a, b);
    for (int i = 0; i < V::size(); ++i) {
      const test::real got = value(result[i]);
      const test::real want = value(T(each(W(a[i]), W(b[i]), W(b.x))));
      if (got != want && !same(got, want)) FAIL(name << " of " << a << " and " << b);
    }
  }
  SUCCEED();
}

}  // namespace

// In `whole`, a and b are vectors; in `each` they are components, and s is b's first.
#define REQUIRE_COMPONENTS(whole, each)                                                       \
  require_components<TestType>(                                                               \
      #whole, []([[maybe_unused]] TestType a, [[maybe_unused]] TestType b) { return whole; }, \
      []([[maybe_unused]] auto a, [[maybe_unused]] auto b, [[maybe_unused]] auto s) {         \
        return each;                                                                          \
      })
#define REQUIRE_ALIKE(expression) REQUIRE_COMPONENTS(expression, expression)

TEMPLATE_TEST_CASE("each vector function is the scalar one on every component", "", float2, double3,
                   half4) {
  REQUIRE_ALIKE(a + b);
  REQUIRE_ALIKE(a - b);
  REQUIRE_ALIKE(a * b);
  REQUIRE_ALIKE(a / b);
  REQUIRE_ALIKE(-a);
  REQUIRE_ALIKE(a += b);
  REQUIRE_ALIKE(a -= b);
  REQUIRE_ALIKE(a *= b);
  REQUIRE_COMPONENTS(a /= b.x, a / s);
  REQUIRE_COMPONENTS(b /= b.x, b / s);
  REQUIRE_COMPONENTS(b.x - a, s - a);
  REQUIRE_ALIKE(a < b);
  REQUIRE_ALIKE(a <= b);
  REQUIRE_ALIKE(a > b);
  REQUIRE_ALIKE(a >= b);
  REQUIRE_COMPONENTS(equal(a, b), a == b);
  REQUIRE_COMPONENTS(not_equal(a, b), a != b);
  REQUIRE_COMPONENTS(select(a < b, a, b), a < b ? a : b);
  REQUIRE_ALIKE(abs(a));
  REQUIRE_ALIKE(floor(a));
  REQUIRE_ALIKE(ceil(a));
  REQUIRE_COMPONENTS(frac(abs(a)), abs(a) - floor(abs(a)));
  REQUIRE_ALIKE(sqrt(a));
  REQUIRE_COMPONENTS(rsqrt(a), 1 / sqrt(a));
  REQUIRE_ALIKE(exp(a));
  REQUIRE_ALIKE(log(a));
  REQUIRE_ALIKE(log10(a));
  REQUIRE_ALIKE(sin(a));
  REQUIRE_ALIKE(cos(a));
  REQUIRE_ALIKE(tan(a));
  REQUIRE_ALIKE(asin(a));
  REQUIRE_ALIKE(acos(a));
  REQUIRE_ALIKE(atan(a));
  REQUIRE_ALIKE(sinh(a));
  REQUIRE_ALIKE(cosh(a));
  REQUIRE_ALIKE(tanh(a));
  REQUIRE_ALIKE(pow(a, b));
  REQUIRE_ALIKE(fmod(a, b));
  // C's fmin and fmax give NaN for a signalling one.
  REQUIRE_COMPONENTS(min(a, b), fmin(isnan(a) ? NAN : a, isnan(b) ? NAN : b));
  REQUIRE_COMPONENTS(max(a, b), fmax(isnan(a) ? NAN : a, isnan(b) ? NAN : b));
  REQUIRE_COMPONENTS(clamp(a, -1, 0.5), isnan(a) ? -1 : std::clamp<decltype(a)>(a, -1, 0.5));
  REQUIRE_COMPONENTS(clamp(a, b - b + 1, TestType(2)),
                     fmin(fmax(isnan(a) ? NAN : a, isfinite(b) ? 1.0F : NAN), 2.0F));
  REQUIRE_COMPONENTS(lerp(a, 4, 0.5), a / 2 + 2);
  REQUIRE_COMPONENTS(smoothstep(0, 4, floor(a)), a < 1      ? 0
                                                 : a < 2    ? 0.15625
                                                 : a < 3    ? 0.5
                                                 : a < 4    ? 0.84375
                                                 : isnan(a) ? NAN
                                                            : 1.0);
  REQUIRE_COMPONENTS(divide(a, b, guard{0.25, 3}), abs(b) > 0.25F ? a / b : 3);
}

TEMPLATE_TEST_CASE("geometry matches wider arithmetic at any scale", "", float2, float3, double4) {
  using T = typename TestType::value_type;
  generator random(2);
  for (int trial = 0; trial < 2000; ++trial) {
    const auto exponent = static_cast<int>(random.between(-max_exponent<T> - 15, max_exponent<T>));
    TestType v{};
    test::real squares = 0;
    test::real total = 0;
    for (int i = 0; i < v.size(); ++i) {
      v[i] =
          static_cast<T>(ldexp(static_cast<test::real>(random.between(1, 1999)) / 1000, exponent));
      squares += value(v[i]) * v[i];
      total += v[i];
    }
    const auto close = [](T got, test::real want) {
      return got == nearest<T>(want) || fabs(got - want) <= 2 * ulp<T>(want);
    };
    REQUIRE(close(gd::length(v), sqrt(squares)));
    REQUIRE(close(distance(v, TestType(0)), sqrt(squares)));
    REQUIRE((close(sum(v), total) && close(mean(v), total / v.size())));
    if (squares > 0)
      REQUIRE(fabs(normalize(v).y - v.y / sqrt(squares)) <= 3 * ulp<T>(v.y / sqrt(squares)));
    if (abs(exponent) < 30) {
      REQUIRE(fabs(dot(v, v) - squares) <= 4 * ulp<T>(squares));
      REQUIRE(gd::length(reflect(v, normalize(v)) + v) <= 16 * ulp<T>(sqrt(squares)));
    }
  }
}

TEST_CASE("normalize takes huge, tiny and zero vectors") {
  for (const float2 v : {float2{3e30, 4e30}, float2{3e-30, 4e-30}}) {
    CHECK(all(abs(normalize(v) - float2{0.6, 0.8}) <= static_cast<float>(2 * ulp<float>(0.6L))));
  }
  CHECK(normalize(float2{0, 0}) == float2{0, 0});
  CHECK(normalize(float2{0.25, 0}, clamped{0.5}) == float2{0.5, 0});
  CHECK(normalize(half3(0), clamped{1e-12}) == half3(0));
  CHECK_THROWS_AS(normalize(float2(0), checked{}), division_error);
}

TEMPLATE_TEST_CASE("the fraction of a negative number is below 1", "", float, double, gd::half) {
  using V = gd::vec<TestType, 4>;
  const auto got = frac(V(-gd::limits<TestType>::denorm_min(), -2.25, -3, -INFINITY));
  CHECK(value(got.x) == 1 - ulp<TestType>(0.75L));
  CHECK((value(got.y) == 0.75 && value(got.z) == 0 && std::isnan(value(got.w))));
}

TEST_CASE("smoothstep takes edges that are too far apart to subtract") {
  CHECK(smoothstep(-0x1p127F, 0x1p127F, float3{-0x1p126F, 0, 0x1p127F}) == float3{0.15625, 0.5, 1});
  CHECK(smoothstep(0x1p1023, -0x1p1023, double2{0x1p1022, 0}) == double2{0.15625, 0.5});
}

TEST_CASE("double precision is kept through min, max and clamp") {
  const double x = 1 + 0x1p-50;
  CHECK(min(double2(x), 2).x == x);
  CHECK(max(double2(0), x).y == x);
  CHECK(clamp(double3(5), 0, x).z == x);
}

TEST_CASE("integer vectors do not trap") {
  CHECK(refused_index([] { ignore = int3(1) / int3{1, 1, 0}; }) == 2);
  CHECK_THROWS_AS(uchar2(1) < 300, invalid_argument);
  CHECK_THROWS_AS(sum(vec<int64_t, 2>(INT64_MAX)), overflow_error);
}

TEST_CASE("vectors unpack and print") {
  const auto [x, y, z] = float3{1, 2, 3} * 2;
  ostringstream text;
  text << x << y << z << uchar2{7, 8};
  CHECK(text.str() == "246(7, 8)");
}

TEMPLATE_TEST_CASE("lerp has the guarantees of std::lerp", "", float, double) {
  using T = TestType;
  const auto at = [](T a, T b, T t) { return lerp(vec<T, 2>(a), b, t).x; };
  generator random(3);
  for (int trial = 0; trial < 20000; ++trial) {
    const T a = random.any<T>();
    const T b = random.one_in(2) ? random.any<T>() : nextafter(a, T(3));
    if (!isfinite(a) || !isfinite(b)) continue;
    const T t =
        random.one_in(4) ? nextafter(T(0.5), T(random.between(0, 1)) / 2) : T(random.normal(0.5));
    const T here = at(a, b, t);
    const T next = at(a, b, nextafter(t, T(9)));
    CAPTURE(a, b, t);
    REQUIRE((at(a, b, 0) == a && at(a, b, 1) == b && at(a, a, t) == a));
    REQUIRE((a < b ? here <= next : here >= next));
    REQUIRE((t < 0 || t > 1 || (here >= std::min(a, b) && here <= std::max(a, b))));
    REQUIRE((a == b || !isnan(at(a, b, INFINITY))));
  }
}
