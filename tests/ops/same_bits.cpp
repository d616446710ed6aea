// An output's bits depend on its own elements alone.

#include <guardiv/guardiv.hpp>

#include <algorithm>

#include "support/check.hpp"

using namespace test;

namespace {

/// Floats in the order that they come, so that any change of order shows.
struct running_sum {
  using policy_kind = gd::kind::reduction;
  static float identity() { return 0; }
  static float step(float sum, float x) { return sum + x; }
  static float merge(float a, float b) { return a + b; }
  static float finish(float sum, std::int64_t /*count*/) { return sum; }
};

/// `call(x, axes)` gives a tensor that has the axes of `x`.
template <class T, class Call>
void require_free_of_batch(const Call& call) {
  generator random(sizeof(T));
  for (int trial = 0; trial < 60; ++trial) {
    const std::int64_t lengths[] = {random.between(1, 17), random.between(15, 70),
                                    random.between(100, 700), 16 << random.between(0, 5)};
    const std::int64_t n = trial == 0 ? 33'100 : lengths[trial % 4];
    const std::int64_t first = random.between(1, 3);
    const std::int64_t last = random.between(1, n > 1000 ? 3 : random.one_in(2) ? 5 : 45);
    const gd::dims shape{first, n, last};
    const auto make = [&] {
      if (random.one_in(static_cast<int>(20 * n)))
        return random.one_in(2) ? gd::limits<T>::max() : gd::limits<T>::quiet_nan();
      return T(random.normal(1));
    };
    const scattered<T> anywhere(shape, random, make);
    gd::tensor<T> middle(shape);
    gd::tensor<T> inner({first, last, n});
    for_each_index(shape, [&](const gd::dims& i) {
      middle(i[0], i[1], i[2]) = inner(i[0], i[2], i[1]) = at(anywhere.view, i);
    });
    const gd::axes along{1};
    const gd::view<T> layouts[] = {anywhere.view, middle.view(), inner.view().transpose(1, 2)};
    for (const gd::view<T>& x : layouts) {
      CAPTURE(trial, shape, x.strides());
      const auto batch = call(x, along);
      const std::int64_t a = random.between(0, first - 1);
      const std::int64_t b = random.between(0, last - 1);
      const auto alone = call(gd::view(&inner(a, b, 0), {1, n, 1}), along);
      const auto other = call(layouts[2], along);
      require_close(
          alone.shape(), [&](const gd::dims& i) { return value(batch(a, i[1], b)); },
          [&](const gd::dims& i) { return value(alone(0, i[1], 0)); });
      require_close(
          batch.shape(), [&](const gd::dims& i) { return value(at(batch.view(), i)); },
          [&](const gd::dims& i) { return value(at(other.view(), i)); });
    }
  }
}

}  // namespace

#define REQUIRE_FREE_OF_BATCH(T, ...) \
  require_free_of_batch<T>([](const gd::view<T>& x, const gd::axes& along) { return __VA_ARGS__; })

TEMPLATE_TEST_CASE("a row has the same bits alone, in a batch and in any storage order", "", float,
                   double) {
  using T = TestType;
  REQUIRE_FREE_OF_BATCH(T, gd::sum(x, along, gd::keep_dims));
  REQUIRE_FREE_OF_BATCH(T, gd::mean(x, along, gd::keep_dims));
  REQUIRE_FREE_OF_BATCH(T, gd::mean(x, along, gd::keep_dims, gd::skip_nan));
  REQUIRE_FREE_OF_BATCH(T, gd::prod(x, along, gd::keep_dims));
  REQUIRE_FREE_OF_BATCH(T, gd::norm(x, along, gd::keep_dims));
  REQUIRE_FREE_OF_BATCH(T, gd::variance(x, along, gd::keep_dims));
  REQUIRE_FREE_OF_BATCH(T, gd::weighted_mean(x, x, along, gd::keep_dims));
  REQUIRE_FREE_OF_BATCH(T, gd::argmax(x, along, gd::keep_dims));
  REQUIRE_FREE_OF_BATCH(T, gd::normalize(x, along));
  REQUIRE_FREE_OF_BATCH(T, gd::standardize(x, along));
}

TEST_CASE("so has a row of a model's layer") {
  REQUIRE_FREE_OF_BATCH(float, gd::layer_norm(x, along));
  REQUIRE_FREE_OF_BATCH(float, gd::rms_norm(x, along));
  REQUIRE_FREE_OF_BATCH(float, gd::softmax(x, along));
  REQUIRE_FREE_OF_BATCH(float, gd::log_softmax(x, along));
  REQUIRE_FREE_OF_BATCH(float, gd::logsumexp(x, along, gd::keep_dims));
}

