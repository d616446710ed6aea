#include <guardiv/guardiv.hpp>

#include "support/masked.hpp"

using namespace test;

namespace {

/// The position of each element, from 1, added up.
struct position_sum {
  using policy_kind = gd::kind::reduction;
  static std::int64_t identity() { return 0; }
  static std::int64_t step(std::int64_t sum, float /*x*/, std::int64_t position) {
    return sum + position + 1;
  }
  static std::int64_t merge(std::int64_t a, std::int64_t b) { return a + b; }
  static std::int64_t finish(std::int64_t sum, std::int64_t count) { return 100 * sum + count; }
};

}  // namespace

TEST_CASE("sums and means under a mask are those of the present elements") {
  require_masked<float, float>(
      at_any_scale<float>(),
      [](const auto& x) {
        return expectation{sum_of(x), 8 * roundoff<float> * magnitudes_of(x)};
      },
      UNDER_MASK(gd::sum));
  const auto mean = [](const std::vector<real>& all) {
    const auto x = without_nan(all);
    return x.empty() ? expectation{-1}
                     : expectation{sum_of(x) / count_of(x),
                                   8 * roundoff<float> * magnitudes_of(x) / count_of(x)};
  };
  require_masked<float, float>(with_nan<float>, mean,
                               UNDER_MASK(gd::mean, gd::skip_nan, gd::guard{0, -1}));
  require_masked<float, float>(
      near_one<float>, [](const auto& x) { return expectation{sum_of(x) / count_of(x)}; },
      UNDER_MASK(gd::mean, gd::exact));
  require_masked<float, float>(
      near_one<float>, mean,
      [](const auto& x, const gd::axes& along, const auto& out, const auto& where) {
        const float weight[] = {2};
        gd::weighted_mean(x, gd::view(weight, {}), along, out, where, gd::guard{0, -1});
      });
}

TEST_CASE("integers under a mask stay exact") {
  require_masked<std::int16_t, double>([](generator& r) { return r.any<std::int16_t>(); },
                                       [](const auto& x) {
                                         return expectation{sum_of(x) / count_of(x), 0};
                                       },
                                       UNDER_MASK(gd::mean));
  require_masked<std::int64_t, std::int64_t>(
      [](generator& r) { return r.any<std::int64_t>() / 65536; },
      [](const auto& x) { return expectation{sum_of(x)}; }, UNDER_MASK(gd::sum));
}

TEST_CASE("statistics under a mask are those of the present elements") {
  require_masked<float, float>(
      near_one<float>,
      [](const auto& x) {
        return expectation{variance_of(x), 33 * roundoff<float> * variance_of(x)};
      },
      UNDER_MASK(gd::variance));
  require_masked<float, float>(
      at_any_scale<float>(),
      [](const auto& x) {
        const real norm = std::sqrt(total(x, [](real e) { return e * e; }));
        return expectation{norm, 8 * roundoff<float> * norm};
      },
      UNDER_MASK(gd::norm));
  require_masked<float, float>([](generator& r) { return static_cast<float>(1 + r.normal() / 16); },
                               [](const auto& x) {
                                 real product = 1;
                                 for (const real e : x) product *= e;
                                 return expectation{product, roundoff<float> * product / 1024};
                               },
                               UNDER_MASK(gd::prod));
  require_masked<float, float>(
      near_one<float>,
      [](const auto& x) {
        return expectation{x.empty() ? 9 : *std::max_element(x.begin(), x.end())};
      },
      UNDER_MASK(gd::amax, gd::if_empty{9}));
}

TEST_CASE("a row operation writes 0 for what is absent") {
  require_rows<float, float>(
      at_any_scale<float>(),
      [](const std::vector<real>& x) {
        return [norm = std::sqrt(total(x, [](real e) { return e * e; }))](real e) {
          return expectation{norm == 0 ? 0 : e / norm,
                             norm == 0 ? 0 : 10 * roundoff<float> * std::fabs(e / norm)};
        };
      },
      true, UNDER_MASK(gd::normalize));
}

TEST_CASE("positions count the absent elements too") {
  const float x[] = {9, -INFINITY, NAN, -INFINITY, 5};
  const std::int64_t mask[] = {0, 7, 0, -1, 0};
  CHECK(gd::argmax(x, gd::where(mask)) == 1);
  CHECK(gd::reduce(x, position_sum{}, gd::where(mask)) == 602);
}

