// Every pair of 8- and 16-bit operands, and of float significands beside a tie.
// Configure with -DGUARDIV_EXHAUSTIVE_TESTS=ON.

#include <guardiv/ops/divide.hpp>
#include <guardiv/ops/evaluate.hpp>

#include <bit>

#include "support/check.hpp"
#include "support/guards.hpp"
#include "support/near_ties.hpp"

using namespace test;

namespace {

template <class T>
std::vector<T> every_value() {
  using bits = std::conditional_t<sizeof(T) == 1, std::uint8_t, std::uint16_t>;
  std::vector<T> all;
  for (int i = 0; i < 1 << 8 * sizeof(T); ++i)
    all.push_back(std::bit_cast<T>(static_cast<bits>(i)));
  return all;
}

/// Counts the pairs for which `right(a, b, quotient)` fails, by a divisor that repeats or by an
/// array.
template <class T, class Right, class... Policies>
std::int64_t wrong_pairs(const Right& right, const Policies&... policies) {
  const std::vector<T> all = every_value<T>();
  std::vector<T> by_scalar = all;
  std::vector<T> by_array = all;
  std::int64_t wrong = 0;
  for (const T b : all) {
    gd::divide(all, b, by_scalar, policies...);
    gd::divide(all, std::vector<T>(all.size(), b), by_array, policies...);
    wrong += std::memcmp(by_scalar.data(), by_array.data(), all.size() * sizeof(T)) != 0 ? 1 : 0;
    for (std::size_t i = 0; i < all.size(); ++i) wrong += right(all[i], b, by_array[i]) ? 0 : 1;
  }
  return wrong;
}

}  // namespace

TEMPLATE_TEST_CASE("all pairs of 16-bit floats divide to the nearest value", "", gd::half,
                   gd::bfloat16) {
  using T = TestType;
  // The values, and the midpoints below and above each magnitude. Their products are exact in
  // double.
  list decoded;
  for (const T x : every_value<T>()) decoded.push_back(static_cast<double>(value(x)));
  list midpoints{0};
  for (std::size_t i = 0; std::isfinite(decoded[i]); ++i) {
    midpoints.push_back(decoded[i] + static_cast<double>(ulp<T>(decoded[i])) / 2);
  }
  midpoints.push_back(INFINITY);
  CHECK(wrong_pairs<T>([&](T x, T y, T q) {
          const double a = decoded[x.bits()];
          const double b = decoded[y.bits()];
          const double got = decoded[q.bits()];
          if (a == 0 || b == 0 || !std::isfinite(a * b)) return same(got, a / b);
          if (std::isnan(got) || std::signbit(got) != std::signbit(a * b)) return false;
          const std::size_t size = q.bits() & 0x7FFFU;
          const double low = midpoints[size] * std::fabs(b);
          const double high = midpoints[size + 1] * std::fabs(b);
          const double top = std::fabs(a);
          return size % 2 == 0 ? low <= top && top <= high : low < top && top < high;
        }) == 0);
}

TEMPLATE_TEST_CASE("all pairs of narrow integers divide rightly", "", std::int8_t, std::uint8_t,
                   std::int16_t, std::uint16_t) {
  using T = TestType;
  for_each_rounding([](auto rounding, mode m) {
    const auto right = [m](int a, int b, T q) {
      if (b == 0) return q == 9;
      if (b == -1) return q == T(-a);
      // How far the exact quotient is above q, in units of 1 / |b|.
      const std::int64_t size = std::abs(b);
      const std::int64_t rest = (b < 0 ? -a : a) - q * size;
      if (m == mode::nearest)
        return 2 * std::abs(rest) < size || (2 * std::abs(rest) == size && q % 2 == 0);
      const bool down = m == mode::floor || (m == mode::trunc && (a < 0) == (b < 0));
      return std::abs(rest) < size && (down ? rest >= 0 : rest <= 0);
    };
    CHECK(wrong_pairs<T>(right, rounding, gd::guard{0, 9}) == 0);
  });
}

