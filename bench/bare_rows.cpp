// Bare loops for formulas with totals. They know that a row has 384 elements, and take a few rows
// at a time, so that none waits for its own total.

#include "bare.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;
using std::int64_t;
namespace row = gd::row;

constexpr int64_t length = 384, group = 4;
constexpr float epsilon = 1e-5F;
const gd::axes last{-1};

/// Two arrays, a gain and an output.
struct operands {
  explicit operands(size n)
      : a(random<float>({n.rows, length})), b(random<float>(a.shape())), out(a.shape()) {}

  /// Stores `result(a, b, gain, values)`, where `values` is `totals(a, b, gain)` of the row.
  work loop(auto totals, auto result) {
    return [ =, this ]() __attribute__((flatten)) {
      const float *const p = a.data(), *const q = b.data(), *const w = gain.data();
      float* const to = out.data();
      for (int64_t first = 0, end = a.size(); first < end; first += group * length) {
        decltype(totals(p, q, w)) values[group];
#pragma GCC unroll 1
        for (int64_t r = 0; r < group; ++r)
          values[r] = totals(p + first + r * length, q + first + r * length, w);
        for (int64_t r = 0, at = first; r < group; ++r) {
#pragma GCC unroll 2
          for (int64_t i = 0; i < length; i += 8, at += 8)
            eight_at(to + at) =
                result(eight_at(p + at), eight_at(q + at), eight_at(w + i), values[r]);
        }
      }
    };
  }

  floats a, b, out, gain = random<float>({length});
};

float row_mean(const auto& term) { return static_cast<float>(row_sum(term) / length); }

void softmax_backward(benchmark::State& state, size n) {
  operands o(n);
  const auto y = gd::lazy(o.a), g = gd::lazy(o.b);
  const auto total = [](const float* p, const float* d, const float* /*gain*/) {
    return static_cast<float>(
        row_sum([=](int64_t i) { return eight_at(d + i) * eight_at(p + i); }));
  };
  race_bare_loop(
      state, o.out, [&] { gd::evaluate(y * (g - row::sum(g * y)), last, o.out); },
      o.loop(total, [](eight p, eight d, eight /*gain*/, float sum) { return p * (d - sum); }));
}

void rms_norm_backward(benchmark::State& state, size n) {
  operands o(n);
  const auto x = gd::lazy(o.a), g = gd::lazy(o.b);
  const auto ours = [&] {
    const auto squares = row::mean(square(x)) + epsilon;
    gd::evaluate((g * o.gain - x * (row::mean(g * o.gain * x) / squares)) * (1 / sqrt(squares)),
                 last, o.out);
  };
  const auto totals = [](const float* a, const float* d, const float* w) {
    const float squares =
        row_mean([=](int64_t i) { return eight_at(a + i) * eight_at(a + i); }) + epsilon;
    const float products =
        row_mean([=](int64_t i) { return eight_at(d + i) * eight_at(w + i) * eight_at(a + i); });
    return std::pair{products / squares, 1 / std::sqrt(squares)};
  };
  const auto result = [](eight a, eight d, eight w, std::pair<float, float> values) {
    return (d * w - a * values.first) * values.second;
  };
  race_bare_loop(state, o.out, ours, o.loop(totals, result));
}

void residual_rms_norm(benchmark::State& state, size n) {
  operands o(n);
  const auto ours = [&] {
    const auto x = gd::lazy(o.a) + o.b;
    gd::evaluate(x * (1 / sqrt(row::mean(x * x) + epsilon)) * o.gain, last, o.out);
  };
  const auto factor = [](const float* a, const float* b, const float* /*gain*/) {
    const auto square = [=](int64_t i) {
      const eight x = eight_at(a + i) + eight_at(b + i);
      return x * x;
    };
    return 1 / std::sqrt(row_mean(square) + epsilon);
  };
  race_bare_loop(state, o.out, ours, o.loop(factor, [](eight a, eight b, eight w, float by) {
    return (a + b) * by * w;
  }));
}

/// Taken into one loop, three of these would not fit the registers.
template <bool Same>
[[gnu::noinline, gnu::flatten]] double dot(const float* p, const float* q) {
  return row_sum([=](int64_t i) { return eight_at(p + i) * eight_at((Same ? p : q) + i); });
}

/// Each row is read from the second cache once.
void cosine_similarity(benchmark::State& state, size n) {
  const auto a = random<float>({n.rows, n.columns}), b = random<float>(a.shape());
  floats out({n.rows});
  Eigen::ArrayX3d sums(n.rows, 3);
  const auto loop = [&] {
    const float *p = a.data(), *q = b.data();
    for (int64_t r = 0; r < n.rows; ++r, p += n.columns, q += n.columns)
      sums.row(r) << dot<false>(p, q), dot<true>(p, p), dot<true>(q, q);
    flat(out) = sums.col(0).cast<float>() /
                (sums.col(1).sqrt().cast<float>() * sums.col(2).sqrt().cast<float>());
  };
  const auto ours = [&, x = gd::lazy(a), y = gd::lazy(b)] {
    gd::evaluate(
        gd::quotient(gd::row::sum(x * y), gd::row::norm(x) * gd::row::norm(y), gd::guard{}),
        gd::axes{-1}, out);
  };
  race_bare_loop(state, out, ours, loop);
}

const subject added = bare_loops.add("softmax, backward", softmax_backward, {{128, length}})
                          .add("RMS norm, backward", rms_norm_backward, {{128, length}})
                          .add("residual add and RMS norm", residual_rms_norm, {{128, length}})
                          .add("cosine similarity", cosine_similarity, {{128, length}});

}  // namespace
}  // namespace bench
