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

TEST_CASE("top_k refuses a k that it cannot fill") {
  float x[] = {1, NAN, 3};
  float best[] = {7, 7, 7, 7};
  int where[] = {7, 7, 7, 7};
  CHECK_THROWS_WITH(gd::top_k(x, 0, best, where), ContainsSubstring("k is 4"));
  CHECK_THROWS_WITH(gd::top_k(x, 0, gd::view(best, {3}), gd::view(where, {3}), gd::skip_nan),
                    ContainsSubstring("fewer than k"));
  CHECK_THROWS_AS(gd::top_k(x, 0, gd::view(best, {2}), where), gd::shape_error);
  CHECK((values(best) == list{7, 7, 7, 7} && values(where) == list{7, 7, 7, 7}));
  gd::top_k(gd::lazy(x) * 2, 0, gd::view(x, {2}), gd::view(where, {2}), gd::skip_nan);
  CHECK((values(x) == list{6, 2, 3} && values(where) == list{2, 0, 7, 7}));
}