TEST_CASE("all float quotients beside a tie round rightly by a repeated divisor") {
  const tally result = divide_near_ties(1);
  CHECK(result.tried > 1 << 24);
  CHECK(result.wrong == 0);
}

TEST_CASE(
    "the float exponential has the same bits by every route, within its bound, at every input") {
  using V = gd::detail::single<float, gd::detail::native_arch>;
  double worst = 0;
  for (std::uint32_t bits = 0x80000000; bits <= 0xFF800000; ++bits) {
    const auto x = std::bit_cast<float>(bits);
    const double exact = std::exp(double{x});
    const float result = gd::detail::exponential(x);
    if (gd::detail::exponential(V(x)).parts[0][0] != result) FAIL("vectors differ at " << x);
    if (gd::detail::exponential_by(gd::detail::double_step{}, x) != result)
      FAIL("a processor with no fused multiply-add differs at " << x);
    if (std::fabs(result - exact) <= gd::limits<float>::min() && exact < 0x1p-125) continue;
    worst = std::max(worst, std::fabs(result - exact) / exact / 0x1p-24);
  }
  CHECK(worst <= 4);
}

TEST_CASE("the functions of a formula hold their bounds at every float, by every route") {
  constexpr std::int64_t size = 1 << 16;
  gd::tensor<float> numbers({size}), got({size});
  const auto x = gd::lazy(numbers);
  double worst[4] = {};
  std::int64_t wrong = 0;
  const auto hold = [&](double& most, const auto& formula, const auto& exact, double least) {
    gd::evaluate(formula, got);
    for (std::int64_t i = 0; i < size; ++i) {
      const double result = got.data()[i], wanted = exact(double{numbers.data()[i]});
      if (same(result, static_cast<float>(wanted))) continue;
      // The largest float and infinity are one step apart.
      const double error = std::fabs(std::fmin(result, 0x1p128) - std::fmin(wanted, 0x1p128));
      wrong += std::isnan(result) || std::isnan(wanted) ? 1 : 0;
      if (error > least) most = std::max(most, (error - least) / std::fabs(wanted) / 0x1p-24);
    }
  };
  const auto equal = [&](const auto& formula, const auto& exact) {
    gd::evaluate(formula, got);
    for (std::int64_t i = 0; i < size; ++i) {
      const float result = got.data()[i], wanted = exact(numbers.data()[i]);
      wrong += std::bit_cast<int>(result) == std::bit_cast<int>(wanted) ||
                       (std::isnan(result) && std::isnan(wanted))
                   ? 0
                   : 1;
    }
  };
  for (std::int64_t first = 0; first < std::int64_t{1} << 32; first += size) {
    for (std::int64_t i = 0; i < size; ++i)
      numbers.data()[i] = std::bit_cast<float>(static_cast<std::uint32_t>(first + i));
    hold(
        worst[0], exp(x), [](double e) { return std::exp(e); }, 0x1p-149);
    hold(
        worst[1], log(x), [](double e) { return std::log(e); }, 0);
    hold(
        worst[2], sigmoid(x), [](double e) { return 1 / (1 + std::exp(-e)); }, 0x1p-126);
    hold(
        worst[3], tanh(x), [](double e) { return std::tanh(e); }, 0);
    equal(exp(x), [](float e) { return any_exponential_by(gd::detail::double_step{}, e); });
    equal(round(x), [](float e) { return std::nearbyint(e); });
    equal(floor(x), [](float e) { return std::floor(e); });
    equal(ceil(x), [](float e) { return std::ceil(e); });
  }
  CHECK(wrong == 0);
  CHECK(worst[0] <= 4);
  CHECK(worst[1] <= 4);
  CHECK(worst[2] <= 6);
  CHECK(worst[3] <= 6);
}
