// Zero points, levels, scales that are powers of two, and the way back.

#include <guardiv/guardiv.hpp>

#include <numeric>

#include "data/float8_values.hpp"
#include "data/onnx_values.hpp"
#include "support/reduction.hpp"

using namespace test;
using std::int8_t, std::uint8_t;

namespace {

const gd::axes along_rows{-1};

unsigned adler32(const std::vector<uint8_t>& bytes) {
  unsigned a = 1, b = 0;
  for (const uint8_t byte : bytes) a = (a + byte) % 65521, b = (b + a) % 65521;
  return b << 16 | a;
}

/// Rows of 32 at every scale, of which the first reaches both ends of the range.
gd::tensor<float> rows_at_any_scale(int most_exponent) {
  generator random(31);
  gd::tensor<float> x({300, 32});
  for (std::int64_t r = 0; r < 300; ++r) {
    const auto exponent = static_cast<int>(random.between(-most_exponent - 20, most_exponent - 4));
    const double centre = static_cast<double>(random.between(-1, 1)) * 3;
    for (std::int64_t c = 0; c < 32; ++c)
      x(r, c) = static_cast<float>(std::ldexp(random.normal(centre), exponent));
  }
  if (most_exponent == 128) x(0, 0) = gd::limits<float>::max(), x(0, 1) = -x(0, 0);
  return x;
}

}  // namespace

TEST_CASE("asymmetric quantization equals onnxruntime's") {
  std::minstd_rand draw(1);
  const auto below = [&](int count) {
    return static_cast<int>(draw() % static_cast<unsigned>(count));
  };
  gd::tensor<float> x({400, 100}), scales({400});
  for (int r = 0; r < 400; ++r) {
    const int spreads[] = {1, 5, 511, 1 << 22}, spread = spreads[r % 4];
    const int exponent = below(60) - 40, offset = below(3) * spread / 2;
    for (int c = 0; c < 100; ++c)
      x(r, c) = std::ldexp(static_cast<float>(below(spread) - offset), exponent);
  }
  gd::tensor<uint8_t> q(x.shape()), zeros({400});
  gd::quantize(x, along_rows, q, scales, zeros);
  for (int r = 0; r < 400; ++r) {
    std::vector<uint8_t> bytes(&q(r, 0), &q(r, 0) + 100);
    bytes.push_back(zeros(r)), bytes.resize(105);
    std::memcpy(&bytes[101], &scales(r), 4);
    CAPTURE(r, scales(r), zeros(r));
    REQUIRE(adler32(bytes) == onnx_sums[r]);
  }
}

TEMPLATE_TEST_CASE("with zero points, finite data comes back within half a step", "",
                   (std::pair<uint8_t, float>), (std::pair<int8_t, gd::half>),
                   (std::pair<int, float>)) {
  using Q = typename TestType::first_type;
  using Scale = typename TestType::second_type;
  const auto x = rows_at_any_scale(sizeof(Scale) == 2 ? 20 : 128);
  gd::tensor<Q> q(x.shape()), zeros({300, 1});
  gd::tensor<Scale> scales({300});
  gd::tensor<float> back(x.shape());
  gd::quantize(x, along_rows, q, scales, zeros);
  gd::dequantize(q, along_rows, scales, zeros, back);
  // Only the step next to the largest number may be given up, so as to stay finite.
  require_close(
      x.shape(), [&](const gd::dims& i) { return back(i[0], i[1]); },
      [&](const gd::dims& i) { return x(i[0], i[1]); },
      [&](const gd::dims& i) {
        const real size = std::fabs(value(x(i[0], i[1])));
        return value(scales(i[0])) * (size == gd::limits<float>::max() ? 1 : 0.5L + 0x1p-15L) +
               2 * roundoff<float> * size;
      });
}

