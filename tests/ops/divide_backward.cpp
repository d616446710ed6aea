#include <guardiv/guardiv.hpp>

#include "support/check.hpp"
#include "support/guards.hpp"

using namespace test;

namespace {

/// Holds the gradients to central differences of Σ grad · forward(a, b).
template <class Guard>
void require_gradients(const Guard& guard, const std::function<real(real, real)>& forward,
                       bool with_zeros = true) {
  generator random(1);
  const auto away_from_edges = [&] {
    const double size = with_zeros && random.one_in(4) ? 0.1 : 0.5 + std::fabs(random.normal());
    return random.one_in(2) ? size : -size;
  };
  for (int trial = 0; trial < 100; ++trial) {
    const gd::dims whole = trial == 0 ? gd::dims{11, 9000} : random.shape();
    const scattered<double> a(random.broadcastable(whole), random, [&] { return random.normal(); });
    const scattered<double> b(random.broadcastable(whole), random, away_from_edges);
    const gd::dims shape = gd::divide(a.view, b.view).shape();
    const scattered<double> grad(shape, random, [&] { return random.normal(); });
    const scattered<double> grad_a(a.view.shape(), random);
    const scattered<double> grad_b(b.view.shape(), random);
    CAPTURE(trial, a.view.shape(), b.view.shape());
    gd::divide_backward(grad.view, a.view, b.view, grad_a.view, grad_b.view, guard);

    const scattered<real> by_a(a.view.shape(), random, [] { return 0; });
    const scattered<real> by_b(b.view.shape(), random, [] { return 0; });
    const real h = 1e-6L;
    for_each_index(shape, [&](const gd::dims& i) {
      const real x = at(a.view, i);
      const real y = at(b.view, i);
      at(by_a.view, i) += at(grad.view, i) * (forward(x + h, y) - forward(x - h, y)) / (2 * h);
      at(by_b.view, i) += at(grad.view, i) * (forward(x, y + h) - forward(x, y - h)) / (2 * h);
    });
    const auto bound = [](const gd::dims&) { return 1e-7L; };
    require_elements(
        grad_a, [&](const gd::dims& i) { return at(by_a.view, i); }, bound);
    require_elements(
        grad_b, [&](const gd::dims& i) { return at(by_b.view, i); }, bound);
  }
}

float gradient_of_b(float grad, float a, float b) {
  std::vector<float> out(19);
  gd::divide_backward(grad, a, std::vector(19, b), gd::none, out);
  CHECK(out.front() == out.back());
  return out.front();
}

/// Many rows of floats of any size over the same b. `divisor(b)` is what the guard divides by, or
/// infinity where it falls back.
template <class Guard>
void require_row_gradients(const Guard& guard, const std::function<real(real)>& divisor) {
  generator random(3);
  for (int trial = 0; trial < 40; ++trial) {
    const std::int64_t rows = random.between(8, 40);
    const std::int64_t columns = random.between(64, 100);
    const gd::dims shape{rows, random.between(1, 3), columns};
    const auto scale = static_cast<int>(random.between(-120, 120));
    const auto finite = [&] { return std::ldexp(random.normal(), random.one_in(2) ? scale : 0); };
    const scattered<float> grad(shape, random, finite);
    const scattered<float> a(shape, random, finite);
    gd::tensor<float> b({shape[1], columns});
    for (float& x : b) x = static_cast<float>(random.normal() * (scale > 0 ? 1e10 : 1));
    gd::tensor<float> grad_a(shape);
    const scattered<float> grad_b(b.shape(), random);
    gd::divide_backward(grad.view, a.view, b, grad_a, grad_b.view, guard);

    CAPTURE(trial, scale);
    for_each_index(b.shape(), [&](const gd::dims& j) {
      const real d = divisor(at(b.view(), j));
      real sum = 0;
      real size = 0;
      for (std::int64_t r = 0; r < rows; ++r) {
        const gd::dims i{r, j[0], j[1]};
        if (at(grad_a.view(), i) != nearest<float>(at(grad.view, i) / d)) FAIL("grad_a is off");
        const real term =
            d == at(b.view(), j) ? -value(at(grad.view, i)) * at(a.view, i) / d / d : 0;
        sum += term;
        size += std::fabs(term);
      }
      const real got = at(grad_b.view, j);
      REQUIRE((got == nearest<float>(sum) ||
               std::fabs(got - sum) <= ulp<float>(sum) / 2 + 0x1p-48L * size));
    });
    REQUIRE(grad_b.sentinels_intact());
  }
}

}  // namespace

