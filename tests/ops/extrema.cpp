#include <guardiv/guardiv.hpp>

#include <algorithm>

#include "support/reduction.hpp"
#include "support/thread_executor.hpp"

using namespace test;

namespace {

/// The position of the first NaN, or else of the first greatest of sign · x, with -0 below +0.
std::size_t best_of(const std::vector<real>& x, real sign, bool skip_nan = false) {
  std::size_t best = x.size();
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (std::isnan(x[i]) && !skip_nan) return i;
    if (std::isnan(x[i])) continue;
    const auto key = [&](std::size_t j) {
      return std::pair(sign * x[j], !std::signbit(sign * x[j]));
    };
    if (best == x.size() || key(i) > key(best)) best = i;
  }
  return best;
}

/// Few different values, so that there are ties; and in floats few NaN, so that some outputs have
/// none.
template <class T>
T with_ties(generator& random) {
  if constexpr (std::is_integral_v<T>) {
    return random.any<T>();
  } else {
    return random.one_in(30)  ? random.any<T>()
           : random.one_in(2) ? T(random.between(-2, 0))
                              : -T(random.between(0, 1));
  }
}

}  // namespace

TEMPLATE_TEST_CASE("extrema and their positions match a plain loop", "", float, double, gd::half,
                   std::uint8_t, std::int64_t) {
  using T = TestType;
  const auto extreme = [](real sign) {
    return [=](const auto& x) { return expectation{x[best_of(x, sign)]}; };
  };
  const auto position = [](real sign) {
    return [=](const auto& x) { return expectation{static_cast<real>(best_of(x, sign))}; };
  };
  require_reduction<T, T>(
      150, with_ties<T>, extreme(1), [](auto... a) { gd::amax(a...); }, true);
  require_reduction<T, double>(
      150, with_ties<T>, extreme(-1), [](auto... a) { gd::amin(a...); }, true);
  if constexpr (sizeof(T) != 8) {
    require_reduction<T, std::int32_t>(
        300, with_ties<T>, position(1), [](auto... a) { gd::argmax(a...); }, true);
  } else {
    require_reduction<T, std::int64_t>(
        300, with_ties<T>, position(-1), [](auto... a) { gd::argmin(a...); }, true);
  }
}

TEST_CASE("extrema of a few values") {
  CHECK(gd::amax(list{-10}) == -10);
  CHECK(gd::amin(std::vector{gd::half(3), gd::half(1), gd::half(4)}) == gd::half(1));
  CHECK(gd::argmax(std::vector{3.0F, NAN, 1.0F, 5.0F}) == 1);
  CHECK(gd::argmax(std::vector(70000, -INFINITY)) == 0);
  CHECK_THROWS_WITH(gd::amax(list{}), "guardiv::amax: an axis of extent 0 has no extremum");
  std::int8_t small = 0;
  CHECK_THROWS_WITH(gd::argmax(std::vector(129, 0.0F), gd::axes{0}, gd::view(&small, {})),
                    ContainsSubstring("position 128"));
  CHECK_THROWS_AS(gd::amax(std::vector<std::uint8_t>{200}, gd::axes{0}, gd::view(&small, {})),
                  std::overflow_error);
}

TEST_CASE("the first of equal extrema wins in long rows, forward and reversed") {
  generator random(2);
  for (int trial = 0; trial < 100; ++trial) {
    const std::int64_t n = random.between(4000, 40000);
    gd::tensor<float> x({n});
    for (float& e : x) e = static_cast<float>(random.normal(-10));
    const float tops[] = {5, 0, -0.0F, NAN, -NAN};
    for (int i = 0; i < 3; ++i) x(random.between(0, n - 1)) = tops[random.between(0, trial % 5)];
    std::vector<real> wide(x.begin(), x.end());
    REQUIRE(gd::argmax(x) == static_cast<std::int64_t>(best_of(wide, 1)));
    std::reverse(wide.begin(), wide.end());
    REQUIRE(gd::argmax(x.view().slice(0, n - 1, -1, -1)) ==
            static_cast<std::int64_t>(best_of(wide, 1)));
  }
}

TEMPLATE_TEST_CASE("a position is right wherever it lies in a long row or column", "", float,
                   double, gd::half, std::uint8_t, std::int32_t) {
  using T = TestType;
  generator random(3);
  for (int trial = 0; trial < 60; ++trial) {
    const std::int64_t n = random.between(1, trial % 4 == 0 ? 40000 : 1500);
    const std::int64_t outputs = trial % 4 == 0 ? 2 : random.between(1, 40);
    const bool across = random.one_in(2), shares_mask = random.one_in(2);
    gd::tensor<T> memory(across ? gd::dims{n, outputs} : gd::dims{outputs, n});
    const auto x = across ? memory.view().transpose() : memory.view();
    gd::tensor<bool> mask({shares_mask ? 1 : outputs, n});
    for (bool& present : mask) present = random.one_in(3);
    // Slow slopes have ties in neighbouring lines and blocks, and the least value has the key of
    // nothing.
    const std::int64_t slope = std::int64_t{trial % 3} * 50;
    for (std::int64_t r = 0; r < outputs; ++r) {
      for (std::int64_t i = 0; i < n; ++i) {
        const std::int64_t level = i * slope / n + random.between(0, 2);
        x(r, i) = trial % 5 == 0              ? gd::limits<T>::lowest()
                  : random.between(1, n) == 1 ? random.any<T>()
                                              : T(level);
      }
    }
    const auto all = gd::argmax(x, gd::axes{1});
    const auto some = gd::argmax(x, gd::axes{1}, gd::where(mask), gd::if_empty{-1});
    for (std::int64_t r = 0; r < outputs; ++r) {
      std::vector<real> row, kept;
      std::vector<std::int64_t> places;
      for (std::int64_t i = 0; i < n; ++i) {
        row.push_back(value(x(r, i)));
        if (mask(shares_mask ? 0 : r, i)) kept.push_back(row.back()), places.push_back(i);
      }
      CAPTURE(trial, n, outputs, across, r);
      REQUIRE(all(r) == static_cast<std::int64_t>(best_of(row, 1)));
      REQUIRE(some(r) == (kept.empty() ? -1 : places[best_of(kept, 1)]));
    }
  }
}

