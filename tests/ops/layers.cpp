#include <guardiv/guardiv.hpp>

#include "support/masked.hpp"

using namespace test;

namespace {

template <class T>
constexpr real u = roundoff<std::conditional_t<sizeof(T) == 8, double, float>>;

/// Rows at any scale, and now and then constant ones.
template <class T>
std::function<T(generator&)> hard_rows() {
  return [make = at_any_scale<T>(), last = T(1), constant = false](generator& random) mutable {
    if (random.one_in(400)) constant = !constant && random.one_in(2);
    return constant ? last : last = make(random);
  };
}

template <class T>
T logit(generator& random) {
  if (random.one_in(3000)) return gd::limits<T>::quiet_nan();
  if (random.one_in(500)) return random.one_in(2) ? gd::limits<T>::max() : T(-1e4);
  return random.one_in(9) ? gd::limits<T>::negative_infinity()
                          : T(random.normal(random.one_in(4) ? -90 : 0) * 3);
}

template <class T>
row_reference normalized(bool centres, real epsilon, real gain = 1, real bias = 0) {
  return [=](const std::vector<real>& x) {
    const real first = centres && !x.empty() ? x[0] : 0;
    const real mean = centres ? mean_offset(x) : 0;
    const real root = std::sqrt(
        (centres ? variance_of(x) : total(x, [](real e) { return e * e; }) / count_of(x)) +
        epsilon);
    return [=](real e) {
      const real z = root == 0 ? 0 : (e - first - mean) / root;
      const real error = centres ? 24 * (std::fabs(z) + 1) : 10 * std::fabs(z);
      return expectation{z * gain + bias, u<T> * (error * std::fabs(gain) + std::fabs(bias)) +
                                              (1 + std::fabs(gain)) * ulp<T>(0)};
    };
  };
}

struct exponentials {
  explicit exponentials(const std::vector<real>& x)
      : log_count(std::log(std::max<real>(count_of(x), 1))) {
    for (const real e : x) greatest = std::max(greatest, e);
    sum = total(x, [&](real e) { return e == -INFINITY ? 0 : std::exp(e - greatest); });
  }
  real greatest = -INFINITY;
  real sum;
  real log_count;
};

template <class T>
std::function<expectation(real)> shares(const std::vector<real>& x) {
  return [all = exponentials(x)](real e) {
    if (e == -INFINITY) return expectation{0 * all.sum};
    const real share = std::exp(e - all.greatest) / all.sum;
    using C = std::conditional_t<sizeof(T) == 8, double, float>;
    return expectation{
        share, u<T> * (20 + all.log_count + all.greatest - e) * share + gd::limits<C>::min()};
  };
}

template <class T>
std::function<expectation(real)> log_shares(const std::vector<real>& x) {
  return [all = exponentials(x)](real e) {
    const real result = all.sum == 0 ? -INFINITY : e - all.greatest - std::log(all.sum);
    return expectation{result, u<T> * (16 + 6 * all.log_count + 2 * std::fabs(result))};
  };
}

template <class T>
expectation log_total(const std::vector<real>& x) {
  const exponentials all(x);
  return {all.greatest + std::log(all.sum), u<T> * (16 + 6 * all.log_count)};
}

}  // namespace

TEMPLATE_TEST_CASE("layer norms and RMS norms keep their bounds", "", float, double) {
  using T = TestType;
  const T numbers[] = {T(-1.7), T(0.3)};
  const gd::view gain(numbers, {});
  const gd::view bias(numbers + 1, {});
  for (const double e : {1e-5, 0.0}) {
    CAPTURE(e);
    require_rows<T, T>(hard_rows<T>(), normalized<T>(true, e, gain(), bias()), false,
                       WITHOUT_MASK(gd::layer_norm, gd::epsilon{e}, gd::affine(gain, bias)));
    require_rows<T, T>(hard_rows<T>(), normalized<T>(false, e, gain()), false,
                       WITHOUT_MASK(gd::rms_norm, gd::epsilon{e}, gd::affine(gain)));
  }
}

TEST_CASE("so they do under a mask, and on narrow floats") {
  using gd::bfloat16, gd::half;
  require_rows<float, float>(hard_rows<float>(), normalized<float>(true, 1e-5), true,
                             UNDER_MASK(gd::layer_norm));
  require_rows<float, float>(hard_rows<float>(), normalized<float>(false, 1e-5), true,
                             UNDER_MASK(gd::rms_norm));
  require_rows<half, half>(near_one<half>, normalized<half>(true, 1e-5), false,
                           WITHOUT_MASK(gd::layer_norm));
  require_rows<bfloat16, bfloat16>(hard_rows<bfloat16>(), normalized<bfloat16>(false, 1e-5), false,
                                   WITHOUT_MASK(gd::rms_norm));
}

