// Pixels, points and short series, against a plain loop that knows how many numbers each has.

#include "data.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;
using gd::lazy;
using std::int64_t;

void luma(benchmark::State& state, size n) {
  const auto x = random<std::uint8_t>({n.rows, 4});
  floats out({n.rows, 1});
  const auto channel = [&](int k) { return lazy(x.view().slice(1, k, k + 1)); };
  const auto formula = channel(0) * 0.299F + channel(1) * 0.587F + channel(2) * 0.114F;
  const auto loop = [n, p = x.data(), to = out.data()] {
    const auto at = [=](int64_t i) { return static_cast<float>(p[i]); };
#pragma omp simd
    for (int64_t i = 0; i < n.rows; ++i)
      to[i] = at(4 * i) * 0.299F + at(4 * i + 1) * 0.587F + at(4 * i + 2) * 0.114F;
  };
  race(state, {[&] { gd::evaluate(formula, out); }, {{"a plain loop", loop}}});
}

void gray(benchmark::State& state, size n) {
  const auto x = random<std::uint8_t>({n.rows, 3});
  floats out({n.rows});
  const auto loop = [n, p = x.data(), to = out.data()] {
#pragma omp simd
    for (int64_t i = 0; i < n.rows; ++i)
      to[i] = static_cast<float>(p[3 * i] + p[3 * i + 1] + p[3 * i + 2]) / 3;
  };
  race(state, {[&] { gd::mean(x, gd::axes{-1}, out); }, {{"a plain loop", loop}}});
}

void centroids(benchmark::State& state, size n) {
  constexpr int64_t points = 16;
  const auto x = random<float>({n.rows / points, points, 3});
  floats out({n.rows / points, 3});
  const auto loop = [n, from = x.data(), to = out.data()] {
    for (int64_t i = 0; i < n.rows / points; ++i) {
      float sums[3] = {};
      for (int64_t k = i * points; k < (i + 1) * points; ++k) {
        for (int c = 0; c < 3; ++c) sums[c] += from[3 * k + c];
      }
      for (int c = 0; c < 3; ++c) to[3 * i + c] = sums[c] / points;
    }
  };
  race(state, {[&] { gd::mean(x, gd::axes{1}, out); }, {{"a plain loop", loop}}});
}

/// Each column is a series with a length of its own.
void means_of_short_columns(benchmark::State& state, size n) {
  const auto x = random<float>({n.rows, n.columns});
  gd::tensor<int> counts({1, n.columns});
  std::mt19937 engine(1);
  for (int& e : counts) e = std::uniform_int_distribution(1, static_cast<int>(n.rows))(engine);
  floats out({n.columns});
  const auto loop = [n, from = x.data(), ends = counts.data(), to = out.data()] {
    for (int64_t c = 0; c < n.columns; ++c) {
      float sum = 0;
      for (int r = 0; r < ends[c]; ++r) sum += from[r * n.columns + c];
      to[c] = sum / static_cast<float>(ends[c]);
    }
  };
  race(state,
       {[&] { gd::mean(x, gd::axes{0}, out, gd::lengths(counts)); }, {{"a plain loop", loop}}});
}

const subject added =
    subject{"Pixels, points and short series"}
        .add("luma of RGBA bytes", luma, {{16384, 4}})
        .add("means of the channels of RGB bytes", gray, {{16384, 3}})
        .add("centroids of 16 points", centroids, {{80000, 3}})
        .add("means of columns, by lengths", means_of_short_columns, {{5, 50000}});

}  // namespace
}  // namespace bench
