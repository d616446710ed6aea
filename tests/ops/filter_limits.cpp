// Filters at their extremes: many taps, taps that cancel, holes, and absurd sizes.

#include <guardiv/ops/fill.hpp>
#include <guardiv/ops/filter.hpp>

#include <numeric>

#include "support/reduction.hpp"

using namespace test;
using gd::axes;
namespace kernels = gd::kernels;

namespace {

template <class T>
T boxed_to_one(std::size_t count, T constant) {
  T out[1] = {};
  gd::resample(std::vector(count, constant), axes{0}, out, kernels::box);
  return out[0];
}

}  // namespace

TEST_CASE("a long constant stays constant in one box") {
  CHECK(std::fabs(boxed_to_one(1'000'000, 1.0F) - 1) <= 16 * roundoff<float>);
  CHECK(boxed_to_one<std::uint16_t>(603, 65535) == 65535);
  CHECK(boxed_to_one<std::uint8_t>(3'000'000, 200) == 200);
}

TEMPLATE_TEST_CASE("filters hold their bound from 1 to 100,000 taps", "", float, double) {
  using T = TestType;
  generator random(1);
  for (int trial = 0; trial < 63; ++trial) {
    const int step = trial / 3;
    const auto size = static_cast<std::int64_t>(std::round(std::pow(1e5, step / 20.0)));
    // Long filters have few outputs across a wide array, since each is as long as the taps.
    const std::int64_t n = size > 3000 ? 40 : random.between(1, 2 * size + 40);
    const bool level = random.one_in(2);
    list taps(static_cast<std::size_t>(size));
    for (double& tap : taps) tap = level ? 0.1 : random.normal(trial % 3 == 2 ? 0 : 3);
    gd::tensor<T> x({n, random.between(1, 40)});
    for (T& e : x) e = level ? T(0.7) : T(random.normal(5));
    gd::tensor<T> out(x.shape());
    if (trial % 3 == 0) gd::filter(x, axes{0}, taps, out);
    if (trial % 3 == 1) gd::filter(x, axes{0}, taps, out, gd::taps::whole);
    if (trial % 3 == 2) gd::filter(x, axes{0}, taps, out, gd::taps::raw);
    const real all = std::accumulate(taps.begin(), taps.end(), 0.0L);
    for (int sample = 0; sample < 20; ++sample) {
      const std::int64_t i = random.between(0, n - 1);
      const std::int64_t j = random.between(0, x.shape()[1] - 1);
      real sum = 0, magnitudes = 0, inside = 0;
      for (std::int64_t k = 0; k < n; ++k) {
        const auto tap = static_cast<std::size_t>(k - i + size / 2);
        if (tap >= taps.size()) continue;
        sum += real{taps[tap]} * x(k, j);
        magnitudes += std::fabs(real{taps[tap]} * x(k, j));
        inside += taps[tap];
      }
      const real divisor = trial % 3 == 0 ? inside : trial % 3 == 1 ? all : 1;
      CAPTURE(trial, size, n, i, j);
      REQUIRE(std::fabs(out(i, j) - sum / divisor) <=
              16 * roundoff<T> * magnitudes / std::fabs(divisor));
    }

    // One output that has all the taps inside the input.
    std::vector<T> row(taps.size());
    for (T& e : row) e = level ? T(0.7) : T(random.normal(5));
    const auto centre = static_cast<double>(size) / 2;
    const auto weight = [&](double at) {
      return taps[static_cast<std::size_t>(at * static_cast<double>(size) + centre)];
    };
    T one[1];
    gd::resample(row, axes{0}, one, kernels::with_support(0.5, weight), gd::taps::raw);
    real sum = 0, lost = 0, magnitudes = 0;
    for (std::size_t k = 0; k < row.size(); ++k) {
      const real term = real{taps[k]} * row[k] - lost;
      lost = (sum + term - sum) - term;
      sum += term;
      magnitudes += std::fabs(term);
    }
    REQUIRE(std::fabs(one[0] - sum) <= 16 * roundoff<T> * magnitudes);
  }
}

TEST_CASE("taps of very different sizes are normalized rightly at the edges") {
  const std::vector<float> x{3, 5, 7};
  std::vector<float> out(3);
  gd::filter(x, axes{0}, {1e-200, 1e-200, 1e200}, out);
  CHECK((out[0] == 5 && out[1] == 7 && std::fabs(out[2] - 6) <= 16 * roundoff<float> * 6));
}

