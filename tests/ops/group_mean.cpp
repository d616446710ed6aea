#include <guardiv/guardiv.hpp>

#include <cstring>

#include "support/masked.hpp"
#include "support/thread_executor.hpp"

using namespace test;

namespace {

/// Holds `call(x, labels, out, where)` to `reference` of the present elements of each group.
template <class In, class Out, class Call>
void require_groups(const std::function<In(generator&)>& make, bool masked,
                    const reference_function& reference, const Call& call) {
  generator random(1);
  for (int trial = 0; trial < 150; ++trial) {
    const masked_case<In> c(random, make, masked);
    const std::int64_t rank = random.between(0, c.shape.size());
    const std::int64_t groups = random.between(1, 9);
    gd::dims leading;
    gd::dims out_shape{groups};
    for (int i = 0; i < c.shape.size(); ++i) (i < rank ? leading : out_shape).push_back(c.shape[i]);
    std::int64_t label = 0;
    const scattered<std::int16_t> labels(leading, random, [&] {
      return label = trial % 2 == 0 || random.one_in(40) ? random.between(-1, groups - 1) : label;
    });
    const scattered<Out> out(out_shape, random);
    CAPTURE(trial, c.shape, c.x.view.strides(), leading);
    call(c.x.view, labels.view, out.view, gd::where(c.mask.view));
    require_expected(out, [&](const gd::dims& o) {
      std::vector<real> members;
      for_each_index(leading, [&](const gd::dims& first) {
        gd::dims i = first;
        for (int axis = 1; axis < o.size(); ++axis) i.push_back(o[axis]);
        if (at(labels.view, first) == o[0] && at(c.mask.view, i))
          members.push_back(value(at(c.x.view, i)));
      });
      return reference(members);
    });
  }
}

}  // namespace

TEMPLATE_TEST_CASE("group means match a wider loop", "", float, double) {
  using T = TestType;
  const auto mean = [](const std::vector<real>& all) {
    const auto x = without_nan(all);
    return x.empty() ? expectation{-1}
                     : expectation{sum_of(x) / count_of(x),
                                   2 * roundoff<T> * magnitudes_of(x) / count_of(x)};
  };
  require_groups<T, T>(
      at_any_scale<T>(), false, mean,
      [](const auto& x, const auto& labels, const auto& out, const auto& /*where*/) {
        gd::group_mean(x, labels, out, gd::guard{0, -1});
      });
  require_groups<T, T>(with_nan<T>, true, mean, [](const auto&... all) {
    gd::group_mean(all..., gd::skip_nan, gd::guard{0, -1});
  });
}

TEST_CASE("group sums of integers are exact") {
  require_groups<std::int64_t, std::int64_t>(
      [](generator& r) { return r.any<std::int64_t>() / 65536; }, true,
      [](const auto& x) { return expectation{sum_of(x)}; },
      [](const auto&... all) { gd::group_sum(all...); });
  const std::uint8_t x[] = {255, 254, 1};
  const int labels[] = {0, 0, 1};
  std::uint8_t out[] = {7, 7};
  CHECK_THROWS_AS(gd::group_sum(x, labels, out), std::overflow_error);
  CHECK(values(out) == list{7, 7});
  gd::group_mean(x, labels, out);
  CHECK(values(out) == list{254, 1});
}

TEST_CASE("bad labels are refused before anything is written") {
  const float x[] = {1, 2, 3};
  const std::int16_t labels[] = {0, -5, 2};
  float out[] = {7, 7, 7};
  CHECK_THROWS_WITH(gd::group_mean(x, labels, gd::view(out, {2})),
                    ContainsSubstring("label 2 is too large for 2 groups"));
  CHECK_THROWS_AS(gd::group_mean(x, labels, gd::view(out, {2})), std::out_of_range);
  CHECK_THROWS_AS(gd::group_mean(gd::view(x, {2}), labels, out), gd::shape_error);
  CHECK_THROWS_AS(gd::group_mean(x, labels, gd::view(out, {3, 1})), gd::shape_error);
  CHECK(refused_index([&] { gd::group_mean(x, labels, out, gd::checked{}); }) == 1);
  CHECK(values(out) == list{7, 7, 7});
}

