#include <guardiv/guardiv.hpp>

#include <map>

#include "support/check.hpp"
#include "support/every_program.hpp"
#include "support/plain_rows.hpp"

using namespace test;

namespace {

using float_view = gd::view<float>;
using flags = gd::view<const bool>;
/// Of elements, weights and a mask along the first axis, into `out`: a row of results, or a number
/// at its start.
using masked_call =
    std::function<void(const float_view&, const float_view&, const flags&, const float_view& out)>;

#define FOLD(function, ...)                                                                       \
  [](const float_view& x, [[maybe_unused]] const float_view& w, const flags& mask,                \
     const float_view& out) {                                                                     \
    gd::function(x, gd::axes{0}, out.slice(0, 0, 1), gd::where(mask) __VA_OPT__(, ) __VA_ARGS__); \
  }
#define MAP(function, ...)                                                         \
  [](const float_view& x, [[maybe_unused]] const float_view& w, const flags& mask, \
     const float_view& out) {                                                      \
    gd::function(x, gd::axes{0}, out, gd::where(mask) __VA_OPT__(, ) __VA_ARGS__); \
  }

std::map<std::string, masked_call> public_calls() {
  return {
      {"sum", FOLD(sum)},
      {"mean", FOLD(mean, gd::guard{})},
      {"exact", FOLD(mean, gd::guard{}, gd::exact)},
      {"variance", FOLD(variance, gd::guard{})},
      {"stddev", FOLD(stddev, gd::guard{})},
      {"moments",
       [](const float_view& x, const float_view&, const flags& mask, const float_view& out) {
         gd::moments(x, gd::axes{0}, gd::tensor<float>({x.shape()[1]}), out.slice(0, 0, 1),
                     gd::where(mask), gd::guard{});
       }},
      {"norm", FOLD(norm)},
      {"prod", FOLD(prod)},
      {"amax", FOLD(amax, gd::if_empty{0})},
      {"minmax", FOLD(amin, gd::if_empty{0})},
      {"weighted_mean",
       [](const float_view& x, const float_view& w, const flags& mask, const float_view& out) {
         gd::weighted_mean(x, w, gd::axes{0}, out.slice(0, 0, 1), gd::where(mask), gd::guard{});
       }},
      {"logsumexp", FOLD(logsumexp)},
      {"reduce", FOLD(reduce, count_positive{})},
      {"normalize", MAP(normalize)},
      {"standardize", MAP(standardize)},
      {"layer_norm", MAP(layer_norm, gd::affine(w))},
      {"rms_norm", MAP(rms_norm, gd::affine(w))},
      {"softmax", MAP(softmax)},
      {"log_softmax", MAP(log_softmax)},
  };
}

#undef FOLD
#undef MAP

/// Columns of `length` elements, stored by rows or by columns.
struct some_columns {
  some_columns(std::int64_t length, std::int64_t width, bool by_rows)
      : memory(by_rows ? gd::dims{length, width} : gd::dims{width, length}),
        view(by_rows ? memory.view() : memory.view().transpose()) {}

  gd::tensor<float> memory;
  float_view view;
};

/// Near 1, or all -0, or so large or small as to need a second try.
void fill_column(const float_view& x, std::int64_t column, generator& random) {
  const double scales[] = {1, 1, 1, 1, 1e-30, 1e-42, 1e25, 5e37, 0};
  const double scale = scales[random.between(0, 8)];
  for (std::int64_t i = 0; i < x.shape()[0]; ++i)
    x(i, column) = static_cast<float>(scale == 0 ? -0.0 : scale * random.normal(1));
}

}  // namespace