TEST_CASE("gradients match finite differences under every guard") {
  const auto plain = [](real a, real b) { return a / b; };
  const auto guarded = [](real a, real b) { return std::fabs(b) > 0.25 ? a / b : 3; };
  require_gradients(gd::ieee, plain, false);
  require_gradients(gd::checked{0.25}, plain, false);
  require_gradients(gd::guard{0.25, 3}, guarded);
  require_gradients(gd::mark_nan{0.25}, guarded);
  require_gradients(gd::clamped{0.25}, [](real a, real b) {
    return a / std::copysign(std::max(std::fabs(b), 0.25L), b);
  });
  require_gradients(
      positive_only<false>{}, [](real a, real b) { return b > 0 ? a / b : 0; }, false);
}

TEST_CASE("float gradients of a shared row match a plain loop at any scale") {
  require_row_gradients(gd::ieee, [](real b) { return b; });
  require_row_gradients(gd::guard{0.25, 3},
                        [](real b) { return std::fabs(b) > 0.25 ? b : INFINITY; });
  require_row_gradients(gd::clamped{0.25},
                        [](real b) { return std::copysign(std::max(std::fabs(b), 0.25L), b); });
  require_row_gradients(positive_only<false>{}, [](real b) { return b > 0 ? b : INFINITY; });
}

TEST_CASE("a guarded column adds exactly 0, with no flag, while grad_a replaces grad") {
  gd::tensor<float> grad({9, 70});
  gd::tensor<float> a(grad.shape());
  std::vector<float> b(70, 2);
  std::fill(grad.begin(), grad.end(), 4);
  std::fill(a.begin(), a.end(), 3);
  b[5] = 0;
  grad(1, 5) = INFINITY;
  a(1, 5) = 0;
  a(2, 5) = INFINITY;
  CHECK(raised_flags([&] { gd::divide_backward(grad, a, b, grad, b, gd::guard{}); }) == 0);
  CHECK((b[5] == 0 && std::count(b.begin(), b.end(), -27) == 69));
  CHECK((grad(1, 5) == 0 && std::count(grad.begin(), grad.end(), 2) == 621));
}

TEST_CASE("a guarded position adds exactly 0") {
  list grad_a(2);
  list grad_b(2);
  gd::divide_backward(1, list{0, 1}, list{0, 2}, grad_a, grad_b, gd::guard{});
  CHECK((grad_a == list{0, 0.5} && grad_b == list{0, -0.25}));
  CHECK(raised_flags([&] {
          gd::divide_backward(list{NAN, 1}, list{INFINITY, 1}, list{0, 2}, grad_a, grad_b,
                              gd::guard{});
        }) == 0);
  CHECK((grad_a == list{0, 0.5} && grad_b == list{0, -0.25}));
}

TEST_CASE("nothing overflows on the way to a gradient that fits") {
  const auto near = [](float got, real want) {
    return std::fabs(got - want) <= 4 * ulp<float>(want);
  };
  CHECK(near(gradient_of_b(1, 1e-30F, 1e-30F), -1e30L));
  CHECK(gradient_of_b(0, 1e-30F, 1e-30F) == 0);
  CHECK(near(gradient_of_b(1e-30F, 1e30F, 1e-10F), -1e20L));
  CHECK(gradient_of_b(0, 1e30F, 1e-30F) == 0);
  generator random(2);
  for (int trial = 0; trial < 3000; ++trial) {
    const float g = random.any<float>();
    const float a = random.any<float>();
    const float b = random.any<float>();
    const real want = -value(g) * a / b / b;
    CAPTURE(g, a, b);
    if (std::isfinite(nearest<float>(want))) REQUIRE(near(gradient_of_b(g, a, b), want));
  }
}

TEST_CASE("nor on the way to a gradient of doubles") {
  generator random(3);
  list g(3000), a(g.size()), b(g.size()), first(g.size()), second(g.size());
  for (list* all : {&g, &a, &b})
    std::generate(all->begin(), all->end(), [&] { return random.any<double>(); });
  gd::divide_backward(g, a, b, first, second);
  for (std::size_t i = 0; i < g.size(); ++i) {
    const real want = -value(g[i]) * a[i] / b[i] / b[i];
    CAPTURE(g[i], a[i], b[i]);
    if (std::isfinite(nearest<double>(want)))
      REQUIRE(std::fabs(second[i] - want) <= 4 * ulp<double>(want));
  }
}

