// The vegetation index of a satellite scene, (nir - red) / (nir + red), and its mean in each field.
// A cloud has left a nodata value in both bands, and the lake is black in both.

#include <guardiv/guardiv.hpp>

#include <cmath>
#include <cstdio>

namespace {

constexpr int side = 300;
constexpr std::uint16_t nodata = 65535;

struct scene {
  gd::tensor<std::uint16_t> nir{{side, side}};
  gd::tensor<std::uint16_t> red{{side, side}};
  /// The number of each pixel's field, or -1 for the road.
  gd::tensor<std::int8_t> field{{side, side}};
};

/// Three fields side by side: bare soil, grass and a full crop.
scene draw_scene() {
  scene s;
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const int field = x / 100;
      const bool cloud = std::hypot(x - 200, y - 80) < 60;
      const bool lake = std::hypot(x - 50, y - 220) < 30;
      s.field(y, x) = static_cast<std::int8_t>(x % 100 < 3 ? -1 : field);
      s.nir(y, x) = cloud ? nodata : lake ? 0 : static_cast<std::uint16_t>(2200 + 1200 * field);
      s.red(y, x) = cloud ? nodata : lake ? 0 : static_cast<std::uint16_t>(1800 - 700 * field);
    }
  }
  return s;
}

}  // namespace

int main() {
  const scene s = draw_scene();
  const auto nir = gd::lazy(s.nir);
  const auto red = gd::lazy(s.red);
  const auto seen = nir != nodata && red != nodata;

  // The lake is 0 / 0, which the guard marks. Nothing is computed until a function reads it.
  const auto index = gd::quotient(nir - red, nir + red, gd::mark_nan{});

  // A map for a viewer, in ten-thousandths, with a nodata value of its own.
  gd::tensor<std::int16_t> map({side, side});
  gd::evaluate(gd::select(seen && nir + red > 0, index * 10000, -32768), map);
  std::printf("soil %d, cloud %d, lake %d\n", map(0, 50), map(80, 200), map(220, 50));
  std::printf("scene    %.4f\n", gd::mean(index, gd::where(seen), gd::skip_nan));

  float by_field[3];
  gd::group_mean(index, s.field, by_field, gd::where(seen), gd::skip_nan);
  for (int i = 0; i < 3; ++i) std::printf("field %d  %.4f\n", i, by_field[i]);
  return by_field[0] == 400.0F / 4000 && by_field[2] == 4200.0F / 5000 ? 0 : 1;
}
