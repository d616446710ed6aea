#include <guardiv/ops/filter.hpp>

#include <array>
#include <utility>

#include "data/filter_values.hpp"
#include "support/check.hpp"
#include "support/thread_executor.hpp"

using namespace test;
using gd::axes;
namespace kernels = gd::kernels;

namespace {

void require_near(const gd::tensor<float>& got, const double* expected) {
  // 1e-5 of the picture's range.
  for (std::int64_t i = 0; i < got.size(); ++i)
    REQUIRE(std::fabs(got.data()[i] - expected[i]) <= 1e-3);
}

gd::tensor<float> picture() {
  gd::tensor<float> result({7, 13});
  for (std::int64_t i = 0; i < result.size(); ++i)
    result.data()[i] = static_cast<float>(filter_values::picture[i]);
  return result;
}

void require_pillow(const auto& kernel, const std::array<const double*, 3>& expected) {
  const gd::dims shapes[] = {{3, 5}, {9, 3}, {3, 17}};
  for (std::size_t i = 0; i < 3; ++i) {
    gd::tensor<float> out(shapes[i]);
    gd::resample(picture(), axes{0, 1}, out, kernel);
    require_near(out, expected[i]);
  }
}

/// The design's formula for one axis, as a plain loop. `weight(i, j)` is input j's for output i.
gd::tensor<real> weighed(const gd::tensor<real>& x, int axis, std::int64_t extent, bool whole,
                         const std::function<real(std::int64_t, std::int64_t)>& weight) {
  gd::dims shape = x.shape();
  const std::int64_t n = std::exchange(shape[axis], extent);
  std::vector<std::vector<std::pair<std::int64_t, real>>> rows(static_cast<std::size_t>(extent));
  for (std::int64_t i = 0; i < extent; ++i) {
    const std::int64_t reach = 20 + 2 * n / extent;
    real sum = 0;
    auto& row = rows[static_cast<std::size_t>(i)];
    for (std::int64_t j = i * n / extent - reach; j < i * n / extent + reach; ++j) {
      if (j >= 0 && j < n && weight(i, j) != 0) row.emplace_back(j, weight(i, j));
      if (whole || (j >= 0 && j < n)) sum += weight(i, j);
    }
    for (auto& tap : row) tap.second /= sum;
  }
  gd::tensor<real> out(shape);
  const auto from = x.view();
  const auto to = out.view();
  for_each_index(shape, [&](const gd::dims& index) {
    gd::dims source = index;
    for (const auto& [j, w] : rows[static_cast<std::size_t>(index[axis])]) {
      source[axis] = j;
      at(to, index) += w * at(from, source);
    }
  });
  return out;
}

template <class In, class Out>
void require_plain_loop(int trials, real bound) {
  generator random(static_cast<std::uint64_t>(trials));
  thread_executor executor;
  for (int trial = 0; trial < trials; ++trial) {
    const gd::dims shape = trial < 2   ? gd::dims{90, 400, 3}
                           : trial < 4 ? gd::dims{2, 40000}
                                       : random.shape();
    const gd::dims chosen = trial < 4 ? gd::dims{0, 1} : random.axes(shape.size());
    const scattered<In> x(shape, random, [&] { return random.between(0, 100); });
    if (x.view.size() == 0) continue;
    gd::tensor<real> expected(shape);
    for_each_index(shape,
                   [&](const gd::dims& i) { at(expected.view(), i) = value(at(x.view, i)); });
    const bool whole = random.one_in(2);
    const bool resizes = trial % 2 == 0;
    std::vector<list> taps;
    for (const std::int64_t given : chosen) {
      const auto axis = static_cast<int>(given < 0 ? given + shape.size() : given);
      const std::int64_t n = shape[axis];
      const std::int64_t m = resizes ? random.between(n / 5 + 1, n + n / 2 + 2) : n;
      list& row = taps.emplace_back(static_cast<std::size_t>(random.between(1, 12)));
      for (double& tap : row) tap = static_cast<double>(random.between(1, 9));
      expected = weighed(expected, axis, m, whole, [&](std::int64_t i, std::int64_t j) -> real {
        const real s = static_cast<real>(n) / static_cast<real>(m);
        if (resizes)
          return std::max(1 - std::fabs((j + 0.5L - (i + 0.5L) * s) / std::max(s, 1.0L)), 0.0L);
        const auto k = static_cast<std::size_t>(j - i + std::ssize(row) / 2);
        return k < row.size() ? row[k] : 0;
      });
    }
    const scattered<Out> out(expected.shape(), random);
    const auto run = [&](auto edges) {
      const auto threads = gd::parallel_on(executor, 3);
      if (resizes) gd::resample(x.view, axes{chosen}, out.view, kernels::triangle, edges, threads);
      if (!resizes) gd::filter(x.view, axes{chosen}, taps, out.view, edges, threads);
    };
    whole ? run(gd::taps::whole) : run(gd::taps::in_bounds);
    CAPTURE(trial, shape, x.view.strides(), chosen);
    const auto reference = std::as_const(expected).view();
    require_elements(
        out, [&](const gd::dims& i) { return at(reference, i); },
        [&](const gd::dims&) { return bound; });
  }
}

}  // namespace

