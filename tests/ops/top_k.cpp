#include <guardiv/ops/top_k.hpp>

#include "support/masked.hpp"

using namespace test;

namespace {

/// NaN first, then the greatest, with +0 before -0.
bool comes_before(real a, real b) {
  if (std::isnan(a) || std::isnan(b)) return !std::isnan(b);
  return a > b || (a == b && !std::signbit(a) && std::signbit(b));
}

}  // namespace

TEMPLATE_TEST_CASE("top_k is the start of a stable sort", "", float, gd::half, std::uint64_t) {
  using T = TestType;
  generator random(1);
  for (int trial = 0; trial < 120; ++trial) {
    const std::int64_t n = random.between(1, trial % 4 == 0 ? 3000 : 100);
    const gd::dims shape{random.between(1, 3), n, random.between(1, 3)};
    const scattered<T> x(shape, random, [&] {
      return trial % 2 == 0 ? random.any<T>() : T(random.between(0, 999));
    });
    const scattered<bool> mask({n, 1}, random, [&] { return trial % 3 != 0 || !random.one_in(3); });
    std::vector<std::int64_t> present;
    for (std::int64_t i = 0; i < n; ++i) {
      if (mask.view(i, 0)) present.push_back(i);
    }
    const std::int64_t k =
        random.between(0, std::min<std::int64_t>(std::ssize(present), random.one_in(2) ? 10 : n));
    const scattered<T> best({shape[0], k, shape[2]}, random);
    const scattered<std::int32_t> where(best.view.shape(), random);
    CAPTURE(trial, shape, k, x.view.strides());
    if (trial % 3 == 0) {
      gd::top_k(x.view, -2, best.view, where.view, gd::where(mask.view));
    } else {
      gd::top_k(x.view, 1, best.view, where.view);
    }
    gd::tensor<std::int64_t> order(best.view.shape());
    for_each_index({shape[0], shape[2]}, [&](const gd::dims& i) {
      auto sorted = present;
      std::stable_sort(sorted.begin(), sorted.end(), [&](std::int64_t a, std::int64_t b) {
        return comes_before(value(x.view(i[0], a, i[1])), value(x.view(i[0], b, i[1])));
      });
      for (std::int64_t j = 0; j < k; ++j)
        order(i[0], j, i[1]) = sorted[static_cast<std::size_t>(j)];
    });
    require_elements(where, [&](const gd::dims& i) { return value(at(order.view(), i)); });
    require_elements(
        best, [&](const gd::dims& i) { return value(x.view(i[0], at(order.view(), i), i[2])); });
  }
}

TEMPLATE_TEST_CASE("many rows have the top_k of each alone", "", float, gd::half, std::uint64_t) {
  using T = TestType;
  generator random(2);
  for (int trial = 0; trial < 76; ++trial) {
    const bool is_long = trial >= 60;
    const std::int64_t rows = random.between(16, trial % 6 == 0 && !is_long ? 1100 : 70);
    const std::int64_t n =
        is_long ? random.between(320, 900) : random.between(1, trial % 5 == 0 ? 260 : 20);
    const std::int64_t k = random.between(1, std::min<std::int64_t>(n, 66));
    const T lowest = static_cast<T>(std::is_integral_v<T> ? 0 : -INFINITY);
    const scattered<T> x({rows, n}, random, [&] {
      return random.one_in(3)   ? lowest
             : random.one_in(2) ? random.any<T>()
                                : T(random.between(0, 5));
    });
    gd::tensor<bool> mask({rows, n});
    for (std::int64_t r = 0; r < rows; ++r) {
      for (std::int64_t i = 0; i < n; ++i) mask(r, (r + i) % n) = i < k || random.one_in(2);
    }
    const scattered<T> best({rows, k}, random);
    const scattered<std::int32_t> where({rows, k}, random);
    CAPTURE(trial, rows, n, k, x.view.strides());
    gd::tensor<T> best_alone({rows, k});
    gd::tensor<std::int32_t> where_alone({rows, k});
    const auto search = [&](auto cut, auto values, auto positions) {
      if (trial % 2 == 0) return gd::top_k(cut(x.view), 1, cut(values), cut(positions));
      gd::top_k(cut(x.view), 1, cut(values), cut(positions), gd::where(cut(mask.view())));
    };
    search([](auto all) { return all; }, best.view, where.view);
    for (std::int64_t r = 0; r < rows; ++r)
      search([r](auto all) { return all.slice(0, r, r + 1); }, best_alone.view(),
             where_alone.view());
    require_elements(where, [&](const gd::dims& i) { return value(at(where_alone.view(), i)); });
    require_elements(best, [&](const gd::dims& i) { return value(at(best_alone.view(), i)); });
  }
}

TEST_CASE("top_k of many rows skips NaN, and names the first row that it cannot fill") {
  gd::tensor<float> x({40, 3}), best({40, 2});
  gd::tensor<int> where({40, 2});
  for (int r = 0; r < 40; ++r) x(r, r % 3) = NAN, x(r, (r + 1) % 3) = -INFINITY;
  gd::top_k(x, 1, best, where, gd::skip_nan);
  for (int r = 0; r < 40; ++r) {
    CAPTURE(r);
    REQUIRE((best(r, 0) == 0 && best(r, 1) == -INFINITY));
    REQUIRE((where(r, 0) == (r + 2) % 3 && where(r, 1) == (r + 1) % 3));
  }
  const auto before = values(where);
  x(37, 0) = x(38, 0) = NAN;
  CHECK_THROWS_WITH(gd::top_k(x, 1, best, where, gd::skip_nan), ContainsSubstring("row 37 has"));
  CHECK(values(where) == before);
}

TEMPLATE_TEST_CASE("top_k of short rows allocates nothing", "", std::uint8_t, float, double) {
  for (const int n : {8, 32, 64, 100, 128, 150, 256, 300}) {
    for (const int k : {1, 5, 16, 32, 64, 100}) {
      if (k > n) continue;
      const gd::tensor<TestType> x({100, n});
      gd::tensor<TestType> best({100, k});
      gd::tensor<float> of_formula({100, k});
      gd::tensor<int> where({100, k});
      CAPTURE(n, k);
      REQUIRE(allocations([&] {
                gd::top_k(x, 1, best, where);
                gd::top_k(gd::lazy(x) + x, 1, of_formula, where, gd::where(gd::lazy(x) >= 0));
              }) == 0);
    }
  }
}

TEST_CASE("top_k refuses a k that it cannot fill") {
  float x[] = {1, NAN, 3};
  float best[] = {7, 7, 7, 7};
  int where[] = {7, 7, 7, 7};
  CHECK_THROWS_WITH(gd::top_k(x, 0, best, where), ContainsSubstring("k is 4"));
  CHECK_THROWS_WITH(gd::top_k(x, 0, gd::view(best, {3}), gd::view(where, {3}), gd::skip_nan),
                    ContainsSubstring("fewer than k"));
  CHECK_THROWS_AS(gd::top_k(x, 0, gd::view(best, {2}), where), gd::shape_error);
  std::uint8_t narrow[4] = {};
  CHECK_THROWS_WITH(gd::top_k(std::vector<float>(300), 0, best, narrow),
                    ContainsSubstring("position 299 does not fit"));
  CHECK((values(best) == list{7, 7, 7, 7} && values(where) == list{7, 7, 7, 7}));
  gd::top_k(gd::lazy(x) * 2, 0, gd::view(x, {2}), gd::view(where, {2}), gd::skip_nan);
  CHECK((values(x) == list{6, 2, 3} && values(where) == list{2, 0, 7, 7}));
}
