// Row operations that a user writes as formulas, against Eigen row by row and a vectorized loop.

#include "data.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;
using std::int64_t;
namespace row = gd::row;

const gd::axes last{-1};
constexpr float epsilon = 1e-5F;
const std::vector<size> sizes{{128, 384}, {8192, 4096}};

/// Two arrays, a gain and an output.
struct operands {
  explicit operands(size extents)
      : n(extents.columns),
        rows(extents.rows),
        a(random<float>({rows, n})),
        b(random<float>({rows, n})),
        gain(random<float>({n})),
        out(a.shape()) {}

  /// `f(a, b, out)` with each row of them, as Eigen's arrays.
  work eigen(auto f) {
    return [=, this] {
      const auto at = [&](floats& t, int64_t r) {
        return Eigen::ArrayXf::Map(&t.data()[r * n], n);
      };
      for (int64_t r = 0; r < rows; ++r) f(at(a, r), at(b, r), at(out, r));
    };
  }

  /// The same with pointers.
  work loop(auto f) {
    return [=, this] {
      for (int64_t r = 0; r < rows; ++r) f(a.data() + r * n, b.data() + r * n, out.data() + r * n);
    };
  }

  int64_t n, rows;
  floats a, b, gain, out;
};

/// Σ term(i), in as many lanes as the compiler likes.
float loop_sum(int64_t n, const auto& term) {
  float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(32)
  for (int64_t i = 0; i < n; ++i) sum += term(i);
  return sum;
}

void loop_store(int64_t n, float* out, const auto& f) {
#pragma omp simd
  for (int64_t i = 0; i < n; ++i) out[i] = f(i);
}

void softmax_backward(benchmark::State& state, size extents) {
  operands o(extents);
  const auto y = gd::lazy(o.a), g = gd::lazy(o.b);
  race(state, {[&] { gd::evaluate(y * (g - row::sum(g * y)), last, o.out); },
               {{"Eigen", o.eigen([](auto p, auto d, auto out) { out = p * (d - (d * p).sum()); })},
                {"a plain loop", o.loop([n = o.n](const float* p, const float* d, float* out) {
                   const float sum = loop_sum(n, [=](int64_t i) { return d[i] * p[i]; });
                   loop_store(n, out, [=](int64_t i) { return p[i] * (d[i] - sum); });
                 })}}});
}

void rms_norm_backward(benchmark::State& state, size extents) {
  operands o(extents);
  const auto x = gd::lazy(o.a), g = gd::lazy(o.b);
  const auto count = static_cast<float>(o.n);
  const auto ours = [&] {
    const auto squares = row::mean(square(x)) + epsilon;
    gd::evaluate((g * o.gain - x * (row::mean(g * o.gain * x) / squares)) * (1 / sqrt(squares)),
                 last, o.out);
  };
  const auto eigen = [count, w = flat(o.gain)](auto a, auto d, auto out) {
    const float squares = a.square().sum() / count + epsilon;
    out = (d * w - a * ((d * w * a).sum() / count / squares)) * (1 / std::sqrt(squares));
  };
  const auto loop = [count, n = o.n, w = o.gain.data()](const float* a, const float* d,
                                                        float* out) {
    const float squares = loop_sum(n, [=](int64_t i) { return a[i] * a[i]; }) / count + epsilon;
    const float slope =
        loop_sum(n, [=](int64_t i) { return d[i] * w[i] * a[i]; }) / count / squares;
    const float factor = 1 / std::sqrt(squares);
    loop_store(n, out, [=](int64_t i) { return (d[i] * w[i] - a[i] * slope) * factor; });
  };
  race(state, {ours, {{"Eigen", o.eigen(eigen)}, {"a plain loop", o.loop(loop)}}});
}