TEST_CASE("filter and resample match a plain loop on any axes, strides and types") {
  require_plain_loop<float, float>(300, 1e-4L);
  require_plain_loop<double, double>(60, 1e-9L);
  require_plain_loop<std::uint8_t, std::uint8_t>(60, 0.5001L);
  require_plain_loop<std::uint16_t, gd::half>(40, 0.0314L);
  require_plain_loop<gd::bfloat16, float>(40, 1e-4L);
}

TEST_CASE("resample agrees with Pillow") {
  using namespace filter_values;
  require_pillow(kernels::box, {box_3x5, box_9x3, box_3x17});
  require_pillow(kernels::triangle, {triangle_3x5, triangle_9x3, triangle_3x17});
  require_pillow(kernels::cubic, {cubic_3x5, cubic_9x3, cubic_3x17});
  require_pillow(kernels::lanczos3, {lanczos3_3x5, lanczos3_9x3, lanczos3_3x17});
}

TEST_CASE("whole taps agree with SciPy's zero padding") {
  const auto x = picture();
  gd::tensor<float> out({2, 13});
  gd::filter(x.view().slice(0, 0, 2), axes{1}, {1, 4, -2, 3}, out, gd::taps::whole);
  require_near(out, filter_values::correlated);
  gd::filter(x.view().slice(0, 0, 2), axes{1}, gd::gaussian_taps(1.3), out, gd::taps::whole);
  require_near(out, filter_values::blurred);
}

TEST_CASE("a constant uint8 picture stays constant at every pair of sizes") {
  const auto changed = [](const auto& kernel) {
    std::int64_t count = 0;
    for (std::size_t from = 1; from <= 200; ++from) {
      for (std::size_t to = 1; to <= 200; ++to) {
        // Saturation would hide a sum that is too large, so there is a second, darker channel.
        std::vector<std::uint8_t> in(2 * from, 255);
        for (std::size_t i = 0; i < from; ++i) in[2 * i] = 254;
        std::vector<std::uint8_t> out(2 * to);
        gd::resample(gd::view(in.data(), {from, 2}), axes{0}, gd::view(out.data(), {to, 2}),
                     kernel);
        for (std::size_t i = 0; i < out.size(); ++i) count += out[i] != 254 + i % 2 ? 1 : 0;
      }
    }
    return count;
  };
  CHECK(changed(kernels::box) + changed(kernels::triangle) + changed(kernels::cubic) +
            changed(kernels::lanczos3) ==
        0);
}

