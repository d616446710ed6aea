// Bare loops over the channels of pixels and of batches, and over a few rows.

#include <bit>

#include "bare.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;
using std::int64_t;
const gd::axes last{-1};

/// Stores `result(i)` for each pixel, which starts at element i.
work for_each_pixel(floats& out, auto result) {
  return [result, count = out.size(), to = out.data()] {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) to[i] = result(3 * i);
  };
}

void sums_of_triples(benchmark::State& state, size n) {
  const auto x = random<float>({n.rows, 3});
  floats out({n.rows});
  const auto sum = [p = x.data()](int64_t i) { return p[i] + p[i + 2] + p[i + 1]; };
  race_bare_loop(
      state, out, [&] { gd::sum(x, last, out); }, for_each_pixel(out, sum));
}

void dot_products_of_triples(benchmark::State& state, size n) {
  const auto a = random<float>({n.rows, 3}), b = random<float>(a.shape());
  floats out({n.rows});
  const auto dot = [p = a.data(), q = b.data()](int64_t i) {
    return p[i] * q[i] + p[i + 2] * q[i + 2] + p[i + 1] * q[i + 1];
  };
  race_bare_loop(
      state, out, [&] { gd::sum(gd::lazy(a) * b, last, out); }, for_each_pixel(out, dot));
}

void means_of_bytes(benchmark::State& state, size n) {
  const auto x = random<std::uint8_t>({n.rows, 3});
  floats out({n.rows});
  const auto mean = [p = x.data()](int64_t i) {
    return static_cast<float>(p[i] + p[i + 1] + p[i + 2]) / 3;
  };
  race_bare_loop(
      state, out, [&] { gd::mean(x, last, out); }, for_each_pixel(out, mean));
}

/// In the place of an absent element, the loop reads the first again and adds -0.
void means_of_short_columns(benchmark::State& state, size n) {
  const auto x = random<float>({5, n.columns});
  gd::tensor<int> counts({1, n.columns});
  std::mt19937 engine(1);
  for (int& e : counts) e = std::uniform_int_distribution(1, 5)(engine);
  floats out({n.columns});
  const auto loop = [n, from = x.data(), ends = counts.data(), to = out.data()] {
    for (int64_t c = 0; c < n.columns; ++c) {
      const auto at = [&](int r) {
        const int present = r < ends[c] ? -1 : 0;
        const int bits = std::bit_cast<int>(from[(r & present) * n.columns + c]);
        return std::bit_cast<float>((bits & present) | (~present & std::bit_cast<int>(-0.0F)));
      };
      to[c] = (from[c] + at(4) + at(2) + (at(1) + at(3))) / static_cast<float>(ends[c]);
    }
  };
  race_bare_loop(
      state, out, [&] { gd::mean(x, gd::axes{0}, out, gd::lengths(counts)); }, loop);
}

void ratio_of_channels(benchmark::State& state, size n) {
  const auto x = random<float>({n.rows, 3});
  floats out({n.rows, 1});
  const auto red = x.view().slice(1, 0, 1), green = x.view().slice(1, 1, 2);
  const auto ratio = [p = x.data()](int64_t i) {
    const int valid = p[i + 1] != 0 ? -1 : 0;
    const int one = ~valid & std::bit_cast<int>(1.0F);
    return std::bit_cast<float>(std::bit_cast<int>(p[i]) & valid) /
           std::bit_cast<float>((std::bit_cast<int>(p[i + 1]) & valid) | one);
  };
  race_bare_loop(
      state, out, [&] { gd::divide(red, green, out, gd::guard{}); }, for_each_pixel(out, ratio));
}

/// A plane is whole lines, and a channel whole blocks, so a table finds the lines of each block.
void batch_norm(benchmark::State& state, size n) {
  constexpr int64_t images = 32, plane = 784, count = images * plane;
  const int64_t channels = n.rows / images;
  const auto x = random<float>({images, channels, plane});
  const auto gain = random<float>({channels, 1}), bias = random<float>(gain.shape());
  floats out(x.shape());
  std::vector<int64_t> lines;
  for (int64_t i = 0; i < count; i += 16) lines.push_back(i / plane * channels * plane + i % plane);
  const auto total = [&](const float* from, auto term) {
    double sum = 0;
    for (const int64_t* line = lines.data(); line < lines.data() + count / 16; line += 16)
      sum += block_sum([&](int64_t i) { return term(eight_at(from + line[i / 16] + i % 16)); });
    return sum;
  };
  const auto loop = [&]() __attribute__((flatten)) {
    for (int64_t c = 0; c < channels; ++c) {
      const float* const from = x.data() + c * plane;
      float* const to = out.data() + c * plane;
      const auto centre =
          static_cast<float>(total(from, [](eight e) { return e; }) * (1.0 / count));
      const double deviations = total(from, [=](eight e) { return e - centre; });
      const double squares = total(from, [=](eight e) { return (e - centre) * (e - centre); });
      const double mean = deviations * (1.0 / count);
      const auto offset = static_cast<float>(mean);
      const auto factor =
          static_cast<float>(1 / std::sqrt((squares - deviations * mean) * (1.0 / count) + 1e-5));
      const float g = gain.data()[c], b = bias.data()[c];
      for (int64_t first = 0; first < channels * count; first += channels * plane) {
        for (int64_t i = first; i < first + plane; i += 8)
          eight_at(to + i) = (eight_at(from + i) - centre - offset) * factor * g + b;
      }
    }
  };
  const gd::axes within{0, 2};
  race_bare_loop(
      state, out, [&] { gd::layer_norm(x, within, out, gd::affine(gain, bias)); }, loop);
}

const subject added = bare_loops.add("N×3 sum along the last axis", sums_of_triples, {{10922, 3}})
                          .add("dot products of triples", dot_products_of_triples, {{20000, 3}})
                          .add("means of the channels of RGB bytes", means_of_bytes, {{16384, 3}})
                          .add("means of columns, by lengths", means_of_short_columns, {{5, 50000}})
                          .add("ratio of two channels", ratio_of_channels, {{16384, 3}})
                          .add("batch norm", batch_norm, {{1024, 784}});

}  // namespace
}  // namespace bench
