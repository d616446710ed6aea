#include <guardiv/guardiv.hpp>

#include "support/masked.hpp"

using namespace test;

namespace {

/// The nearest scale, but up where a rounded quotient would pass the greatest `Q`, down where the
/// way back would overflow, never 0 and never infinite.
template <class In, class Q, class Scale>
real expected_scale(real size) {
  using C = std::conditional_t<sizeof(In) == 8 || sizeof(Scale) == 8, double, float>;
  const real most = value(gd::limits<Q>::max());
  real scale = nearest<Scale>(nearest<C>(size / nearest<C>(most)));
  if (size == 0 || !std::isfinite(size)) return scale;
  const real largest = value(gd::limits<Scale>::max());
  scale = std::isfinite(scale) ? scale : largest;
  const auto rounded = [&] {
    const real q = nearest<C>(size / scale);
    return std::is_integral_v<Q> ? std::nearbyint(q) : std::nearbyint(q / ulp<Q>(q)) * ulp<Q>(q);
  };
  if (scale == 0 || (scale < largest && !(rounded() <= most))) scale += ulp<Scale>(scale);
  if (std::isinf(nearest<C>(nearest<C>(most) * scale)) ||
      std::isinf(nearest<In>(nearest<C>(nearest<C>(std::min(rounded(), most)) * scale))))
    scale -= ulp<Scale>(scale * (1 - 0x1p-60L));
  return scale;
}

/// Rows of finite values, at every magnitude that `In` has.
template <class In, class Q, class Scale>
void require_round_trip() {
  generator random(sizeof(Q) + 8 * sizeof(Scale));
  const std::int64_t rows = 600, length = 5;
  gd::tensor<In> x({rows, length});
  for (std::int64_t r = 0; r < rows; ++r) {
    const auto exponent =
        static_cast<int>(random.between(-max_exponent<In> - digits<In>, max_exponent<In>));
    for (std::int64_t i = 0; i < length; ++i) {
      const In e = r % 50 == 0 && i == 0
                       ? gd::limits<In>::lowest()
                       : In(std::ldexp(random.normal(), r % 2 == 0 ? exponent : exponent % 30));
      x(r, i) = std::isfinite(value(e)) ? e : gd::limits<In>::max();
    }
  }
  gd::tensor<Q> q({rows, length});
  gd::tensor<Scale> scales({rows});
  gd::quantize(x, gd::axes{1}, q, scales);
  const real most = value(gd::limits<Q>::max());
  for (std::int64_t r = 0; r < rows; ++r) {
    real size = 0;
    for (std::int64_t i = 0; i < length; ++i) size = std::max(size, std::fabs(value(x(r, i))));
    const real scale = value(scales(r));
    CAPTURE(digits<In>, digits<Q>, digits<Scale>, size, scale);
    REQUIRE(scale == expected_scale<In, Q, Scale>(size));
    // Whether the scale's type has one that neither clips nor overflows.
    const bool allowed =
        scale < value(gd::limits<Scale>::max()) && size < value(gd::limits<In>::max()) / 2;
    for (std::int64_t i = 0; i < length; ++i) {
      const real given = value(x(r, i)), level = value(q(r, i));
      const real step = std::is_integral_v<Q> ? 1 : ulp<Q>(level);
      CAPTURE(given, level);
      REQUIRE((std::fabs(level) <= most && std::isfinite(nearest<In>(level * scale))));
      if (allowed)
        REQUIRE(std::fabs(level * scale - given) <=
                step * scale / 2 + (sizeof(In) == 8 ? 0x1p-52L : 0x1p-23L) * std::fabs(given));
    }
  }
}

template <class In, class Q, class Scale, class Call>
void require_quantized(bool masked, const Call& call) {
  generator random(1);
  const auto make = [scaled = at_any_scale<In>()](generator& r) {
    return r.one_in(900) ? r.any<In>() : r.one_in(4) ? In(0) : scaled(r);
  };
  const std::function<In(generator&)> values = make;
  const auto scale_of = [](const std::vector<real>& x) {
    real greatest = 0;
    for (const real e : x)
      greatest = std::isnan(e) || std::fabs(e) > greatest ? std::fabs(e) : greatest;
    return expected_scale<In, Q, Scale>(greatest);
  };
  for (int trial = 0; trial < 150; ++trial) {
    const masked_case<In> c(random, values, masked);
    const scattered<Q> q(c.shape, random);
    const scattered<Scale> scales(c.out_shape, random);
    CAPTURE(trial, c.shape, c.x.view.strides(), c.axes);
    call(c.x.view, gd::axes{c.axes}, q.view, scales.view, gd::where(c.mask.view));
    require_elements(scales, [&](const gd::dims& i) { return scale_of(c.present(i)); });
    const auto expected = expected_rows(
        c,
        [&](const std::vector<real>& x) {
          return [scale = scale_of(x)](real e) {
            const real q = scale > 0 ? nearest<float>(e / scale) : 0;
            return expectation{std::isinf(q) ? q : std::max(q, -value(gd::limits<Q>::max()))};
          };
        },
        0);
    require_expected(q, [all = expected.view()](const gd::dims& i) { return at(all, i); });
  }
}

}  // namespace

