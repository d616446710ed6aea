#include <guardiv/guardiv.hpp>

#include "support/masked.hpp"

using namespace test;

namespace {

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
    return nearest<Scale>(nearest<float>(greatest / value(gd::limits<Q>::max())));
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
            return expectation{scale > 0 ? nearest<float>(e / scale) : 0};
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
