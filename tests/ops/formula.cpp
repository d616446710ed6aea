#include <guardiv/guardiv.hpp>

#include "support/masked.hpp"
#include "support/thread_executor.hpp"

using namespace test;

namespace {

/// Three arrays of different types, of which the last two broadcast to the first.
struct operands : reduction_case {
  explicit operands(generator& random)
      : reduction_case(random),
        a(shape, random,
          [&] { return random.one_in(500) ? random.any<float>() : random.normal(); }),
        b(random.broadcastable(shape), random, [&] { return random.between(0, 9); }),
        c(random.broadcastable(shape), random, [&] { return random.normal(); }) {}

  [[nodiscard]] auto formula() const { return gd::lazy(a.view) * b.view - c.view; }

  /// Its value by a plain loop, in row-major order.
  [[nodiscard]] gd::tensor<float> stored() const {
    gd::tensor<float> result(shape);
    for_each_index(shape, [&](const gd::dims& i) {
      at(result.view(), i) = static_cast<float>(nearest<float>(
          nearest<float>(value(at(a.view, i)) * at(b.view, i)) - value(at(c.view, i))));
    });
    return result;
  }

  scattered<float> a;
  scattered<std::uint16_t> b;
  scattered<gd::half> c;
};

template <class T>
void require_same(const gd::tensor<T>& actual, const gd::tensor<T>& expected) {
  REQUIRE(actual.shape() == expected.shape());
  require_close(
      {actual.size()}, [&](const gd::dims& i) { return value(actual.data()[i[0]]); },
      [&](const gd::dims& i) { return value(expected.data()[i[0]]); });
}

}  // namespace

#define REQUIRE_AS_STORED(...)                                      \
  require_same([&](const auto& x) { return __VA_ARGS__; }(formula), \
               [&](const auto& x) { return __VA_ARGS__; }(stored))

TEST_CASE("each function of a formula is that function of its stored value") {
  generator random(1);
  thread_executor executor;
  for (int trial = 0; trial < 300; ++trial) {
    const operands o(random);
    if (o.shape.empty()) continue;
    const auto formula = o.formula();
    const auto stored = o.stored();
    // Over several axes, the order of additions follows the strides.
    const bool row_major = o.a.view.strides() == stored.view().strides();
    const gd::axes along =
        row_major ? gd::axes{o.axes} : gd::axes{random.between(0, o.shape.size() - 1)};
    CAPTURE(trial, o.shape, o.a.view.strides(), o.b.view.shape(), o.c.view.shape(), along.list());
    require_same(gd::evaluate(formula), stored);
    REQUIRE_AS_STORED(gd::divide(o.a.view, x, gd::guard{0.5, 3}));
    REQUIRE_AS_STORED(gd::reciprocal(x));
    REQUIRE_AS_STORED(gd::sum(x, along, gd::parallel_on(executor, 3)));
    REQUIRE_AS_STORED(gd::mean(x, along, gd::skip_nan));
    REQUIRE_AS_STORED(gd::norm(x, along));
    REQUIRE_AS_STORED(gd::amin(x, along, gd::if_empty{0}));
    REQUIRE_AS_STORED(gd::variance(x, along));
    REQUIRE_AS_STORED(gd::weighted_mean(x, x, along));
    REQUIRE_AS_STORED(gd::argmax(x, along, gd::if_empty{-1}));
    REQUIRE_AS_STORED(gd::normalize(x, along));
    REQUIRE_AS_STORED(gd::softmax(x, along));
  }
}

TEST_CASE("distances are those of stored differences, through second tries too") {
  generator random(7);
  for (int trial = 0; trial < 200; ++trial) {
    gd::tensor<float> a({random.between(1, 70), random.between(1, trial % 2 == 0 ? 15 : 600)});
    gd::tensor<float> b({a.shape()[1]});
    const double scales[] = {1, 1e-30, 1e30};
    const double scale = scales[trial % 3];
    for (float& x : a) x = static_cast<float>(scale * random.normal());
    for (float& x : b) x = static_cast<float>(scale * random.normal());
    if (trial % 5 == 0) *a.data() = NAN;
    const auto formula = gd::lazy(a) - b;
    const auto stored = gd::evaluate(formula);
    const gd::axes along{random.between(0, 1)};
    CAPTURE(trial, a.shape(), along.list());
    REQUIRE_AS_STORED(gd::norm(x, along));
    REQUIRE_AS_STORED(gd::norm(x, along, gd::by::max, gd::skip_nan));
    REQUIRE_AS_STORED(gd::norm(x, along, gd::by::l1, gd::where(gd::lazy(a) > 0)));
    REQUIRE_AS_STORED(gd::amax(x, along));
  }
}