TEST_CASE("a mask that lets nothing through is as no elements") {
  const float x[] = {1, 2, 3, 4};
  const gd::view rows(x, {2, 2});
  const bool mask[] = {true, false, false, false};
  const auto where = gd::where(gd::view(mask, {2, 2}));
  float out[] = {7, 7};
  CHECK(refused_index([&] { gd::mean(rows, gd::axes{1}, out, where, gd::checked{}); }) == 1);
  CHECK_THROWS_WITH(gd::amin(rows, gd::axes{1}, out, where),
                    ContainsSubstring("output 1 are absent"));
  CHECK_THROWS_WITH(gd::amax(gd::view(x, {4}), gd::where(gd::view(mask, {3}))),
                    ContainsSubstring("(3)") && ContainsSubstring("(4)"));
  CHECK(values(out) == list{7, 7});
}

TEST_CASE("a checked mean of 64-bit integers names the row with nothing present") {
  const std::int64_t numbers[] = {1, 2, -3, -4};
  const gd::view x(numbers, {2, 2});
  std::int64_t out[] = {7, 7};
  CHECK(refused_index([&] { gd::mean(x, gd::axes{1}, out, gd::where(gd::lazy(x) > 0)); }) == 1);
  CHECK(values(out) == list{7, 7});
}

TEST_CASE("a condition masks whole vectors") {
  const std::vector<gd::float2> points{{1, 2}, {NAN, NAN}, {3, 6}};
  const std::uint16_t quality[] = {5, 0, 9};
  CHECK(gd::mean(points, gd::where(gd::lazy(quality) > 2)) == gd::float2(2, 4));
}

TEST_CASE("a nodata value matches beside a clause on a wider type") {
  const float x[] = {-9999.9F, 1};
  const int quality[] = {1, 1};
  CHECK(gd::mean(x, gd::where(gd::lazy(x) != -9999.9 && gd::lazy(quality) > 0)) == 1);
  CHECK(gd::evaluate(gd::select(-9999.9 == gd::lazy(x), quality, x))(0) == 1);
}

TEST_CASE("a condition on 32-bit integers tells all of them apart") {
  constexpr std::int32_t top = gd::limits<std::int32_t>::max();
  std::vector<std::int32_t> keys(41);
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = top - static_cast<std::int32_t>(i);
  keys[40] = gd::limits<std::int32_t>::lowest();
  const std::vector<std::int16_t> ones(keys.size(), 1);
  const auto queries = gd::view_of(keys).unsqueeze(1);
  const auto counts = gd::sum(gd::view_of(ones).broadcast_to({41, 41}), gd::axes{1},
                              gd::where(gd::lazy(keys) >= queries && !(gd::lazy(keys) == top - 1)));
  for (int i = 0; i < 41; ++i) CHECK(counts(i) == std::max(i, 1));
}

TEST_CASE("rows that end in absent elements give what the short rows give") {
  generator random(8);
  for (int trial = 0; trial < 40; ++trial) {
    const gd::dims shape{random.between(1, 30), random.between(60, 400)};
    const scattered<float> x(shape, random, [&] { return random.normal(); });
    const scattered<float> logs(shape, random);
    gd::tensor<int> positions({shape[1]}), lengths({shape[0], 1});
    for (int i = 0; i < shape[1]; ++i) positions(i) = i;
    for (int& n : lengths) n = static_cast<int>(random.between(0, trial % 2 == 0 ? 70 : shape[1]));
    CAPTURE(trial, shape);
    gd::log_softmax(x.view, gd::axes{1}, logs.view, gd::where(gd::lazy(positions) < lengths));
    gd::tensor<float> expected(shape);
    gd::fill(expected, -INFINITY);
    for (std::int64_t r = 0; r < shape[0]; ++r) {
      const auto start = [&](const gd::view<float>& all) {
        return all.slice(0, r, r + 1).slice(1, 0, lengths(r, 0));
      };
      gd::log_softmax(start(x.view), gd::axes{1}, start(expected.view()));
    }
    require_elements(logs, [&](const gd::dims& i) { return expected(i[0], i[1]); });
  }
}

TEST_CASE("formulas within formulas are staged with no heap") {
  gd::tensor<float> x({1, 65, 20, 4}), weights({1, 65, 20, 1}), out(x.shape());
  const auto call = [&] {
    gd::log_softmax(gd::lazy(x) * weights, gd::axes{0}, out, gd::where(gd::lazy(weights) > 3));
  };
  CHECK(allocated_bytes(call) == 0);
}
