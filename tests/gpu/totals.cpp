#include "gpu/both_sides.hpp"

using namespace test;
namespace row = gd::row;

#define FORMULA(...)                                 \
  [](const auto& a, const auto& on) {                \
    const auto x = gd::lazy(a.x), y = gd::lazy(a.y); \
    static_cast<void>(y);                            \
    __VA_ARGS__;                                     \
  }

TEST_CASE("formulas with totals on the device have the processor's bits") {
  require_same<float, float>("backward", maps,
                             FORMULA(gd::evaluate(y * (x - row::sum(x * y)) * row::sum(x * y),
                                                  a.axes, a.out, gd::where(a.mask), on)));
  require_same<double, double>(
      "cosine", folds,
      FORMULA(gd::evaluate(gd::quotient(row::sum(x * y), row::norm(x), gd::guard{}), a.axes, a.out,
                           on)));
  require_same<gd::half, float>(
      "clipping", folds,
      FORMULA(gd::mean(
          a.x, a.axes, a.out,
          gd::where(x <= row::amax(x - row::mean(x), gd::where(y > 0), gd::if_empty{0})), on)));
  require_same<std::int64_t, double>(
      "64-bit integers", folds,
      FORMULA(gd::variance(x, a.axes, a.out, gd::where(x != row::amax(x, gd::if_empty{0})), on)));
  require_same<double, std::int64_t>("a total of floats", folds, [](const auto& a, const auto& on) {
    // Half of each double serves as a float.
    gd::dims strides = a.y.strides();
    for (int i = 0; i < strides.size(); ++i) strides[i] *= 2;
    const auto y =
        gd::lazy(gd::view(reinterpret_cast<const float*>(a.y.data()) + 1, a.y.shape(), strides));
    gd::argmax(a.x, a.axes, a.out, gd::where(y > row::mean(y)), gd::if_empty{-1}, on);
  });
}

TEST_CASE("the functions of a formula on the device have the processor's bits") {
  require_same<float, float>(
      "elementary", maps,
      FORMULA(gd::evaluate(exp(x) + log(y) * tanh(x) - gd::cast<gd::half>(sigmoid(y)) + floor(x),
                           a.out, on)));
}

TEST_CASE("lengths on the device give the processor's bits") {
  require_same<float, float>("causal", maps | shortened,
                             CALL(log_softmax, a.x, a.axes, a.out, gd::lengths(a.lengths)));
  require_same<float, float>(
      "variance", waits | shortened,
      CALL(variance, a.x, a.axes, a.out, gd::lengths(a.lengths), gd::checked{}));
}

TEST_CASE("other ways to quantize on the device have the processor's bits") {
  require_same<float, std::uint8_t, float>("zero points", maps, [](const auto& a, const auto& on) {
    gd::quantize(a.x, a.axes, a.out, a.second, a.bytes, on);
  });
  require_same<float, std::uint8_t, float>("masked", maps, [](const auto& a, const auto& on) {
    gd::quantize(a.x, a.axes, a.out, a.second, a.bytes, gd::where(a.mask), on);
  });
  require_same<float, gd::float8_e4m3>("powers", maps, [](const auto& a, const auto& on) {
    gd::quantize(a.x, a.axes, a.out,
                 gd::view(reinterpret_cast<gd::float8_e8m0*>(a.bytes.data()), a.bytes.shape(),
                          a.bytes.strides()),
                 on);
  });
  require_same<std::int8_t, float>("back", maps,
                                   CALL(dequantize, a.x, a.axes, a.second, a.lengths, a.out));
}
