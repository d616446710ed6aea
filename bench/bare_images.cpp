// Bare loops for the steps on images that order their elements. Like guardiv they compare integer
// keys, which put -0 below +0 and NaN on top.

#include <bit>

#include "bare.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;
using std::int32_t;
using std::int64_t;

constexpr int32_t infinity = 0x7F800000;

int32_t larger(int32_t a, int32_t b) { return a < b ? b : a; }
int32_t smaller(int32_t a, int32_t b) { return a < b ? a : b; }

/// From bits to a key, and back.
int32_t turn_negatives(int32_t x) {
  return x < 0 ? static_cast<int32_t>(std::uint32_t{infinity} - static_cast<std::uint32_t>(x)) : x;
}

int32_t key_of(float x) { return turn_negatives(std::bit_cast<int32_t>(x)); }

/// NaN if `most` is the key of one.
float number_of(int32_t key, int32_t most) {
  return std::bit_cast<float>(most > infinity ? std::bit_cast<int32_t>(NAN) : turn_negatives(key));
}

void max_pooling(benchmark::State& state, size n) {
  const auto x = random<float>({n.rows / 2, 2, n.columns / 2, 2});
  floats out({n.rows / 2, n.columns / 2});
  const auto loop = [n, from = x.data(), all = out.data()] {
    const int64_t width = n.columns / 2;
    for (int64_t r = 0; r < n.rows; r += 2) {
      // The last eight step back over others.
      for (int64_t next = 0; next < width; next += 8) {
        const int64_t first = std::min(next, width - 8);
        const float *const upper = from + r * n.columns + 2 * first, *const lower =
                                                                         upper + n.columns;
        float* const to = all + r / 2 * width + first;
#pragma omp simd
        for (int64_t c = 0; c < 8; ++c) {
          const int32_t most = larger(larger(key_of(upper[2 * c]), key_of(upper[2 * c + 1])),
                                      larger(key_of(lower[2 * c]), key_of(lower[2 * c + 1])));
          to[c] = number_of(most, most);
        }
      }
    }
  };
  race_bare_loop(
      state, out,
      [&] {
        gd::amax(x, gd::axes{1, 3}, out);
      },
      loop);
}

void median_of_three(benchmark::State& state, size n) {
  const auto x = random<float>({3, n.columns});
  floats out({n.columns});
  const auto loop = [count = n.columns, from = x.data(), to = out.data()] {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
      const int32_t a = key_of(from[i]), b = key_of(from[count + i]),
                    c = key_of(from[2 * count + i]);
      to[i] = number_of(larger(smaller(a, b), smaller(larger(a, b), c)), larger(larger(a, b), c));
    }
  };
  race_bare_loop(
      state, out, [&] { gd::median(x, gd::axes{0}, out); }, loop);
}

const subject added = bare_loops.add("2 × 2 max pooling", max_pooling, {{256 * 28, 28}})
                          .add("median of three frames", median_of_three, {{3, 30000}});

}  // namespace
}  // namespace bench