TEST_CASE("a sum that is only the rounding of its taps is 0") {
  const list squares{0, 1, 4, 9, 16, 25, 36};
  list out(7);
  gd::filter(squares, axes{0}, {-1. / 12, 4. / 3, -5. / 2, 4. / 3, -1. / 12}, out, gd::guard{0, 1});
  CHECK(std::fabs(out[3] - 2) < 1e-13);
  const float narrow[] = {-1.F / 12, 4.F / 3, -5.F / 2, 4.F / 3, -1.F / 12};
  gd::filter(squares, axes{0}, narrow, out, gd::guard{0, 1});
  CHECK(std::fabs(out[3] - 2) < 1e-5);
  gd::filter(squares, axes{0}, {-1.F / 12, 4.F / 3, -2.5, 4.F / 3, -1.F / 12}, out, gd::guard{});
  CHECK(out[3] == 0);
  gd::filter(squares, axes{0}, narrow, out, gd::skip_nan, gd::guard{0, -1});
  CHECK(out[3] == -1);
  gd::filter(list(7, 2), axes{0}, {-(1 << 29), (1 << 30) + 1, -(1 << 29)}, out);
  CHECK(out[3] == 2);
}

TEST_CASE("raw taps are used as they are given") {
  list out(5);
  gd::filter(list{1, 2, 3, 4, 5}, axes{0}, {-1, 0, 1}, out, gd::taps::raw);
  CHECK(out == list{2, 2, 2, 2, -4});
  gd::filter(list{1, 2, NAN, 4, 5}, axes{0}, {1, 2, 1}, out, gd::taps::raw, gd::skip_nan);
  CHECK(out == list{4, 5, 6, 13, 14});
  CHECK(gd::weight_table::filter(3, {1, 2, 4}, gd::taps::raw).weight(0, 1) == 4);
}

TEST_CASE("negative lobes beside a hole stay near the inputs") {
  std::vector<float> x(15, NAN);
  for (std::size_t i = 0; i < 11; ++i) x[i] = i % 2 == 0 ? 10 : 90;
  std::vector<float> out(8);
  gd::resample(x, axes{0}, out, kernels::cubic, gd::skip_nan);
  for (const float y : out) CHECK(std::fabs(y - 50) <= 80);

  generator random(1);
  for (int trial = 0; trial < 200; ++trial) {
    gd::tensor<float> picture({random.between(1, 20), random.between(5, 30)});
    for (float& e : picture) e = random.one_in(2) ? NAN : random.one_in(2) ? 1010 : 1090;
    gd::tensor<float> resized({random.between(1, 30), random.between(1, 40)});
    gd::resample(picture, axes{0, 1}, resized, kernels::lanczos3, gd::skip_nan, gd::guard{0, 1050});
    for (const float y : resized) REQUIRE(std::fabs(y - 1050) <= 80);
  }
}

TEST_CASE("a window of nothing but NaN meets the guard") {
  list out(3);
  gd::filter(list{NAN, NAN, 4}, axes{0}, {1, 2, 1}, out, gd::skip_nan, gd::guard{});
  CHECK(out == list{0, 4, 4});
  gd::filter(list{NAN, NAN, 4}, axes{0}, {1, 2, 1}, out, gd::skip_nan, gd::mark_nan{});
  CHECK(std::isnan(out[0]));
}