TEST_CASE("so has a row of halves, and a user's reduction") {
  REQUIRE_FREE_OF_BATCH(gd::half, gd::sum(x, along, gd::keep_dims));
  REQUIRE_FREE_OF_BATCH(float, gd::reduce(x, along, gd::keep_dims, running_sum{}));
}

TEST_CASE("the short way for one contiguous row gives the bits of the planned one") {
  generator random(1);
  for (std::int64_t n = 1; n < 40'000; n += 1 + n / 7) {
    gd::tensor<float> x({n});
    for (float& e : x) e = static_cast<float>(random.normal(1));
    CHECK(gd::sum(x) == gd::sum(x, gd::axes{0})());
    CHECK(gd::mean(x) == gd::mean(x, gd::axes{0})());
  }
}

TEMPLATE_TEST_CASE("so does the short way of the row operations, for extreme rows too", "", float,
                   double) {
  using T = TestType;
  generator random(4);
  const T sizes[] = {
      1, 0, gd::limits<T>::min(), gd::limits<T>::max() / 8, 1, gd::limits<T>::quiet_nan(), 1};
  const gd::axes along{1};
  int trial = 0;
  for (std::int64_t n = 15; n < 40'000; n += 1 + n / 5, ++trial) {
    const T size = sizes[trial % 7];
    const T offset = trial % 3 == 0 ? 1 / gd::limits<T>::epsilon() : 0;
    gd::tensor<T> pair({2, n});
    gd::tensor<T> gain({n});
    for (T& e : pair) e = offset + size * static_cast<T>(random.normal(1));
    for (T& e : gain) e = static_cast<T>(random.normal(1));
    // `call(x, out)` runs on both rows, and then in place on a copy of the first.
    const auto require_same = [&](const char* function, const auto& call) {
      CAPTURE(function, n, size, offset);
      gd::tensor<T> both({2, n});
      gd::tensor<T> one({1, n});
      std::copy_n(pair.data(), n, one.data());
      call(pair, both);
      call(one, one);
      require_close(
          one.shape(), [&](const gd::dims& i) { return value(one(0, i[1])); },
          [&](const gd::dims& i) { return value(both(0, i[1])); });
    };
    require_same("normalize", [&](auto& x, auto& out) { gd::normalize(x, along, out); });
    require_same("standardize", [&](auto& x, auto& out) { gd::standardize(x, along, out); });
    if constexpr (std::is_same_v<T, float>) {
      require_same("layer_norm", [&](auto& x, auto& out) {
        gd::layer_norm(x, along, out, gd::affine(gain, gain));
      });
      require_same("rms_norm",
                   [&](auto& x, auto& out) { gd::rms_norm(x, along, out, gd::affine(gain)); });
      require_same("softmax", [&](auto& x, auto& out) { gd::softmax(x, along, out); });
      require_same("quantize", [&](auto& x, auto& out) {
        gd::tensor<std::int8_t> q(x.shape());
        gd::tensor<T> scales({x.shape()[0]});
        gd::quantize(x, along, q, scales);
        std::copy(q.begin(), q.end(), out.begin());
        out(0, 0) = scales(0);
      });
    }
  }
}

TEST_CASE("one row may overlap its output and its gain") {
  generator random(5);
  const std::int64_t n = 100;
  for (const std::int64_t shift : {-n, 1 - n, std::int64_t{-1}, std::int64_t{1}, n - 1, n}) {
    gd::tensor<float> memory({3 * n});
    for (float& e : memory) e = static_cast<float>(random.normal(1));
    const gd::view shifted(memory.data() + n + shift, {n});
    const gd::view out(memory.data() + n, {n});
    const auto expected = gd::rms_norm(shifted, gd::axes{0}, gd::affine(shifted));
    gd::rms_norm(shifted, gd::axes{0}, out, gd::affine(shifted));
    CHECK(std::equal(expected.begin(), expected.end(), out.data()));
  }
}

TEST_CASE("over several axes, an output has the same bits in any batch") {
  generator random(2);
  for (int trial = 0; trial < 50; ++trial) {
    gd::tensor<float> x({random.between(2, 30), random.between(2, 9), random.between(2, 700)});
    for (float& e : x) e = static_cast<float>(random.normal(1));
    gd::tensor<float> second({x.shape()[0], 1, x.shape()[2]});
    gd::divide(x.view().slice(1, 1, 2), 1, second);
    CHECK(gd::sum(x, gd::axes{0, 2})(1) == gd::sum(second));
  }
}

