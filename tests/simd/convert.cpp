#include <guardiv/cpu/elementwise.hpp>

#include "support/check.hpp"

using namespace test;

namespace {

/// Holds the scalar and the vector conversion to the reference.
template <class To, class From>
void require_conversions(std::vector<From> inputs) {
  namespace detail = gd::detail;
  std::vector<To> outputs(inputs.size());
  const std::int64_t n = std::ssize(inputs);
  detail::run_flat(detail::conversion<To, From>{}, n, outputs.data(), inputs.data());
  const auto input = [&](const gd::dims& i) { return inputs[static_cast<std::size_t>(i[0])]; };
  const auto expected = [&](const gd::dims& i) { return nearest<To>(value(input(i))); };
  require_close(
      {n}, [&](const gd::dims& i) { return value(outputs[static_cast<std::size_t>(i[0])]); },
      expected);
  require_close(
      {n}, [&](const gd::dims& i) { return value(detail::convert<To>(input(i))); }, expected);
}

template <class T>
std::vector<T> every_value() {
  std::vector<T> all;
  for (int bits = 0; bits < 1 << 8 * sizeof(T); ++bits)
    all.push_back(T::from_bits(static_cast<decltype(T{}.bits())>(bits)));
  return all;
}

/// Each value of `T`, the midpoint above it, that midpoint's neighbours, and some of anything.
template <class T, class Wide>
std::vector<Wide> around_midpoints() {
  generator random(1);
  std::vector<Wide> result;
  for (const T x : every_value<T>()) {
    const real low = value(x);
    result.insert(result.end(), {static_cast<Wide>(low), random.any<Wide>()});
    if (!std::isfinite(low)) continue;
    const auto middle = static_cast<Wide>(low + std::copysign(ulp<T>(low), low) / 2);
    result.insert(result.end(),
                  {middle, std::nextafter(middle, Wide(0)), std::nextafter(middle, 2 * middle)});
  }
  return result;
}

}  // namespace

TEMPLATE_TEST_CASE("every narrow value and midpoint converts rightly", "", gd::half, gd::bfloat16,
                   gd::float8_e4m3, gd::float8_e5m2) {
  require_conversions<float>(every_value<TestType>());
  require_conversions<double>(every_value<TestType>());
  require_conversions<TestType>(around_midpoints<TestType, float>());
  require_conversions<TestType>(around_midpoints<TestType, double>());
}

TEMPLATE_TEST_CASE("floats saturate in integers, and integers widen", "", std::int8_t, std::uint8_t,
                   std::int16_t, std::uint16_t, std::int32_t, std::uint32_t, std::int64_t,
                   std::uint64_t) {
  generator random(2);
  std::vector<TestType> integers;
  std::vector<float> floats;
  std::vector<double> doubles;
  for (int i = 0; i < 3001; ++i) {
    integers.push_back(random.any<TestType>());
    const double near =
        static_cast<double>(integers.back()) + static_cast<double>(random.between(-4, 4)) / 4;
    floats.insert(floats.end(), {static_cast<float>(near), random.any<float>()});
    doubles.insert(doubles.end(), {near, random.any<double>()});
  }
  require_conversions<TestType>(floats);
  require_conversions<TestType>(doubles);
  require_conversions<double>(integers);
  if constexpr (sizeof(TestType) <= 2) require_conversions<float>(integers);
}