TEST_CASE("a gain and a bias broadcast to the elements") {
  generator random(5);
  const auto normal = [&] { return random.normal(); };
  for (int trial = 0; trial < 100; ++trial) {
    const masked_case<float> c(random, near_one<float>, false);
    const scattered<float> gain(random.broadcastable(c.shape), random, normal);
    const scattered<float> bias(random.broadcastable(c.shape), random, normal);
    const scattered<float> out(c.shape, random);
    gd::layer_norm(c.x.view, gd::axes{c.axes}, out.view, gd::affine(gain.view, bias.view));
    const auto plain = expected_rows(c, normalized<float>(true, 1e-5), 0);
    require_expected(out, [&, all = plain.view()](const gd::dims& i) {
      return expectation{at(all, i).value * at(gain.view, i) + at(bias.view, i),
                         at(all, i).bound * std::fabs(at(gain.view, i))};
    });
  }
}

TEST_CASE("a NaN spoils its row alone, and a row with no spread gives the bias") {
  const float x[] = {1, NAN, 5, 5};
  const float gain[] = {2, 2};
  const float bias[] = {3, 4};
  const auto y =
      gd::layer_norm(gd::view(x, {2, 2}), gd::axes{1}, gd::epsilon{0}, gd::affine(gain, bias));
  CHECK((std::isnan(y(0, 0)) && std::isnan(y(0, 1)) && y(1, 0) == 3 && y(1, 1) == 4));
  const auto z = gd::rms_norm(gd::view(x, {2, 2}), gd::axes{1}, gd::epsilon{0}, gd::affine(gain));
  CHECK((std::isnan(z(0, 0)) && std::isnan(z(0, 1)) && std::fabs(z(1, 0) - 2) < 1e-6));
  CHECK_THROWS_AS(gd::epsilon{-1}, std::invalid_argument);
  CHECK_THROWS_AS(gd::rms_norm(x, gd::affine(gain)), gd::shape_error);
}

TEMPLATE_TEST_CASE("softmax and its logarithms keep their bounds", "", float, double) {
  using T = TestType;
  require_rows<T, T>(logit<T>, shares<T>, false, WITHOUT_MASK(gd::softmax));
  require_rows<T, T>(hard_rows<T>(), shares<T>, false, WITHOUT_MASK(gd::softmax));
  require_rows<T, T>(logit<T>, log_shares<T>, true, UNDER_MASK(gd::log_softmax), -INFINITY);
  require_masked<T, T>(logit<T>, log_total<T>, UNDER_MASK(gd::logsumexp));
}

TEST_CASE("so does softmax under a mask, and on narrow floats") {
  require_rows<float, float>(logit<float>, shares<float>, true, UNDER_MASK(gd::softmax));
  require_rows<gd::half, gd::half>(logit<gd::half>, shares<gd::half>, true,
                                   UNDER_MASK(gd::softmax));
}

TEST_CASE("the exponential and the logarithm keep their bounds") {
  generator random(6);
  for (int i = 0; i < 200'000; ++i) {
    const double x =
        -std::ldexp(std::fabs(random.normal()), static_cast<int>(random.between(-9, 9)));
    const auto near = [&]<class T>(T given) {
      const real exact = std::exp(real{given});
      return std::fabs(gd::detail::exponential(given) - exact) <=
             std::max<real>(4 * u<T> * exact, gd::limits<T>::min());
    };
    const double y = 1 - x;
    if (!near(x) || !near(static_cast<float>(x)) ||
        std::fabs(gd::detail::logarithm(y) - std::log(real{y})) > 4 * u<double> * std::log(real{y}))
      FAIL("at " << x);
  }
  CHECK(gd::detail::exponential(0.0F) == 1);
}

TEST_CASE("a gain of doubles is not narrowed to floats") {
  const float x[] = {0, 1e-30F, 1, 1};
  const double gain[] = {1e40, 1e40, 1, 1};
  const auto y = gd::rms_norm(x, gd::affine(gain), gd::epsilon{0});
  CHECK(y(0) == 0);
  CHECK(std::fabs(y(1) / (x[1] * 1e40L * std::sqrt(2.0L)) - 1) <= 2 * u<float>);
}

TEST_CASE("an infinite element leaves NaN in its row") {
  const float x[] = {1, INFINITY, 2};
  for (const float e : gd::softmax(x)) CHECK(std::isnan(e));
  for (const float e : gd::layer_norm(x)) CHECK(std::isnan(e));
  const auto y = gd::rms_norm(x);
  CHECK((y(0) == 0 && std::isnan(y(1)) && y(2) == 0));
}

TEST_CASE("a logarithm of a sum near 1 keeps its digits") {
  const auto close = [](real x, real expected) {
    return std::fabs(x - expected) <= 4 * ulp<float>(expected);
  };
  CHECK(close(gd::logsumexp(std::vector<float>{-19, 0, -20}),
              std::log1p(std::exp(-19.0L) + std::exp(-20.0L))));
  for (const std::size_t length : {3UL, 40UL}) {
    std::vector<float> x{25, 7, 5};
    x.resize(length, -100);
    CHECK(close(gd::log_softmax(x)(0), -std::log1p(std::exp(-18.0L) + std::exp(-20.0L))));
  }
  CHECK(gd::logsumexp(std::vector<float>{1, INFINITY}) == INFINITY);
}
