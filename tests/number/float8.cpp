#include <guardiv/number/limits.hpp>
#include <span>

#include "data/float8_values.hpp"
#include "support/check.hpp"

using namespace test;

namespace {

template <class T>
std::vector<int> special_bits() {
  using limits = gd::limits<T>;
  return {limits::max().bits(),     limits::lowest().bits(),     limits::min().bits(),
          limits::epsilon().bits(), limits::denorm_min().bits(), limits::quiet_nan().bits()};
}

/// `values` are those of the bit patterns from 0 to the largest, and `ties` the bits that each
/// midpoint between them rounds to.
template <class T>
void require_peer(std::span<const float> values, std::span<const int> ties) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    CAPTURE(i);
    REQUIRE(float{T::from_bits(static_cast<std::uint8_t>(i))} == values[i]);
    REQUIRE(T(-values[i]).bits() == i + 128);
    if (i < ties.size()) REQUIRE(T((values[i] + values[i + 1]) / 2).bits() == ties[i]);
  }
}

}  // namespace

TEST_CASE("the limits of 8-bit floats are those of the OCP formats") {
  CHECK(special_bits<gd::float8_e4m3>() == std::vector{0x7E, 0xFE, 0x08, 0x20, 0x01, 0x7F});
  CHECK(special_bits<gd::float8_e5m2>() == std::vector{0x7B, 0xFB, 0x04, 0x34, 0x01, 0x7E});
  CHECK(gd::limits<gd::float8_e5m2>::infinity().bits() == 0x7C);
}

TEST_CASE("8-bit floats agree with ml_dtypes") {
  require_peer<gd::float8_e4m3>(float8_values::e4m3, float8_values::e4m3_ties);
  require_peer<gd::float8_e5m2>(float8_values::e5m2, float8_values::e5m2_ties);
}
