// Matrices that need no planner, and rows that are one block, against each row by itself.

#include <guardiv/guardiv.hpp>

#include <algorithm>

#include "support/check.hpp"

using namespace test;

namespace {

/// Crops, column-major matrices, stepped ones and windows that overlap, in `memory`.
gd::view<float> any_matrix(gd::tensor<float>& memory, generator& random) {
  const std::int64_t rows = random.between(1, 40), columns = random.between(1, 40);
  const std::int64_t step = random.one_in(3) ? 2 : 1;
  const std::int64_t pitch = std::max<std::int64_t>(columns * step + random.between(-1, 3), 1);
  for (float& e : memory) e = static_cast<float>(random.normal(1));
  const gd::view<float> x(memory.data(), {rows, columns}, {pitch, step});
  return random.one_in(2) ? x : x.transpose();
}

}  // namespace

TEST_CASE("a strided matrix has the bits of its copy, even where out lies over it") {
  generator random(1);
  gd::tensor<float> memory({8000});
  for (int trial = 0; trial < 600; ++trial) {
    const gd::view<float> x = any_matrix(memory, random);
    const auto copy = gd::evaluate(x);
    const gd::axes along{random.between(0, 1)};
    // It starts at the first element, at the last, or past them all.
    float* const places[] = {x.data(), &x(x.shape()[0] - 1, x.shape()[1] - 1),
                             memory.data() + 4000};
    float* const place = places[trial % 3];
    CAPTURE(trial, x.shape(), x.strides(), along.list());
    REQUIRE(values(gd::argmax(x, along)) == values(gd::argmax(copy, along)));
    if (trial % 2 == 0) {
      const auto expected = gd::variance(copy, along);
      gd::variance(x, along, gd::view(place, expected.shape()));
      REQUIRE(std::equal(expected.begin(), expected.end(), place));
    } else {
      const auto expected = gd::normalize(copy, along);
      gd::normalize(x, along, gd::view(place, expected.shape()));
      REQUIRE(std::equal(expected.begin(), expected.end(), place));
    }
  }
}

TEMPLATE_TEST_CASE("many short rows have the norms of each alone, beside extreme rows too", "",
                   float, double) {
  using T = TestType;
  using limits = gd::limits<T>;
  generator random(2);
  const T sizes[] = {0, limits::min(), std::sqrt(limits::min()) / 64, limits::max() / 256,
                     limits::quiet_nan()};
  for (std::int64_t n = 1; n < 300; n += 1 + n / 16) {
    for (const bool has_extremes : {false, true}) {
      const std::int64_t rows = random.between(32, 200);
      gd::tensor<T> x({rows, n});
      const T extreme = has_extremes ? sizes[random.between(0, 4)] : 1;
      for (std::int64_t r = 0; r < rows; ++r) {
        const T size = r % 31 == 30 ? extreme : 1;
        std::generate_n(&x(r, 0), n, [&] { return size * static_cast<T>(random.normal(1)); });
      }
      CAPTURE(rows, n, extreme);
      const auto norms = gd::norm(x, gd::axes{1}, gd::keep_dims);
      require_close(
          norms.shape(), [&](const gd::dims& i) { return value(norms(i[0], 0)); },
          [&](const gd::dims& i) { return value(gd::norm(gd::view(&x(i[0], 0), {n}))); });
      // `checked` takes no short way, but refuses a row of zeros or with a NaN.
      const auto units = gd::normalize(x, gd::axes{1});
      if (!(extreme > 0)) continue;
      REQUIRE(values(units) == values(gd::normalize(x, gd::axes{1}, gd::checked{})));
    }
  }
}
