#include <guardiv/guardiv.hpp>

#include "support/reduction.hpp"

using namespace test;

namespace {

template <class T>
gd::tensor<T> operands() {
  generator random(30);
  gd::tensor<T> x({20000});
  for (T& e : x) {
    const double sizes[] = {1, 0.3, 30, sizeof(T) == 4 ? 60.0 : 500.0};
    e = random.one_in(2) ? random.any<T>()
                         : static_cast<T>(sizes[random.between(0, 3)] * random.normal());
    if (random.one_in(20)) e = std::round(e) + T(0.5);
  }
  return x;
}

/// Within `units` of roundoff, plus `least`.
template <class T>
void require_function(const gd::tensor<T>& x, const gd::tensor<T>& got, real (*exact)(real),
                      real units, real least = 0) {
  const auto wanted = [&](const gd::dims& i) { return exact(x(i[0])); };
  require_close(
      x.shape(), [&](const gd::dims& i) { return got(i[0]); },
      [&](const gd::dims& i) {
        return std::isinf(nearest<T>(wanted(i))) ? nearest<T>(wanted(i)) : wanted(i);
      },
      [&](const gd::dims& i) {
        return units == 0 ? -1 : units * roundoff<T> * std::fabs(wanted(i)) + least;
      });
}

}  // namespace

TEMPLATE_TEST_CASE("the functions of a formula hold their bounds", "", float, double) {
  using T = TestType;
  const auto numbers = operands<T>();
  const auto x = gd::lazy(numbers);
  require_function(numbers, gd::evaluate(exp(x)), expl, 4, gd::limits<T>::denorm_min());
  require_function(numbers, gd::evaluate(log(x)), logl, 4);
  require_function(numbers, gd::evaluate(tanh(x)), tanhl, 6);
  require_function(
      numbers, gd::evaluate(sigmoid(x)), [](real e) { return 1 / (1 + std::exp(-e)); }, 6,
      gd::limits<T>::min());
  require_function(numbers, gd::evaluate(round(x)), nearbyintl, 0);
  require_function(numbers, gd::evaluate(floor(x)), floorl, 0);
  require_function(numbers, gd::evaluate(ceil(x)), ceill, 0);
  require_function(numbers, gd::evaluate(gd::cast<gd::half>(x)), nearest<gd::half>, 0);
  require_function(numbers, gd::evaluate(gd::cast<float>(x)), nearest<float>, 0);
}

TEST_CASE("a cast to double makes the arithmetic around it double") {
  const std::vector<float> x{0x1p30F};
  const auto kept = gd::evaluate(gd::cast<double>(x) + 1 - x);
  STATIC_REQUIRE(std::is_same_v<decltype(kept), const gd::tensor<double>>);
  REQUIRE(kept(0) == 1);
  REQUIRE(gd::evaluate(gd::lazy(x) + 1 - x)(0) == 0);
}

TEST_CASE("conditions are stored, read again and counted") {
  const std::vector<float> numbers{1, NAN, INFINITY, -2, 0, 5};
  const auto x = gd::lazy(gd::view_of(numbers).reshape({2, 3}));
  const gd::tensor<bool> finite = gd::evaluate(isfinite(x));
  REQUIRE(values(finite) == list{1, 0, 0, 1, 1, 1});
  gd::tensor<bool> both({2, 3});
  gd::evaluate(gd::lazy(finite) && x > 0, both);
  REQUIRE(values(both) == list{1, 0, 0, 0, 0, 1});
  gd::evaluate(x > gd::row::mean(x, gd::where(finite)), gd::axes{1}, both);
  REQUIRE(values(both) == list{0, 0, 1, 0, 0, 1});
  STATIC_REQUIRE(std::is_same_v<decltype(gd::count(finite)), std::int64_t>);
  REQUIRE(gd::count(isnan(x)) == 1);
  REQUIRE(values(gd::count(finite, gd::axes{1})) == list{1, 3});
  REQUIRE(gd::count(std::vector<std::uint8_t>(20'000'001, 7)) == 20'000'001);
  std::int8_t narrow[1];
  REQUIRE_THROWS_WITH(gd::count(gd::tensor<bool>({1, 200}), gd::axes{1}, narrow),
                      ContainsSubstring("a count of 200 does not fit"));
}