TEST_CASE("quantize divides by the scale as it was stored") {
  const auto plain = [](const auto& x, const gd::axes& along, const auto& q, const auto& scales,
                        const auto& /*where*/) { gd::quantize(x, along, q, scales); };
  require_quantized<float, std::int8_t, float>(false, plain);
  require_quantized<gd::bfloat16, gd::float8_e4m3, gd::half>(false, plain);
  require_quantized<float, gd::float8_e5m2, float>(
      true, [](const auto&... all) { gd::quantize(all...); });
}

TEST_CASE("quantized values come back within half a step") {
  generator random(2);
  gd::tensor<float> x({5, 64});
  for (float& e : x) e = static_cast<float>(random.normal());
  gd::tensor<std::int8_t> q({5, 2, 32});
  gd::tensor<float> scales({5, 2, 1});
  const auto blocks = x.view().reshape(q.shape());
  gd::quantize(blocks, gd::axes{2}, q, scales);
  const auto back = gd::evaluate(gd::lazy(q) * scales);
  require_close(
      q.shape(), [&](const gd::dims& i) { return at(back.view(), i); },
      [&](const gd::dims& i) { return at(blocks, i); },
      [&](const gd::dims& i) { return 0.5001 * at(scales.view(), i); });
  CHECK_THROWS_AS(gd::quantize(blocks, gd::axes{1}, q, scales), gd::shape_error);
}

TEST_CASE("8-bit floats are storage for the other functions") {
  using T = gd::float8_e4m3;
  T x[20];
  gd::fill(x, 3);
  x[1] = T(-448);
  CHECK(gd::sum(x) == 57 - 448);
  CHECK(gd::amin(x) == -448);
  gd::divide(x, 0.5, x);
  CHECK((x[0] == 6 && x[1] == -448));
  CHECK_THROWS_WITH(gd::divide(x, 0.0, x, gd::guard{0, -1000}), ContainsSubstring("overflows"));
  gd::divide(x, 0.0, x, gd::guard{0, 448});
  CHECK(x[0] == 448);
}

TEMPLATE_TEST_CASE("finite data comes back finite and near, with any type of scale", "",
                   std::int8_t, std::int16_t, std::int32_t, std::int64_t, gd::float8_e4m3,
                   gd::float8_e5m2) {
  require_round_trip<float, TestType, gd::float8_e4m3>();
  require_round_trip<float, TestType, gd::float8_e5m2>();
  require_round_trip<float, TestType, gd::half>();
  require_round_trip<float, TestType, gd::bfloat16>();
  require_round_trip<float, TestType, float>();
  require_round_trip<double, TestType, double>();
}

TEST_CASE("16-bit data comes back finite in its own type") {
  require_round_trip<gd::half, std::int8_t, gd::half>();
  require_round_trip<gd::bfloat16, gd::float8_e4m3, gd::half>();
}

namespace {

/// The two levels, and then the scale.
template <class Q, class Scale>
list quantized(float a, float b) {
  const float x[] = {a, b};
  Q q[2];
  Scale scale[1];
  gd::quantize(x, gd::axes{0}, q, scale);
  return {static_cast<double>(q[0]), static_cast<double>(q[1]), static_cast<double>(scale[0])};
}

}  // namespace

TEST_CASE("a scale that its type cannot hold erases no row") {
  CHECK(quantized<std::int8_t, gd::half>(3e-6F, -1e-6F) == list{50, -17, 0x1p-24});
  CHECK(quantized<std::int8_t, gd::float8_e4m3>(0.1F, -0.05F) == list{51, -26, 0x1p-9});
  CHECK(quantized<gd::float8_e5m2, gd::half>(1e-3F, -5e-4F) == list{16384, -8192, 0x1p-24});
  CHECK(quantized<std::int8_t, gd::half>(1.1e-5F, -1.1e-5F) == list{92, -92, 0x1p-23});
  CHECK(quantized<std::int8_t, gd::half>(9e6F, 2e6F) == list{127, 31, 65504});
  const list largest = quantized<std::int8_t, float>(gd::limits<float>::max(), 1);
  CHECK(std::isfinite(static_cast<float>(largest[0]) * static_cast<float>(largest[2])));
}