TEST_CASE("levels use a part of an integer") {
  const std::vector<float> x{-14, 7, 3, 16};
  std::vector<int8_t> q(4), zero(1);
  std::vector<float> scale(1), back(4);
  gd::quantize(x, along_rows, q, scale, zero, gd::levels{-8, 7});
  REQUIRE((values(q) == list{-8, 3, 1, 7} && scale[0] == 2 && zero[0] == -1));
  gd::quantize(gd::view_of(x).slice(0, 0, 3), along_rows, gd::view_of(q).slice(0, 0, 3), scale,
               gd::levels{-8, 7});
  REQUIRE((values(q) == list{-7, 4, 2, 7} && scale[0] == 2));
  gd::dequantize(q, along_rows, scale, back);
  REQUIRE(values(back) == list{-14, 8, 4, 14});

  REQUIRE_THROWS_WITH(gd::quantize(x, along_rows, q, scale, gd::levels{-8, 200}),
                      ContainsSubstring("the levels from -8 to 200 do not fit"));
  REQUIRE_THROWS_WITH(gd::quantize(x, along_rows, q, scale, gd::levels{0, 15}),
                      ContainsSubstring("need zero points"));
  REQUIRE_THROWS_AS(gd::levels(3, 3), std::invalid_argument);
  REQUIRE_THROWS_WITH(gd::dequantize(q, along_rows, x, back),
                      ContainsSubstring("the scales have shape (4), but the rows have shape (1)"));
  REQUIRE_THROWS_WITH(gd::quantize(x, along_rows, q, scale, gd::view_of(q).slice(0, 0, 1)),
                      ContainsSubstring("overlap each other"));
  REQUIRE(values(q) == list{-7, 4, 2, 7});
}

TEST_CASE("float8_e8m0 equals ml_dtypes'") {
  for (int bits = 0; bits < 255; ++bits) {
    const float power = gd::float8_e8m0::from_bits(static_cast<uint8_t>(bits));
    REQUIRE(power == float8_values::e8m0[bits]);
    REQUIRE(gd::float8_e8m0(power).bits() == bits);
    REQUIRE(gd::float8_e8m0(power * 1.5F).bits() == float8_values::e8m0_ties[bits]);
    REQUIRE(gd::float8_e8m0(std::nextafter(power * 1.5F, 0.0F)).bits() ==
            float8_values::e8m0_below_ties[bits]);
  }
  for (const float x : {0.0F, -1.0F, INFINITY, NAN}) REQUIRE(std::isnan(float{gd::float8_e8m0(x)}));
}

TEST_CASE("a scale that is a power of two is the least that clips nothing") {
  auto x = rows_at_any_scale(128);
  gd::fill(x.view().slice(0, 1, 2), 0), x(2, 5) = NAN;
  gd::tensor<gd::float8_e4m3> q(x.shape());
  gd::tensor<gd::float8_e8m0> scales({300});
  gd::tensor<float> back(x.shape());
  gd::quantize(x, along_rows, q, scales);
  gd::dequantize(q, along_rows, scales, back);
  REQUIRE((scales(1).bits() == 0 && std::isnan(float{scales(2)}) && std::isnan(back(2, 0))));
  REQUIRE(back(0, 0) == 240 * 0x1p120F);
  const auto sizes = gd::norm(x, along_rows, gd::by::max);
  for (std::int64_t r = 3; r < 300; ++r) {
    const real scale = float{scales(r)};
    REQUIRE((sizes(r) <= 448 * scale && (sizes(r) > 224 * scale || scales(r).bits() == 0)));
    for (std::int64_t c = 0; c < 32; ++c)
      REQUIRE(back(r, c) == nearest<gd::float8_e4m3>(x(r, c) / scale) * scale);
  }
}

TEST_CASE("an absent element gets the zero point, and the others what their short row gives") {
  generator random(33);
  gd::tensor<float> x({60, 150});
  gd::tensor<int> n({60, 1}), positions({150});
  for (float& e : x) e = static_cast<float>(random.normal(1));
  for (int& e : n) e = static_cast<int>(random.between(0, 150));
  std::iota(positions.begin(), positions.end(), 0);
  gd::tensor<int8_t> q(x.shape()), expected(x.shape());
  gd::tensor<float> scales({60});
  gd::tensor<int> zeros({60});
  for (int r = 0; r < 60; ++r) {
    const auto start = [&](auto& all) {
      return all.view().slice(0, r, r + 1).slice(1, 0, n(r, 0));
    };
    int zero = 0;
    gd::quantize(start(x), along_rows, start(expected), scales.view().slice(0, 0, 1),
                 gd::view(&zero, {1}));
    for (int c = n(r, 0); c < 150; ++c) expected(r, c) = static_cast<int8_t>(zero);
  }
  gd::quantize(x, along_rows, q, scales, zeros, gd::lengths(n));
  REQUIRE(values(q) == values(expected));
  gd::fill(q, 1);
  gd::quantize(x, along_rows, q, scales, zeros, gd::where(gd::lazy(positions) < n));
  REQUIRE(values(q) == values(expected));
}

TEST_CASE("a row that is not finite stays within the levels") {
  const float x[] = {1, INFINITY};
  float scale[1];
  uint8_t q[2], zero[1];
  gd::quantize(x, along_rows, q, scale, zero, gd::levels{5, 20});
  CHECK((q[0] == 5 && q[1] == 5 && zero[0] == 5 && std::isinf(scale[0])));
}