TEST_CASE("the guard acts on the reciprocal of the sum of the taps") {
  const list ones(4, 1);
  list out(4);
  gd::filter(ones, axes{0}, {1, 2, 1}, out);
  CHECK(out == ones);
  gd::filter(ones, axes{0}, {1, 2, 1}, out, gd::taps::whole);
  CHECK(out == list{0.75, 1, 1, 0.75});
  const list squares{0, 1, 4, 9};
  gd::filter(squares, axes{0}, {-1, 0, 1}, out, gd::guard{});
  CHECK((out[1] == 0 && out[2] == 0));
  gd::filter(squares, axes{0}, {-1, 0, 1}, out, gd::guard{0, 1});
  CHECK((out[1] == 4 && out[2] == 8));
  CHECK(refused_index([&] { gd::filter(squares, axes{0}, {-1, 0, 1}, out, gd::checked{}); }) == 1);
  CHECK(out[2] == 8);
}

TEST_CASE("skip_nan fills holes, and NaN otherwise spreads only as far as the weights") {
  list x{2, NAN, 4, NAN, NAN, NAN, 8};
  list out(7);
  gd::resample(x, axes{0}, out, kernels::lanczos3);
  CHECK((out[0] == 2 && out[2] == 4 && std::isnan(out[1])));
  gd::filter(x, axes{0}, {1, 2, 1}, x, gd::skip_nan, gd::guard{0, -1});
  CHECK(x == list{2, 3, 4, 4, -1, 8, 8});
}

TEST_CASE("a table is built once and applied to many frames") {
  const std::array tables{
      gd::weight_table::resample(4, 2, kernels::with_support(0.5, [](double) { return 3.0; })),
      gd::weight_table::filter(1, {5, 5, 5})};
  CHECK((tables[0].weight(1, 2) == 0.5 && tables[0].weight(1, 1) == 0 &&
         tables[1].weight(0, 0) == 1));
  CHECK_THROWS_AS(tables[0].weight(2, 0), std::out_of_range);
  const double frame[] = {1, 3, 5, 9};
  gd::tensor<double> out({2, 1});
  gd::apply_weights(gd::view(frame, {4, 1}), axes{0, 1}, tables, out);
  CHECK(values(out) == list{2, 7});
  CHECK_THROWS_WITH(gd::apply_weights(gd::view(frame, {3, 1}), axes{0, 1}, tables, out),
                    ContainsSubstring("a table of 4 inputs"));
  CHECK_THROWS_WITH(gd::apply_weights(gd::view(frame, {4, 1}), axes{0}, tables, out),
                    ContainsSubstring("a table each"));
}

TEST_CASE("bad taps, kernels and outputs are refused") {
  const gd::tensor<double> x({4, 3});
  gd::tensor<double> out({4, 3});
  gd::tensor<double> narrow({4, 2});
  CHECK_THROWS_WITH(gd::filter(x, axes{0}, list{}, out), ContainsSubstring("not empty"));
  CHECK_THROWS_WITH(gd::filter(x, axes{0}, {1, NAN}, out), ContainsSubstring("must be finite"));
  CHECK_THROWS_WITH(gd::filter(x, axes{1}, {1}, narrow),
                    ContainsSubstring("the result has shape (4, 3)"));
  CHECK_THROWS_WITH(gd::resample(x, axes{0}, narrow, kernels::box),
                    ContainsSubstring("outside axes (0)"));
  CHECK_THROWS_WITH(gd::resample(x, axes{0}, out, kernels::with_support(0, kernels::box)),
                    ContainsSubstring("positive"));
  CHECK_THROWS_AS(gd::resample(gd::tensor<double>({0, 3}), axes{0}, out, kernels::box),
                  gd::shape_error);
  CHECK_THROWS_AS(gd::gaussian_taps(-1), std::invalid_argument);
  for (const double sigma : {0.0, 1e-320, 0.1}) CHECK(values(gd::gaussian_taps(sigma)) == list{1});
}