TEST_CASE("a filter's memory is in proportion to length plus taps") {
  const list taps(10'001, 1);
  CHECK(allocated_bytes([&] { (void)gd::weight_table::filter(100'000, taps); }) < 1000 * 10'001);
  const std::vector<float> x(4000, 3);
  std::vector<float> out(x.size());
  CHECK(allocated_bytes([&] { gd::filter(x, axes{0}, list(2001, 1), out); }) < 1000 * 2001);
  CHECK(out == x);
}

TEST_CASE("a filter's scratch does not grow with a middle axis") {
  generator random(1);
  const auto scratch = [&](std::int64_t height) {
    gd::tensor<float> x({3, height, 1000});
    for (float& e : x) e = static_cast<float>(random.between(0, 63));
    gd::tensor<float> out(x.shape());
    const auto bytes = allocated_bytes([&] {
      gd::filter(x, axes{0, 1, 2}, {1, 2, 1}, out, gd::taps::whole);
    });
    for (std::int64_t y = 1; y + 1 < height; ++y) {
      float sum = 0;
      for (int k = 0; k < 27; ++k) {
        const int weight = (k / 9 == 1 ? 2 : 1) * (k / 3 % 3 == 1 ? 2 : 1) * (k % 3 == 1 ? 2 : 1);
        sum += static_cast<float>(weight) * x(k / 9, y - 1 + k / 3 % 3, 7 + k % 3);
      }
      REQUIRE(out(1, y, 8) == sum / 64);
    }
    return bytes;
  };
  CHECK(scratch(800) <= scratch(200));
}

TEST_CASE("absurd sizes are answered or refused at once") {
  gd::tensor<float> empty({0, 100'000'000});
  gd::tensor<float> narrower({0, 50'000'000});
  const std::vector<float> x(1000, 3);
  std::vector<float> out(10);
  const auto wide = kernels::with_support(0x1p20, [](double) { return 1.0; });
  CHECK(allocated_bytes([&] {
          gd::filter(empty, axes{1}, {1, 2, 1}, empty);
          gd::resample(empty, axes{1}, narrower, kernels::cubic);
          gd::resample(x, axes{0}, out, wide);
        }) < 1 << 20);
  CHECK(std::fabs(out[0] - 3) < 1e-5);
  CHECK_THROWS_WITH(gd::resample(x, axes{0}, out, wide, gd::taps::whole),
                    ContainsSubstring("limit of 2^30"));
  CHECK_THROWS_WITH(gd::weight_table::resample(std::int64_t{1} << 62, 1, kernels::cubic),
                    ContainsSubstring("limit of 2^30"));
  CHECK_THROWS_WITH(gd::filter(out, axes{0}, gd::view(x.data(), {1 << 29}, {0}), out),
                    ContainsSubstring("limit of 2^28"));
}

TEST_CASE("weights that sum to 0 are refused unless a guard says what they give") {
  const float x[] = {1, 2, 3, 4, 5};
  float out[5] = {};
  CHECK_THROWS_WITH(gd::filter(x, gd::axes{0}, {-1, 0, 1}, out), ContainsSubstring("taps::raw"));
  CHECK_THROWS_AS(gd::filter(x, gd::axes{0}, {-1, 0, 1}, out, gd::skip_nan), std::invalid_argument);
  CHECK_THROWS_AS(gd::filter(x, gd::axes{0}, {-1, 1, 1}, out), std::invalid_argument);
  CHECK_THROWS_AS(gd::weight_table::filter(2, {-1, 0, 1}), std::invalid_argument);
  CHECK(values(out) == list(5, 0));
  gd::filter(x, gd::axes{0}, {-1, 0, 1}, out, gd::guard{});
  CHECK(values(out) == list{2, 0, 0, 0, 4});
}

TEST_CASE("a window of nothing but NaN stays NaN, and is refused by an integer out") {
  const float x[] = {20, NAN, NAN, NAN, 22};
  float out[5];
  gd::filter(x, gd::axes{0}, {1, 2, 1}, out, gd::skip_nan);
  CHECK((out[1] == 20 && std::isnan(out[2]) && out[3] == 22));
  gd::resample(x, gd::axes{0}, out, gd::kernels::triangle, gd::skip_nan);
  CHECK(std::isnan(out[2]));
  std::uint8_t bytes[5] = {};
  CHECK(refused_index([&] { gd::filter(x, gd::axes{0}, {1, 2, 1}, bytes, gd::skip_nan); }) == 2);
  CHECK(values(bytes) == list(5, 0));
  gd::filter(x, gd::axes{0}, {1, 1, 1, 1, 1}, bytes, gd::skip_nan);
  CHECK(values(bytes) == list{20, 20, 21, 22, 22});
}

TEST_CASE("a NaN of no weight does not spread") {
  const float x[] = {1, 1, NAN, 1, 1};
  float three[3], five[5];
  gd::resample(x, gd::axes{0}, three, gd::kernels::triangle);
  CHECK((three[0] == 1 && std::isnan(three[1]) && three[2] == 1));
  gd::filter(x, gd::axes{0}, {-1, 0, 1}, five, gd::taps::raw);
  CHECK(five[2] == 0);
}

TEST_CASE("a border takes about the memory of no border") {
  gd::tensor<float> cube({64, 64, 64}), out({64, 64, 64}), one({1, 1, 1});
  gd::fill(cube, 3);
  const gd::axes all{0, 1, 2};
  const auto taps = gd::gaussian_taps(24);
  const std::int64_t most = 4 * cube.size() * 4;
  CHECK(allocated_bytes([&] { gd::filter(cube, all, taps, out, gd::border::reflect); }) < most);
  CHECK(allocated_bytes([&] {
          gd::resample(cube, all, one, gd::kernels::lanczos3, gd::border::reflect);
        }) < most);
  CHECK((std::fabs(out(0, 63, 9) - 3) < 1e-5 && std::fabs(one(0, 0, 0) - 3) < 1e-5));

  gd::dims twos, each;
  for (int axis = 0; axis < 16; ++axis) twos.push_back(2), each.push_back(axis);
  gd::tensor<float> deep(twos), result(twos);
  gd::fill(deep, 3);
  CHECK(allocated_bytes([&] {
          gd::filter(deep, gd::axes{each}, {1, 2, 1}, result, gd::border::reflect);
        }) < 8 * deep.size() * 4);
  CHECK(values(result) == values(deep));
}