TEST_CASE("threads give a long formula the bits of its stored value") {
  generator random(2);
  thread_executor executor;
  gd::tensor<float> a({600, 701});
  for (float& e : a) e = static_cast<float>(random.normal());
  const auto formula = gd::lazy(a) * a.view().slice(0, 0, 1);
  const auto stored = gd::evaluate(formula, gd::parallel_on(executor, 3));
  for (const gd::axes& along : {gd::axes{0}, gd::axes{1}, gd::axes{0, 1}})
    require_same(gd::sum(formula, along, gd::parallel_on(executor, 3)), gd::sum(stored, along));
  CHECK(executor.calls > 1);
}

TEST_CASE("every operation of a formula rounds once") {
  generator random(3);
  const gd::dims shape{1001};
  const auto any = [&] { return random.any<float>(); };
  const scattered<float> x(shape, random, any);
  const scattered<float> y(shape, random, any);
  const scattered<float> out(shape, random);
  const auto a = gd::lazy(x.view);
  const auto b = gd::lazy(y.view);
  const auto require = [&](const auto& formula, const std::function<real(real, real)>& expected) {
    gd::evaluate(formula, out.view);
    require_elements(out, [&](const gd::dims& i) {
      return nearest<float>(expected(at(x.view, i), at(y.view, i)));
    });
  };
  require(gd::sqrt(gd::abs(-a)) / b + 0.1, [](real p, real q) {
    return nearest<float>(nearest<float>(std::sqrt(std::fabs(p))) / q) + 0.1F;
  });
  require(square(a - b) + b, [](real p, real q) {
    const real d = nearest<float>(p - q);
    return nearest<float>(d * d) + q;
  });
  require(gd::max(gd::min(a, b), -1), [](real p, real q) {
    if (std::isnan(p) || std::isnan(q)) return real{NAN};
    return std::max<real>(p < q || (p == q && std::signbit(p)) ? p : q, -1);
  });
  require(gd::select((a <= b && !(a == 0)) || (a > 2 && a != b) || (b >= 30 && b < 35), a, 7),
          [](real p, real q) {
            return (p <= q && p != 0) || (p > 2 && p != q) || (q >= 30 && q < 35) ? p : 7;
          });
  require(gd::quotient(a, y.view, gd::guard{0.25, 3}),
          [](real p, real q) { return std::fabs(q) > 0.25 ? p / q : 3; });
}

TEST_CASE("min and max of a formula order zeros and pass on NaN") {
  // In rising order, after the two NaN.
  const float numbers[] = {NAN, -NAN, -INFINITY, -2, -1e-45F, -0.0F, 0, 1e-45F, 3, INFINITY};
  const gd::view row(numbers, {1, 10}), column(numbers, {10, 1});
  const auto least = gd::evaluate(gd::min(gd::lazy(row), column));
  const auto greatest = gd::evaluate(gd::max(gd::lazy(row), column));
  for (int i = 0; i < 100; ++i) {
    const int low = std::min(i / 10, i % 10), high = std::max(i / 10, i % 10);
    CAPTURE(i);
    REQUIRE(same(least.data()[i], numbers[low]));
    REQUIRE(same(greatest.data()[i], numbers[low < 2 ? low : high]));
  }
}

TEST_CASE("integers enter a formula as floats, and leave as divide stores them") {
  const std::uint16_t nir[] = {1, 0, 65535};
  const std::uint16_t red[] = {3, 0, 65535};
  CHECK(values(gd::divide(gd::lazy(nir) - red, gd::lazy(nir) + red, gd::guard{0, -2})) ==
        list{-0.5, -2, 0});
  std::uint8_t bytes[3];
  gd::evaluate(gd::lazy(red) / 2 - nir + 2, bytes);
  CHECK(values(bytes) == list{2, 2, 0});
  const std::int32_t large[] = {(1 << 24) + 1};
  CHECK(gd::evaluate(gd::lazy(large) + 2)(0) == 0x1p24 + 3);
}

TEST_CASE("no formula allocates with an out") {
  gd::tensor<float> a({300, 301});
  gd::tensor<float> out(a.shape());
  gd::tensor<float> row({301});
  gd::fill(a, 2);
  const auto formula = gd::lazy(a) * a.view().slice(0, 0, 1);
  CHECK(allocations([&] {
          gd::evaluate(formula, out);
          gd::divide(formula, formula, out, gd::checked{});
          gd::normalize(formula, gd::axes{0}, out);
          gd::mean(formula, gd::axes{0}, row, gd::where(formula > 1));
        }) == 0);
  CHECK(row(300) == 4);
}