TEST_CASE("a summed gradient survives partial sums that overflow") {
  list grad(65536, 0x1p1015);
  std::fill(grad.begin() + 32769, grad.end(), -0x1p1015);
  list grad_b(1);
  gd::divide_backward(grad, list(grad.size(), 1), list{1}, gd::none, grad_b);
  CHECK(grad_b[0] == -0x1p1016);
}

TEST_CASE("a scalar denominator meets the same guard as in the division") {
  list grad_a(1, 5);
  gd::divide_backward(1, list{1}, 1e-7F, grad_a, gd::none, gd::guard{1e-7});
  CHECK(grad_a[0] == 0);
}

TEST_CASE("gradients are summed back to their operands' shapes") {
  float data[] = {2, 4, 6, 8, 10, 12};
  const gd::view a(data, {2, 3});
  const float twos[] = {2, 2, 2};
  gd::tensor<float> grad_a({2, 3});
  gd::tensor<float> grad_b({1, 3});
  gd::divide_backward(1, a, gd::view(twos, {1, 3}), grad_a, grad_b);
  CHECK((values(grad_a) == list(6, 0.5) && values(grad_b) == list{-2.5, -3.5, -4.5}));
  gd::half one[1];
  gd::divide_backward(1, a, gd::view(twos, {1}), gd::none, one);
  CHECK(one[0] == -10.5);
  float by_density[1];
  gd::divide_backward(1, std::vector{gd::float3{2, 4, 6}}, gd::view(twos, {1}), gd::none,
                      by_density);
  CHECK(by_density[0] == -3);

  CHECK_THROWS_AS(gd::divide_backward(1, a, twos, grad_a, grad_b), gd::shape_error);
  CHECK_THROWS_WITH(gd::divide_backward(1, a, a, grad_a, grad_a),
                    ContainsSubstring("overlap each other"));
  CHECK(refused_index([&] { gd::divide_backward(1, a, a, grad_a, gd::none, gd::checked{2}); }) ==
        0);
  // The gradient replaces its own source, in reverse.
  gd::divide_backward(a, a, 2, a.slice(1, 2, -1, -1), gd::none);
  CHECK(values(data) == list{3, 2, 1, 6, 5, 4});
}

TEMPLATE_TEST_CASE(
    "a summed gradient has the same bits in any layout, beside any columns and on threads", "",
    float, double) {
  using T = TestType;
  generator random(22);
  const auto make = [&] { return random.normal(3); };
  gd::tensor<T> g({500, 256}), a({500, 256}), row({256}), expected_a({256}), expected_b({256});
  for (auto* x : {&g, &a, &row}) std::generate(x->begin(), x->end(), [&] { return T(make()); });
  gd::divide_backward(g, a, row, gd::none, expected_b);
  gd::divide_backward(g, row, a, expected_a, gd::none);
  const auto turned_g = gd::evaluate(gd::lazy(g.view().transpose()));
  const auto turned_a = gd::evaluate(gd::lazy(a.view().transpose()));
  const auto last_first = [](int pieces, gd::task work) {
    while (pieces > 0) work(--pieces);
  };
  for (const std::int64_t width : {256, 37, 1}) {
    const auto cut = [&](auto x) { return x.slice(-1, 256 - width, 256); };
    for (const bool turned : {false, true}) {
      const auto grad = cut(turned ? turned_g.view().transpose() : std::as_const(g).view());
      const auto top = cut(turned ? turned_a.view().transpose() : std::as_const(a).view());
      gd::tensor<T> out({width});
      gd::divide_backward(grad, top, cut(row.view()), gd::none, out, gd::parallel_on(last_first));
      CHECK(values(out) == values(gd::evaluate(gd::lazy(cut(expected_b.view())))));
      gd::divide_backward(grad, cut(row.view()), top, out, gd::none, gd::parallel_on(last_first));
      CHECK(values(out) == values(gd::evaluate(gd::lazy(cut(expected_a.view())))));
    }
  }
}