TEST_CASE("rows that take turns at main memory keep their bits") {
  generator random(3);
  gd::tensor<float> x({21, 131'101});
  for (float& e : x) e = static_cast<float>(random.normal(1));
  const gd::axes along{1};
  const auto sums = gd::sum(x, along, gd::keep_dims);
  const auto variances = gd::variance(x, along, gd::keep_dims);
  const auto positions = gd::argmax(x, along, gd::keep_dims);
  for (std::int64_t r = 0; r < 21; ++r) {
    const auto row = x.view().slice(0, r, r + 1);
    CHECK(sums(r, 0) == gd::sum(row, along, gd::keep_dims)(0, 0));
    CHECK(variances(r, 0) == gd::variance(row, along, gd::keep_dims)(0, 0));
    CHECK(positions(r, 0) == gd::argmax(row, along, gd::keep_dims)(0, 0));
  }
  // The chunks of one long row take turns too, unless threads share them.
  const auto executor = [](int pieces, gd::task work) {
    while (pieces > 0) work(--pieces);
  };
  const auto threads = gd::parallel_on(executor, 2);
  CHECK(gd::sum(x) == gd::sum(x, threads));
  CHECK(gd::variance(x) == gd::variance(x, threads));
  const gd::view backward(x.data() + x.size() - 1, {x.size()}, {-1});
  CHECK(gd::sum(backward) == gd::sum(backward, threads));
}

TEST_CASE("small panels that are taken together keep the bits of each output") {
  generator random(7);
  for (int trial = 0; trial < 120; ++trial) {
    const gd::dims shape{random.between(2, 40), random.between(1, trial % 8 == 0 ? 300 : 20),
                         random.between(2, 70)};
    const scattered<float> x(shape, random, [&] { return random.normal(1); });
    const scattered<float> variances({shape[0], 1, shape[2]}, random), shares(shape, random);
    CAPTURE(trial, shape, x.view.strides());
    gd::variance(x.view, gd::axes{1}, variances.view);
    gd::softmax(x.view, gd::axes{1}, shares.view);
    const auto copy = gd::evaluate(x.view.transpose(1, 2));
    const auto variances_of_rows = gd::variance(copy, gd::axes{2});
    const auto shares_of_rows = gd::softmax(copy, gd::axes{2});
    require_elements(variances, [&](const gd::dims& i) { return variances_of_rows(i[0], i[2]); });
    require_elements(shares, [&](const gd::dims& i) { return shares_of_rows(i[0], i[2], i[1]); });
  }
}

TEMPLATE_TEST_CASE("each column of a matrix has the bits of a call that returns it alone", "",
                   float, double) {
  using T = TestType;
  generator random(6);
  for (int trial = 0; trial < 400; ++trial) {
    const std::int64_t rows = trial < 280 ? trial : random.between(1, 700);
    const std::int64_t columns = random.between(2, random.one_in(4) ? 300 : 40);
    gd::tensor<T> x({rows, columns});
    // Some means are subnormal, and some sums overflow on the way.
    const T size = trial % 7 == 0   ? gd::limits<T>::min()
                   : trial % 7 == 1 ? gd::limits<T>::max() / 8
                                    : 1;
    for (T& e : x) e = static_cast<T>(random.normal()) * size;
    gd::tensor<bool> mask({rows, 1});
    const std::int64_t end = random.between(0, rows);
    for (std::int64_t r = 0; r < end; ++r) mask(r, 0) = trial % 2 == 0 || !random.one_in(3);
    const auto present = gd::where(mask), in_column = gd::where(mask.view().reshape({rows}));
    const gd::axes down{0};
    CAPTURE(rows, columns);
    const auto require_alone = [&](const gd::tensor<T>& all, const auto& call) {
      require_close(
          all.shape(), [&](const gd::dims& i) { return value(all(i[0])); },
          [&](const gd::dims& i) {
            return value(call(gd::view(x.data() + (rows > 0 ? i[0] : 0), {rows}, {columns})));
          });
    };
    require_alone(gd::sum(x, down), [](const auto& c) { return gd::sum(c); });
    require_alone(gd::mean(x, down), [](const auto& c) { return gd::mean(c); });
    require_alone(gd::variance(x, down), [](const auto& c) { return gd::variance(c); });
    require_alone(gd::sum(x, down, present), [&](const auto& c) { return gd::sum(c, in_column); });
    require_alone(gd::mean(x, down, present),
                  [&](const auto& c) { return gd::mean(c, in_column); });
    const gd::guard few{trial % 3, -1};
    require_alone(gd::mean(x, down, present, few),
                  [&](const auto& c) { return gd::mean(c, in_column, few); });
  }
}