TEST_CASE("group means have the same bits on threads, and scratch only for the groups") {
  generator random(2);
  thread_executor executor;
  for (const std::int64_t columns : {1, 40}) {
    gd::tensor<float> x({800'000 / columns, columns});
    gd::tensor<std::int16_t> labels({x.shape()[0]});
    for (float& e : x) e = static_cast<float>(random.normal());
    for (auto& e : labels) e = static_cast<std::int16_t>(random.between(0, 9));
    gd::tensor<float> alone({10, columns}), shared({10, columns});
    CHECK(allocated_bytes([&] { gd::group_mean(x, labels, alone); }) <= 128 * alone.size());
    gd::group_mean(gd::lazy(x) * 1, labels, shared, gd::parallel_on(executor, 3));
    CHECK(values(alone) == values(shared));
    labels(1234) = 10;
    CHECK_THROWS_AS(gd::group_mean(gd::lazy(x) * 1, labels, shared, gd::parallel_on(executor, 3)),
                    std::out_of_range);
  }
}

TEST_CASE("group means take a mask of wide integers for each row") {
  gd::tensor<std::uint8_t> x({256, 16});
  gd::fill(x, 7);
  gd::tensor<std::int64_t> present({256, 1});
  gd::fill(present, 1);
  present(3, 0) = 0;
  x(3, 2) = 200;
  gd::tensor<float> out({1, 16});
  gd::group_mean(x, std::vector<int>(256), out, gd::where(present));
  CHECK(values(out) == list(16, 7));
}

TEMPLATE_TEST_CASE("long rows of labels are added in order, and refused at any place", "",
                   std::uint8_t, std::uint32_t, std::int64_t) {
  using Label = TestType;
  constexpr std::int64_t n = 500, groups = 200, lowest = std::is_signed_v<Label> ? -3 : 0;
  generator random(3);
  for (int trial = 0; trial < 200; ++trial) {
    // Labels and presence change at every element, or stay for many.
    const int stay = trial % 2 == 0 ? 1 : 100, stay_present = trial % 3 == 0 ? 1 : 100;
    gd::tensor<float> x({n}), out({groups});
    gd::tensor<Label> labels({n});
    gd::tensor<bool> present({n});
    std::vector<double> sums(groups);
    std::int64_t label = 0;
    bool is_present = true;
    for (std::int64_t i = 0; i < n; ++i) {
      if (random.one_in(stay)) label = random.between(lowest, groups - 1);
      if (random.one_in(stay_present)) is_present = random.one_in(2);
      x.data()[i] = static_cast<float>(random.between(-9999, 9999)) / 7;
      labels.data()[i] = is_present ? static_cast<Label>(label) : gd::limits<Label>::max();
      present.data()[i] = is_present;
      if (is_present && label >= 0) sums[static_cast<std::size_t>(label)] += x.data()[i];
    }
    for (double& sum : sums) sum = static_cast<float>(sum);
    CAPTURE(trial);
    gd::group_sum(x, labels, out, gd::where(present));
    REQUIRE(values(out) == sums);
    const std::int64_t first = random.between(0, n - 1);
    for (std::int64_t i = first; i < std::min(first + stay, n); ++i) {
      labels.data()[i] = random.one_in(stay + 1) ? gd::limits<Label>::max() : Label{groups};
      present.data()[i] = true;
    }
    REQUIRE_THROWS_AS(gd::group_sum(x, labels, out, gd::where(present)), std::out_of_range);
    REQUIRE(values(out) == sums);
  }
}

TEMPLATE_TEST_CASE("a wide masked row has the group means of its columns alone", "", std::int8_t,
                   std::int64_t, float, double) {
  using T = TestType;
  constexpr std::int64_t rows = 40, columns = 21;
  generator random(4);
  gd::tensor<T> x({rows, columns});
  gd::tensor<bool> present(x.shape());
  gd::tensor<int> labels({rows});
  for (T& e : x) e = random.one_in(10) ? gd::limits<T>::max() : random.any<T>();
  for (bool& e : present) e = random.one_in(2);
  for (int& e : labels) e = static_cast<int>(random.between(-1, 4));
  gd::tensor<T> together({5, columns}), alone(together.shape());
  gd::group_mean(x, labels, together, gd::where(present), gd::guard{});
  for (std::int64_t k = 0; k < columns; ++k) {
    const auto column = [k](auto& t) { return t.view().slice(1, k, k + 1); };
    gd::group_mean(column(x), labels, column(alone), gd::where(column(present)), gd::guard{});
  }
  CHECK(std::memcmp(together.data(), alone.data(), 5 * columns * sizeof(T)) == 0);
}

TEST_CASE("the label of an absent element is not looked at") {
  const float x[] = {1, 2, 3};
  const std::uint8_t labels[] = {0, 255, 1};
  float out[2];
  gd::group_mean(x, labels, out, gd::where(gd::lazy(labels) != 255));
  CHECK(values(out) == list{1, 3});
  CHECK_THROWS_AS(gd::group_mean(x, labels, out), std::out_of_range);
}

TEST_CASE("a label that is too large is refused even if its row is empty") {
  gd::tensor<float> x({2, 0}), out({3, 0});
  CHECK_THROWS_AS(gd::group_sum(x, std::vector{0, 3}, out), std::out_of_range);
}

TEMPLATE_TEST_CASE("groups take the heap that the docs give", "", std::uint8_t, float, std::int64_t,
                   double) {
  const std::vector<TestType> x(10);
  const std::vector<int> labels(10);
  std::vector<TestType> out(1000);
  constexpr int sum_bytes = sizeof(TestType) == 8 ? 16 : 8, for_alignment = 64;
  CHECK(allocated_bytes([&] { gd::group_sum(x, labels, out); }) ==
        1000 * sum_bytes + for_alignment);
  const auto means = [&] { gd::group_mean(x, labels, out, gd::guard{}); };
  CHECK(allocated_bytes(means) == 1000 * 2 * sum_bytes + for_alignment);
}

TEMPLATE_TEST_CASE("weighted groups match a wider loop at any scale", "", float, double) {
  using T = TestType;
  generator random(6);
  const auto values_at = at_any_scale<T>(), weights_at = at_any_scale<T>();
  for (int trial = 0; trial < 200; ++trial) {
    const std::int64_t n = random.between(0, 400),
                       columns = trial % 2 == 0 ? 1 : random.between(2, 9), groups = 5;
    const scattered<T> x({n, columns}, random,
                         [&] { return random.one_in(9) ? NAN : values_at(random); });
    const scattered<T> w(random.broadcastable({n, columns}), random, [&] {
      return random.one_in(9) ? 0 : random.one_in(30) ? NAN : std::fabs(weights_at(random));
    });
    int label = 0;
    const scattered<int> labels({n}, random, [&] {
      return label = trial % 4 < 2 || random.one_in(90)
                         ? static_cast<int>(random.between(-1, groups - 1))
                         : label;
    });
    const scattered<T> sums({groups, columns}, random), means({groups, columns}, random);
    CAPTURE(trial, n, columns, w.view.shape());
    gd::group_sum(x.view, labels.view, sums.view, gd::weights(w.view), gd::skip_nan);
    gd::group_mean(x.view, labels.view, means.view, gd::weights(w.view), gd::skip_nan,
                   gd::guard{0, -1});
    const auto expected = [&](const gd::dims& o, bool mean) {
      real products = 0, magnitudes = 0, weights = 0;
      for (std::int64_t i = 0; i < n; ++i) {
        const real weight = at(w.view, {i, o[1]}), term = weight * x.view(i, o[1]);
        if (labels.view(i) == o[0] && !std::isnan(term))
          products += term, magnitudes += std::fabs(term), weights += weight;
      }
      const real by = mean ? weights : 1;
      return by == 0 ? expectation{-1}
                     : expectation{products / by, 4 * roundoff<T> * magnitudes / by};
    };
    require_expected(sums, [&](const gd::dims& o) { return expected(o, false); });
    require_expected(means, [&](const gd::dims& o) { return expected(o, true); });
  }
}

TEST_CASE("a weight of 0 makes its element absent, and the guard sees the sum of the weights") {
  const float x[] = {1, NAN, 4, 8};
  const int labels[] = {0, 9, 0, 1};
  const float w[] = {2, 0, 1, 0.25F};
  float out[] = {7, 7};
  CHECK(refused_index([&] { gd::group_mean(x, labels, out, gd::weights(w), gd::checked{0.5}); }) ==
        1);
  CHECK_THROWS_AS(gd::group_sum(x, labels, out, gd::weights(gd::view(w, {3}))), gd::shape_error);
  CHECK(values(out) == list{7, 7});
  gd::group_mean(x, labels, out, gd::weights(gd::lazy(w) * 2), gd::guard{0.5, -1});
  CHECK(values(out) == list{2, -1});
  const bool chosen[] = {true, false, true, true};
  gd::group_sum(labels, labels, out, gd::weights(chosen));
  CHECK(values(out) == list{0, 1});
}

TEST_CASE("weighted groups skip NaN where only the elements or only the weights are floating") {
  const float gappy[] = {1, NAN, 4, 8};
  const int labels[] = {0, 0, 0, 1}, whole[] = {2, 5, 1, 3};
  float out[2];
  gd::group_mean(gappy, labels, out, gd::weights(whole), gd::skip_nan);
  CHECK(values(out) == list{2, 8});
  gd::group_sum(whole, labels, out, gd::weights(gappy), gd::skip_nan);
  CHECK(values(out) == list{6, 24});
}