void residual_rms_norm(benchmark::State& state, size extents) {
  operands o(extents);
  const auto count = static_cast<float>(o.n);
  const auto ours = [&] {
    const auto x = gd::lazy(o.a) + o.b;
    gd::evaluate(x * (1 / sqrt(row::mean(x * x) + epsilon)) * o.gain, last, o.out);
  };
  const auto eigen = [count, w = flat(o.gain)](auto a, auto b, auto out) {
    out = (a + b) * (1 / std::sqrt((a + b).square().sum() / count + epsilon)) * w;
  };
  const auto loop = [count, n = o.n, w = o.gain.data()](const float* a, const float* b,
                                                        float* out) {
    const float sum = loop_sum(n, [=](int64_t i) { return (a[i] + b[i]) * (a[i] + b[i]); });
    const float factor = 1 / std::sqrt(sum / count + epsilon);
    loop_store(n, out, [=](int64_t i) { return (a[i] + b[i]) * factor * w[i]; });
  };
  race(state, {ours, {{"Eigen", o.eigen(eigen)}, {"a plain loop", o.loop(loop)}}});
}

void cosine_similarity(benchmark::State& state, size extents) {
  operands o(extents);
  floats cosines({o.rows});
  const auto x = gd::lazy(o.a), y = gd::lazy(o.b);
  const auto ours = [&] {
    gd::evaluate(gd::quotient(row::sum(x * y), row::norm(x) * row::norm(y), gd::guard{}), last,
                 cosines);
  };
  const auto eigen = [](auto a, auto b, auto out) {
    out[0] = (a * b).sum() / (a.matrix().norm() * b.matrix().norm());
  };
  const auto loop = [n = o.n](const float* a, const float* b, float* out) {
    float both = 0, first = 0, second = 0;
#pragma omp simd reduction(+ : both, first, second) simdlen(16)
    for (int64_t i = 0; i < n; ++i)
      both += a[i] * b[i], first += a[i] * a[i], second += b[i] * b[i];
    *out = both / std::sqrt(first * second);
  };
  race(state, {ours, {{"Eigen", o.eigen(eigen)}, {"a plain loop", o.loop(loop)}}});
}

void silu(benchmark::State& state, size extents) {
  operands o(extents);
  flat(o.a) = flat(o.a) / 10 - 5;
  const auto x = gd::lazy(o.a);
  race(state, {[&] { gd::evaluate(x * sigmoid(x), o.out); },
               {{"Eigen", [&] { flat(o.out) = flat(o.a) / (1 + (-flat(o.a)).exp()); }},
                {"Eigen's logistic", [&] { flat(o.out) = flat(o.a) * flat(o.a).logistic(); }}}});
}

void dequantize(benchmark::State& state, size n) {
  auto q = random<std::int8_t>({n.rows, n.columns});
  const auto scales = random<float>({n.rows});
  floats out(q.shape());
  const auto eigen = [&] {
    for (int64_t r = 0; r < n.rows; ++r)
      matrix(out).row(r) = matrix(q).row(r).cast<float>() * scales.data()[r];
  };
  const auto loop = [&] {
    for (int64_t r = 0; r < n.rows; ++r) {
      loop_store(n.columns, out.data() + r * n.columns,
                 [from = q.data() + r * n.columns, scale = scales.data()[r]](int64_t i) {
                   return static_cast<float>(from[i]) * scale;
                 });
    }
  };
  race(state,
       {[&] { gd::dequantize(q, last, scales, out); }, {{"Eigen", eigen}, {"a plain loop", loop}}});
}

void rms_norm(benchmark::State& state, size extents) {
  operands o(extents);
  const auto x = gd::lazy(o.a);
  race(state,
       {[&] { gd::evaluate(x * (1 / sqrt(row::mean(x * x) + epsilon)) * o.gain, last, o.out); },
        {{"gd::rms_norm", [&] { gd::rms_norm(o.a, last, o.out, gd::affine(o.gain)); }}}});
}

const subject added = subject{"Formulas with totals"}
                          .add("softmax, backward", softmax_backward, sizes)
                          .add("RMS norm, backward", rms_norm_backward, sizes)
                          .add("residual add and RMS norm", residual_rms_norm, sizes)
                          .add("cosine similarity", cosine_similarity, sizes)
                          .add("SiLU", silu, sizes)
                          .add("dequantize", dequantize, sizes);
const subject compared = other_comparisons.add("RMS norm as a formula", rms_norm, sizes);

}  // namespace
}  // namespace bench
