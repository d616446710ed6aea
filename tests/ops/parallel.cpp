#include <guardiv/guardiv.hpp>

#include <utility>

#include "support/check.hpp"
#include "support/thread_executor.hpp"

using namespace test;
using gd::axes;

TEST_CASE("threads share large work and get a plain loop's answers", "[usual_paths]") {
  thread_executor executor;
  const auto threads = gd::parallel_on(executor, 3);
  int seen = 0;
  const auto was_asked = [&] { return std::exchange(seen, executor.calls) < executor.calls; };
  constexpr std::int64_t n = 600'000;
  std::vector<float> a(n);
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<float>(i % 7);
  for (const std::int64_t columns : {3, 1000, 200'000}) {
    const gd::view x(a.data(), {n / columns, columns});
    const auto q = gd::divide(x, x.slice(0, 1, 2), gd::guard{}, threads);
    CHECK(was_asked());
    require_close(
        x.shape(), [&](const gd::dims& i) { return at(q.view(), i); },
        [&](const gd::dims& i) { return x(1, i[1]) == 0 ? 0 : at(x, i) / x(1, i[1]); });
    for (const int axis : {0, 1}) {
      const auto sums = gd::sum(x, axes{axis}, gd::keep_dims, threads);
      CHECK(was_asked());
      gd::tensor<float> expected(sums.shape());
      for_each_index(x.shape(), [&](const gd::dims& i) { at(expected.view(), i) += at(x, i); });
      REQUIRE(values(sums) == values(expected));
    }
  }
  CHECK(gd::sum(gd::view(a.data(), {7000}), threads) == 21000);
  CHECK_FALSE(was_asked());
#if defined(_OPENMP)
  CHECK(gd::sum(a, gd::parallel{}) == 1'799'995);
  CHECK(gd::sum(a, gd::parallel{std::size_t{2}}) == 1'799'995);
#endif
  CHECK_THROWS_AS(gd::parallel{0}, std::invalid_argument);
}

TEST_CASE("errors on other threads reach the caller, with the first index") {
  thread_executor executor;
  const auto threads = gd::parallel_on(executor, 7);
  std::vector<float> b(1'000'000, 1);
  b[900'000] = b[900'001] = b[300'000] = b[300'001] = NAN;
  CHECK(refused_index([&] { gd::divide(1, b, b, gd::checked{}, threads); }) == 300'000);
  CHECK(refused_index([&] {
          gd::mean(gd::view(b.data(), {500'000, 2}), axes{1}, gd::skip_nan, gd::checked{}, threads);
        }) == 150'000);
  std::vector<std::int64_t> counts(400'000, 1);
  counts.back() = INT64_MAX;
  CHECK_THROWS_AS(gd::sum(gd::view(counts.data(), {200'000, 2}), axes{1}, threads),
                  std::overflow_error);
  CHECK(executor.calls == 3);
}