TEST_CASE("positions over several axes are row-major in any order of memory") {
  generator random(4);
  for (int trial = 0; trial < 150; ++trial) {
    const auto extent = [&] { return random.between(2, random.one_in(3) ? 150 : 12); };
    const gd::dims shape{random.one_in(2) ? 1 : random.between(2, 40), extent(), extent()};
    const scattered<float> x(shape, random, [&] { return random.between(0, 20 * trial); });
    const auto found = gd::argmax(x.view, gd::axes{1, 2});
    for (std::int64_t r = 0; r < shape[0]; ++r) {
      std::vector<real> row;
      for (std::int64_t i = 0; i < shape[1] * shape[2]; ++i)
        row.push_back(x.view(r, i / shape[2], i % shape[2]));
      CAPTURE(shape, x.view.strides(), r);
      REQUIRE(found(r) == static_cast<std::int64_t>(best_of(row, 1)));
    }
    // A total beside them keeps the bits that it has alone, so all of these are 0.
    const scattered<float> y(shape, random, [&] { return random.normal(); });
    const auto sums = gd::sum(y.view, gd::axes{1, 2}, gd::keep_dims);
    const auto zeros = abs(gd::lazy(y.view) * (gd::row::sum(y.view) - sums));
    REQUIRE(gd::amax(gd::argmax(zeros, gd::axes{1, 2})) == 0);
  }
}

TEST_CASE("short runs that are converted need no heap", "[usual_paths]") {
  gd::tensor<gd::float8_e5m2> memory({2000, 5});
  memory(1500, 2) = gd::float8_e5m2(3);
  for (std::int64_t rows = 1600; rows <= 2000; rows += 20) {
    const auto crop = memory.view().slice(0, 0, rows).slice(1, 0, 4);
    std::int64_t found = 0;
    REQUIRE(allocations([&] { found = gd::argmax(crop); }) == 0);
    REQUIRE(found == 4 * 1500 + 2);
  }
}

TEST_CASE("extrema can skip NaN, but need something else") {
  generator random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<float> x(static_cast<std::size_t>(random.between(1, 600)));
    for (float& e : x)
      e = random.one_in(2) ? std::copysign(NAN, with_ties<float>(random))
                           : with_ties<float>(random);
    x.back() = INFINITY;
    const std::vector<real> wide(x.begin(), x.end());
    REQUIRE(gd::argmin(x, gd::skip_nan) == static_cast<std::int64_t>(best_of(wide, -1, true)));
    REQUIRE(gd::amax(x, gd::skip_nan) == INFINITY);
  }
  const float rows[] = {1, NAN, NAN, NAN};
  float out[] = {7, 7};
  CHECK_THROWS_WITH(gd::amax(gd::view(rows, {2, 2}), gd::axes{1}, out, gd::skip_nan),
                    "guardiv::amax: all elements of output 1 are NaN");
  CHECK(out[0] == 7);
}

TEST_CASE("a mask that leaves an output nothing is refused, however many outputs there are") {
  generator random(2);
  thread_executor executor;
  for (int trial = 0; trial < 40; ++trial) {
    const std::int64_t outputs = random.between(2, trial % 2 == 0 ? 200 : 3000);
    gd::tensor<float> x({outputs, 300}), out({outputs});
    gd::tensor<bool> mask(x.shape());
    gd::tensor<int> at(out.shape());
    // The least of all numbers is present, though it ranks as low as an absent element.
    gd::fill(x, -INFINITY);
    for (std::int64_t r = 0; r < outputs; ++r) mask(r, r % 300) = true;
    const auto threads = gd::parallel_on(executor, 1 + trial % 3);
    gd::amax(x, gd::axes{1}, out, gd::where(mask), threads);
    gd::argmax(x, gd::axes{1}, at, gd::where(mask), threads);
    REQUIRE(gd::amax(out) == -INFINITY);
    REQUIRE(at(outputs - 1) == (outputs - 1) % 300);

    const std::int64_t first = random.between(0, outputs - 1);
    for (const std::int64_t r : {first, outputs - 1}) mask(r, r % 300) = false;
    gd::fill(out, 7), gd::fill(at, 7);
    const auto names_it = ContainsSubstring("output " + std::to_string(first) + " are absent");
    REQUIRE_THROWS_WITH(gd::amax(x, gd::axes{1}, out, gd::where(mask), threads), names_it);
    REQUIRE_THROWS_WITH(gd::argmax(x, gd::axes{1}, at, gd::where(mask), threads), names_it);
    REQUIRE(std::count(out.begin(), out.end(), 7) == outputs);
    REQUIRE(std::count(at.begin(), at.end(), 7) == outputs);
  }
}

TEST_CASE("an output with nothing present is refused before an earlier one overflows") {
  for (const std::int64_t outputs : {8, 1024, 1500, 5000}) {
    gd::tensor<int> x({outputs, 4});
    gd::tensor<std::int8_t> out({outputs});
    gd::fill(x, 1000), gd::fill(x.view().slice(0, outputs - 1, outputs), 0);
    CHECK_THROWS_WITH(gd::amax(x, gd::axes{1}, out, gd::where(x)), ContainsSubstring("are absent"));
  }
}