TEST_CASE("each program gives the bits of a plain executor that follows the order word for word") {
  const auto calls = public_calls();
  for_each_float_program([&](const char* name, const auto& program) {
    generator random(23);
    for (int trial = 0; trial < 60; ++trial) {
      const std::int64_t n = random.between(1, trial % 2 == 0 ? 40 : 700),
                         width = trial % 3 == 0 ? 19 : 3;
      CAPTURE(name, trial, n);
      const some_columns x(n, width, trial % 4 < 2), out(n, width, trial % 4 < 2);
      gd::tensor<float> weights({n, 1});
      gd::tensor<bool> mask({n, 1});
      for (std::int64_t i = 0; i < n; ++i)
        weights(i, 0) = static_cast<float>(random.normal(4)), mask(i, 0) = !random.one_in(5);
      for (std::int64_t c = 0; c < width; ++c) fill_column(x.view, c, random);
      calls.at(name)(x.view, weights.view(), mask.view(), out.view);
      for (std::int64_t c = 0; c < width; ++c) {
        const auto column = gd::evaluate(x.view.slice(1, c, c + 1));
        gd::tensor<float> expected({n, 1});
        float second = 0;
        bool refused = false;
        std::vector<double> room(2 * std::size_t{plain_rows::most});
        program(plain_rows({{column.data(), weights.data()},
                            reinterpret_cast<const std::uint8_t*>(mask.data()),
                            {expected.data(), &second},
                            static_cast<int>(n),
                            &refused,
                            room.data()}));
        require_close(
            {n}, [&](const gd::dims& i) { return out.view(i[0], c); },
            [&](const gd::dims& i) { return expected(i[0], 0); });
      }
    }
  });
}

TEST_CASE("trailing absent elements change no bit") {
  generator random(24);
  for (const auto& [name, call] : public_calls()) {
    for (std::int64_t n = 1; n <= 640; ++n) {
      const std::int64_t padded = n + random.between(1, n % 160 == 0 ? 70000 : 300),
                         width = n % 8 == 1 ? 17 : 2;
      CAPTURE(name, n, padded);
      const some_columns x(padded, width, n % 3 == 0), whole(padded, width, n % 3 == 0),
          alone(n, width, n % 5 == 0);
      gd::tensor<float> weights({padded, 1});
      gd::tensor<bool> mask({padded, 1});
      gd::fill(x.view, NAN);
      for (std::int64_t i = 0; i < n; ++i)
        weights(i, 0) = static_cast<float>(random.normal(4)), mask(i, 0) = true;
      const auto start = [n = n](const auto& v) { return v.slice(0, 0, n); };
      for (std::int64_t c = 0; c < width; ++c) fill_column(start(x.view), c, random);
      call(x.view, weights.view(), mask.view(), whole.view);
      call(start(x.view), start(weights.view()), start(mask.view()), alone.view);
      require_close(
          alone.view.shape(), [&](const gd::dims& i) { return at(whole.view, i); },
          [&](const gd::dims& i) { return at(alone.view, i); });
    }
  }
}

TEMPLATE_TEST_CASE("a padded row has the bits of the row with no mask at all", "", float, double) {
  generator random(25);
  for (std::int64_t n = 1; n <= 640; ++n) {
    gd::tensor<TestType> x({n + random.between(1, 300)});
    gd::tensor<bool> mask(x.shape());
    for (std::int64_t i = 0; i < n; ++i)
      x(i) = static_cast<TestType>(random.normal(1)), mask(i) = true;
    const auto row = x.view().slice(0, 0, n);
    const auto present = gd::where(mask);
    CAPTURE(n, x.size());
    REQUIRE(gd::sum(x, present) == gd::sum(row));
    REQUIRE(gd::mean(x, present) == gd::mean(row));
    REQUIRE(gd::variance(x, present) == gd::variance(row));
    REQUIRE(gd::argmax(x, present) == gd::argmax(row));
    REQUIRE(gd::softmax(x, present)(n / 2) == gd::softmax(row)(n / 2));
    REQUIRE(gd::layer_norm(x, present)(n / 2) == gd::layer_norm(row)(n / 2));
    std::int8_t levels[2][1000];
    TestType scales[2];
    gd::quantize(x, gd::axes{0}, gd::view(levels[0], x.shape()), gd::view(scales, {1}), present);
    gd::quantize(row, gd::axes{0}, gd::view(levels[1], {n}), gd::view(scales + 1, {1}));
    REQUIRE((scales[0] == scales[1] && levels[0][n / 2] == levels[1][n / 2]));
  }
}
