#include <guardiv/ops/moving_variance.hpp>

#include "support/series.hpp"
#include "support/thread_executor.hpp"

using namespace test;

namespace {

/// With `lost` degrees of freedom, and -1 where none is left.
template <class Out>
series_reference window_spreads(bool root, real lost = 0) {
  return by_window([=](const std::vector<real>& x) {
    if (count_of(x) <= lost) return expectation{-1};
    const real variance = variance_of(x) * count_of(x) / (count_of(x) - lost);
    const real result = root ? std::sqrt(variance) : variance;
    return result == 0 ? expectation{0} : expectation{result, 4 * roundoff<Out> * result};
  });
}

const auto variances = [](const auto& x, std::int64_t axis, std::int64_t window, const auto& out,
                          const auto& /*where*/) { gd::moving_variance(x, axis, window, out); };

}  // namespace

TEMPLATE_TEST_CASE("a moving variance sees its own window alone, beside any offset", "", float,
                   double) {
  using T = TestType;
  require_series<T, T>(price<T>, false, window_spreads<T>(false), variances);
  require_series<T, T>([](generator& r) { return r.any<T>(); }, false, window_spreads<T>(false),
                       variances);
  for (const auto& make : {at_any_scale<T>(), std::function(with_nan<T>)}) {
    require_series<T, T>(make, true, window_spreads<T>(true, 1), [](const auto&... all) {
      gd::moving_stddev(all..., gd::skip_nan, gd::ddof{1}, gd::guard{0, -1});
    });
  }
}

TEST_CASE("so does one of 64-bit integers") {
  using T = std::int64_t;
  require_series<T, double>([](generator& r) { return r.any<T>(); }, false,
                            window_spreads<double>(false), variances);
  require_series<T, double>([](generator& r) { return gd::limits<T>::max() - r.between(0, 3); },
                            false, window_spreads<double>(false), variances);
}

TEST_CASE("a huge value leaves no trace in a deviation, and equal values give 0") {
  for (const int window : {7, 365, 40'000}) {
    gd::tensor<float> x({100'000}), out(x.shape());
    for (float& e : x) e = 50'000.1F;
    x(window) = 3e38F;
    gd::moving_stddev(x, 0, window, out);
    const real n = window, spike = (x(window) - real{x(0)}) * std::sqrt(n - 1) / n;
    const auto expected = [&](const gd::dims& i) { return i[0] / window == 1 ? spike : 0; };
    require_close(
        x.shape(), [&](const gd::dims& i) { return out(i[0]); }, expected,
        [&](const gd::dims& i) { return 5 * roundoff<float> * expected(i); });
  }
}

TEMPLATE_TEST_CASE("a moving deviation has the same bits in any layout and on threads", "", float,
                   double) {
  thread_executor executor;
  for (const int window : {7, 130}) {
    require_same_in_any_batch<TestType>(
        gd::parallel_on(executor, 3),
        [&](const auto& x, int axis, const auto& out, const auto& threads) {
          gd::moving_stddev(x, axis, window, out, gd::skip_nan, threads);
        });
  }
}

TEST_CASE("a moving variance takes the heap that the docs give") {
  const std::int64_t window = 9000, rows = 8;
  gd::tensor<double> x({20'000, rows});
  CHECK(allocated_bytes([&] { gd::moving_variance(x, 0, window, x); }) <=
        rows * (window * 8 + 4 * (window * 40 / 64 + 3072)));
}

TEST_CASE("a moving variance refuses bad arguments before anything is written") {
  const float x[] = {1, 2, 4};
  float out[] = {7, 7, 7};
  CHECK_THROWS_WITH(gd::moving_variance(x, 0, 0, out),
                    ContainsSubstring("moving_variance: the window must be at least 1"));
  CHECK_THROWS_AS(gd::moving_variance(x, 0, 2, gd::view(out, {2})), gd::shape_error);
  CHECK(refused_index([&] { gd::moving_variance(x, 0, 2, out, gd::ddof{1}, gd::checked{}); }) == 0);
  const float gaps[] = {1, NAN, NAN};
  CHECK(refused_index([&] { gd::moving_variance(gaps, 0, 2, out, gd::skip_nan, gd::checked{}); }) ==
        2);
  CHECK(values(out) == list{7, 7, 7});
}