TEST_CASE("the longest formulas that a reduction takes fit its scratch memory") {
  generator random(5);
  const auto sixteen = [](const gd::view<double>& x) {
    const auto two = gd::lazy(x) + x;
    const auto four = two + two;
    const auto eight = four + four;
    return eight + eight;
  };
  const gd::dims shapes[] = {
      {2, 3, 40'000}, {40'000, 3, 2}, {3, 900, 30}, {300, 2, 300}, {9, 9, 9}};
  for (const gd::dims& shape : shapes) {
    for (const gd::axes& along : {gd::axes{0}, gd::axes{1}, gd::axes{2}, gd::axes{0, 2}}) {
      // Sums of these are exact, in any order.
      const scattered<double> x(shape, random, [&] { return random.between(0, 9); });
      const auto formula = sixteen(x.view);
      const auto stored = gd::evaluate(formula);
      CAPTURE(shape, x.view.strides());
      require_same(gd::weighted_mean(formula, formula, along, gd::where(formula > 20)),
                   gd::weighted_mean(stored, stored, along, gd::where(gd::lazy(stored) > 20)));
    }
  }
}

TEST_CASE("the lanes past the end of a formula raise no flag") {
  for (std::size_t n = 1; n < 70; ++n) {
    const std::vector<float> a(n, 1), b(n, 2);
    std::vector<float> out(n);
    const auto ratio = gd::lazy(a) / (gd::lazy(b) - 1) + gd::lazy(a) / b;
    CHECK(raised_flags([&] {
            gd::evaluate(ratio, out);
            out[0] = gd::sum(ratio) + gd::variance(ratio) + gd::amax(ratio);
            gd::softmax(ratio, gd::axes{0}, out);
            gd::sum(gd::lazy(a) / b, gd::axes{}, out);
          }) == 0);
  }
}

TEST_CASE("a nodata value is rounded as the elements were") {
  const gd::half x[] = {gd::half(1), gd::half(-9999), gd::half(3)};
  CHECK(gd::mean(x, gd::where(gd::lazy(x) != -9999)) == 2);
  CHECK(gd::sum(x, gd::where(gd::lazy(x) == -9999)) == -10000);
  const gd::half edges[] = {gd::limits<gd::half>::infinity(), gd::half(0)};
  CHECK(gd::sum(gd::select(gd::lazy(edges) == 1e6 || gd::lazy(edges) == 1e-30, 1, 0)) == 0);
}

TEST_CASE("a scalar beyond the range of the elements compares as it is") {
  const float most = gd::limits<float>::max(), least = gd::limits<float>::denorm_min();
  const std::vector<float> numbers{-INFINITY, -most, -least, 0, least, most, INFINITY};
  const auto x = gd::lazy(numbers);
  for (const double scalar : {-1e300, -1e-300, 1e-300, 1e300}) {
    const auto below =
        std::count_if(numbers.begin(), numbers.end(), [&](double e) { return e < scalar; });
    CAPTURE(scalar);
    CHECK((gd::count(x < scalar) == below && gd::count(x <= scalar) == below));
    CHECK((gd::count(x > scalar) == 7 - below && gd::count(scalar <= x) == 7 - below));
  }
}

TEST_CASE("a wider out or accumulator widens the formula") {
  const std::uint16_t a[] = {4097};
  double out[1];
  gd::evaluate(gd::lazy(a) * a, out);
  CHECK(out[0] == 16785409);
  CHECK(static_cast<double>(gd::sum(gd::lazy(a) * a, gd::accumulate_in<double>)) == 16785409);
  gd::sum(gd::lazy(a) * a, gd::axes{}, out);
  CHECK(out[0] == 16785409);
}

TEST_CASE("the fallback of a quotient must fit the out") {
  const float a[] = {1}, b[] = {0};
  gd::half halves[1];
  std::uint8_t bytes[1];
  CHECK_THROWS_AS(gd::evaluate(gd::quotient(a, b, gd::guard{0, 1e6}), halves),
                  std::invalid_argument);
  CHECK_THROWS_AS(gd::evaluate(gd::quotient(a, b, gd::guard{0, -1}), bytes), std::invalid_argument);
}

TEST_CASE("an array, a formula and axes are taken wherever their meaning is plain") {
  const float x[] = {1, 2, 3}, gain[] = {1, 1, 1};
  float out[3];
  CHECK(values(gd::evaluate(x)) == list{1, 2, 3});
  gd::filter(gd::lazy(x) * 2, gd::axes{0}, {0, 1, 0}, out);
  CHECK(values(out) == list{2, 4, 6});
  gd::softmax(x, out);
  CHECK(values(out) == values(gd::softmax(x)));
  const float twos[] = {2, 2, 2};
  CHECK(values(gd::rms_norm(x, gd::affine(1 + gd::lazy(gain)))) ==
        values(gd::rms_norm(x, gd::affine(twos))));
  float best[1];
  int where[1];
  gd::top_k(x, gd::axes{0}, best, where);
  CHECK((best[0] == 3 && where[0] == 2));
}
