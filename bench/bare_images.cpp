// Bare loops for the steps on images that order their elements. Like guardiv they compare integer
// keys, which put -0 below +0 and NaN on top.

#include <bit>

#include "bare.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;
using std::int32_t;
using std::int64_t;

constexpr std::uint32_t nan_patterns = (1U << 23) - 1;

int32_t larger(int32_t a, int32_t b) { return a < b ? b : a; }
int32_t smaller(int32_t a, int32_t b) { return a < b ? a : b; }

int32_t flip_negatives(int32_t bits) { return bits ^ (bits >> 31 & INT32_MAX); }

int32_t key_of(float x) {
  return static_cast<int32_t>(
      static_cast<std::uint32_t>(flip_negatives(std::bit_cast<int32_t>(x))) - nan_patterns);
}

/// NaN if `most` is the key of one.
float number_of(int32_t key, int32_t most) {
  const int32_t bits =
      flip_negatives(static_cast<int32_t>(static_cast<std::uint32_t>(key) + nan_patterns));
  return std::bit_cast<float>(most > key_of(INFINITY) ? std::bit_cast<int32_t>(NAN) : bits);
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
