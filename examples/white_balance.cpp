// white_balance [picture.png]
//
// Writes balanced.png, with the colour cast taken out, and shares.png, with each pixel divided by
// its own brightness. Without an argument it draws a scene to work on.

#include <guardiv/guardiv.hpp>

#include <chrono>
#include <cstdio>

#include "picture.hpp"

int main(int argc, char** argv) try {
  if (argc > 2) throw std::runtime_error("usage: white_balance [picture.png]");
  const picture pixels = argc == 2 ? read_png(argv[1]) : draw_scene();
  const gd::dims& shape = pixels.shape();
  picture balanced(shape);
  picture coloured(shape);

  const auto start = std::chrono::steady_clock::now();
  // The world is grey on average, so each channel's mean over the overall mean is its cast.
  const auto means = gd::mean(pixels, gd::axes{0, 1});
  gd::tensor<float> cast({3});
  gd::divide(means, gd::mean(means), cast, gd::guard{});
  gd::divide(pixels, cast, balanced, gd::guard{});

  // Formulas store nothing. A black pixel is 0 / 0 here, and the guard makes that 0.
  const auto channel = [&](int c) { return gd::lazy(pixels.view().slice(2, c, c + 1)); };
  const auto brightness = channel(0) + channel(1) + channel(2);
  const auto shares = gd::quotient(pixels, brightness, gd::guard{});
  const auto mean_shares = gd::mean(shares, gd::axes{0, 1});
  gd::evaluate(shares * 255, coloured);
  const float black = gd::sum(gd::select(brightness == 0, 1, 0));
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

  write_png("balanced.png", balanced);
  write_png("shares.png", coloured);
  std::printf("channel means  %.5f %.5f %.5f\n", means(0), means(1), means(2));
  std::printf("black pixels   %.0f\n", black);
  std::printf("mean shares    %.7f %.7f %.7f\n", mean_shares(0), mean_shares(1), mean_shares(2));
  std::printf("%.2f ms on %s; wrote balanced.png and shares.png\n", time.count(), gd::active_isa());
} catch (const std::exception& error) {
  std::fprintf(stderr, "white_balance: %s\n", error.what());
  return 1;
}