TEST_CASE("borders match SciPy's, with taps longer than the input too") {
  namespace scipy = filter_values;
  const auto require = [](const auto& border, const double* blurred, const double* correlated) {
    const std::vector<double> taps(scipy::picture + 13, scipy::picture + 23);
    const gd::tensor<float> all = picture();
    for (const std::int64_t n : {13, 4, 2, 1}) {
      CAPTURE(n);
      gd::tensor<float> out({n});
      gd::filter(gd::view(all.data(), {n}), axes{0}, gd::gaussian_taps(1.3), out, border);
      require_near(out, std::exchange(blurred, blurred + n));
      gd::filter(gd::view(all.data(), {n}), axes{0}, taps, out, border);
      require_near(out, std::exchange(correlated, correlated + n));
    }
  };
  require(gd::border::reflect, scipy::blurred_reflect, scipy::correlated_reflect);
  require(gd::border::mirror, scipy::blurred_mirror, scipy::correlated_mirror);
  require(gd::border::nearest, scipy::blurred_nearest, scipy::correlated_nearest);
  require(gd::border::wrap, scipy::blurred_wrap, scipy::correlated_wrap);
}

TEST_CASE("a filter over a border is a plain loop over the extended input") {
  generator random(9);
  // Each walks from the first position, one step at a time.
  const auto extended = [](int mode, std::int64_t i, std::int64_t n) {
    while (i < 0 || i >= n) {
      if (mode == 2 || n == 1) return i < 0 ? 0 : n - 1;
      const std::int64_t repeats_edge = mode == 0 ? 1 : 0;
      if (mode == 3) i += i < 0 ? n : -n;
      if (mode != 3) i = i < 0 ? -i - repeats_edge : 2 * n - 2 + repeats_edge - i;
    }
    return i;
  };
  const std::array borders{gd::border::reflect, gd::border::mirror, gd::border::nearest,
                           gd::border::wrap};
  for (int trial = 0; trial < 200; ++trial) {
    // The first are several bands, of which some reach past the border.
    const gd::dims shape = trial < 4   ? gd::dims{300, 400}
                           : trial < 8 ? gd::dims{1, 150'000}
                                       : gd::dims{random.between(1, 40),
                                                  random.between(1, trial % 10 == 0 ? 900 : 40)};
    const scattered<float> x(shape, random, [&] { return random.normal(); });
    const scattered<float> out(shape, random);
    const std::int64_t axis = trial < 8 ? trial / 4 : random.between(0, 1);
    std::vector<double> taps(
        static_cast<std::size_t>(trial < 8 ? 9 : random.between(1, random.one_in(2) ? 7 : 100)));
    for (double& tap : taps) tap = random.normal() / static_cast<double>(taps.size());
    CAPTURE(trial, shape, axis, taps.size());
    gd::filter(x.view, axes{axis}, taps, out.view, gd::taps::raw,
               borders[static_cast<std::size_t>(trial % 4)]);
    require_elements(
        out,
        [&](const gd::dims& i) {
          real sum = 0;
          gd::dims from = i;
          for (std::int64_t k = 0; k < std::ssize(taps); ++k) {
            from[axis] = extended(trial % 4, i[axis] + k - std::ssize(taps) / 2, shape[axis]);
            sum += taps[static_cast<std::size_t>(k)] * at(x.view, from);
          }
          return sum;
        },
        [](const gd::dims&) { return 4e-6; });
  }
}

TEST_CASE("a border along every axis of a large array is that along each in turn") {
  generator random(10);
  const gd::dims shape{6, 260, 300};
  const scattered<std::uint8_t> x(shape, random, [&] { return random.between(0, 255); });
  for (const auto border : {gd::border::reflect, gd::border::wrap}) {
    // Sums of so few bytes are exact.
    const list taps{1, 2, 3, 4, 5};
    gd::tensor<float> at_once(shape), in_turn = gd::evaluate(x.view);
    gd::filter(x.view, axes{0, 1, 2}, taps, at_once, gd::taps::raw, border);
    for (const int axis : {0, 1, 2})
      gd::filter(in_turn, axes{axis}, taps, in_turn, gd::taps::raw, border);
    REQUIRE(values(at_once) == values(in_turn));
  }
}

TEST_CASE("a table's weights include what a border folds back") {
  const auto table = gd::weight_table::filter(4, {1, 2, 5}, gd::border::reflect);
  CHECK((table.weight(0, 0) == 0.375 && table.weight(0, 1) == 0.625 && table.weight(0, 3) == 0));
  CHECK((table.weight(3, 2) == 0.125 && table.weight(3, 3) == 0.875));
}
