// Bare loops for the steps of a model on one token. They know that a row has 384 elements, and
// check nothing.

#include "bare.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;
using std::int64_t;

constexpr int64_t length = 384;
constexpr size token{1, length};
const gd::axes last{-1};

[[gnu::always_inline]] inline double sum_of(const float* x) {
  return row_sum([=](int64_t i) { return eight_at(x + i); });
}

[[gnu::always_inline]] inline double squares_about(const float* x, float centre) {
  return row_sum(
      [=](int64_t i) { return (eight_at(x + i) - centre) * (eight_at(x + i) - centre); });
}

struct spread {
  [[gnu::always_inline]] explicit spread(const float* x)
      : centre(static_cast<float>(sum_of(x) * (1.0 / length))) {
    const double deviations = row_sum([&](int64_t i) { return eight_at(x + i) - centre; });
    offset = deviations * (1.0 / length);
    squares = squares_about(x, centre) - deviations * offset;
  }

  float centre;
  double offset;
  double squares;
};

float root_factor(double squares) {
  return static_cast<float>(1 / std::sqrt(squares * (1.0 / length) + 1e-5));
}

/// `ours(x, out)` against `loop(x)`, which gives the one result.
contest reduction(auto ours, auto loop) {
  return [=](benchmark::State& state, size /*n*/) {
    const auto x = random<float>({1, length});
    floats out({1});
    race_bare_loop(
        state, out, [&] { ours(x, out); },
        [&] { *out.data() = static_cast<float>(loop(x.data())); });
  };
}

void dot_product(benchmark::State& state, size /*n*/) {
  const auto a = random<float>({length}), b = random<float>(a.shape());
  floats out({1});
  const auto loop = [&, p = a.data(), q = b.data()] {
    *out.data() =
        static_cast<float>(row_sum([=](int64_t i) { return eight_at(p + i) * eight_at(q + i); }));
  };
  race_bare_loop(
      state, out, [&] { *out.data() = gd::sum(gd::lazy(a) * b); }, loop);
}

void layer_norm(benchmark::State& state, size /*n*/) {
  const auto x = random<float>({1, length});
  const auto gain = random<float>({length}), bias = random<float>({length});
  floats out(x.shape());
  const auto loop = [&] {
    const float *from = x.data(), *g = gain.data(), *b = bias.data();
    float* const to = out.data();
    const spread s(from);
    const float offset = static_cast<float>(s.offset), factor = root_factor(s.squares);
    for (int64_t i = 0; i < length; i += 8)
      eight_at(to + i) =
          (eight_at(from + i) - s.centre - offset) * factor * eight_at(g + i) + eight_at(b + i);
  };
  race_bare_loop(
      state, out, [&] { gd::layer_norm(x, last, out, gd::affine(gain, bias)); }, loop);
}

void rms_norm(benchmark::State& state, size /*n*/) {
  const auto x = random<float>({1, length}), gain = random<float>({length});
  floats out(x.shape());
  const auto loop = [&] {
    const float *from = x.data(), *g = gain.data();
    float* const to = out.data();
    const float factor = root_factor(squares_about(from, 0));
    for (int64_t i = 0; i < length; i += 8)
      eight_at(to + i) = eight_at(from + i) * factor * eight_at(g + i);
  };
  race_bare_loop(
      state, out, [&] { gd::rms_norm(x, last, out, gd::affine(gain)); }, loop);
}

void int8(benchmark::State& state, size /*n*/) {
  auto x = random<float>({1, length});
  gd::tensor<std::int8_t> out(x.shape());
  floats scales({1});
  const auto loop = [&] {
    const float scale = *scales.data() = flat(x).abs().maxCoeff() / 127;
    const float* const from = x.data();
    std::int8_t* const to = out.data();
#pragma omp simd
    for (int64_t i = 0; i < length; ++i)
      to[i] = static_cast<std::int8_t>(std::bit_cast<int>(from[i] / scale + 0x1.8p23F));
  };
  race_bare_loop(
      state, out, [&] { gd::quantize(x, last, out, scales); }, loop);
}

/// The loop reads the mask only to find that the first 10 tokens are present.
void pooling(benchmark::State& state, size n) {
  const auto x = random<float>({n.rows, length});
  gd::tensor<bool> mask({n.rows, 1});
  std::fill_n(mask.begin(), 10, true);
  floats out({length});
  const auto loop = [&, from = x.data(), to = out.data()] {
    const auto count = static_cast<float>(std::count(mask.begin(), mask.end(), true));
    for (int64_t c = 0; c < length; c += 8) {
      const auto at = [&](int64_t r) { return eight_at(from + r * length + c); };
      const auto half = [&](int64_t r) {
        return ((at(r) + at(r + 8)) + at(r + 4)) + (at(r + 2) + at(r + 6));
      };
      eight_at(to + c) = (half(0) + half(1)) / count;
    }
  };
  race_bare_loop(
      state, out, [&] { gd::mean(x, gd::axes{0}, out, gd::where(mask)); }, loop);
}

/// Like the calls, the loop makes one half of each head and then the other.
void rotary_embedding(benchmark::State& state, size n) {
  constexpr int64_t heads = 9;
  const int64_t half = n.columns / heads / 2;
  const auto x = random<float>({1, heads, 2 * half});
  const auto cos = random<float>({1, 1, half}), sin = random<float>(cos.shape());
  floats out(x.shape());
  const auto low = x.view().slice(2, 0, half), high = x.view().slice(2, half, 2 * half);
  const auto to_low = out.view().slice(2, 0, half), to_high = out.view().slice(2, half, 2 * half);
  const auto ours = [&] {
    gd::evaluate(gd::lazy(low) * cos - gd::lazy(high) * sin, to_low);
    gd::evaluate(gd::lazy(high) * cos + gd::lazy(low) * sin, to_high);
  };
  const auto one_half = [&](const float* a, const float* b, float* to, auto combine) {
    const float *c = cos.data(), *s = sin.data();
    for (int64_t h = 0; h < 2 * heads * half; h += 2 * half) {
      for (int64_t i = 0; i < half; i += 8)
        eight_at(to + h + i) =
            combine(eight_at(a + h + i) * eight_at(c + i), eight_at(b + h + i) * eight_at(s + i));
    }
  };
  race_bare_loop(state, out, ours, [&] {
    one_half(low.data(), high.data(), to_low.data(), std::minus{});
    one_half(high.data(), low.data(), to_high.data(), std::plus{});
  });
}

void small_division(benchmark::State& state, size n) {
  const auto a = random<float>({n.count()}), b = random<float>(a.shape(), 0.1);
  floats out(a.shape());
  const auto loop = [&] {
    for (int64_t i = 0; i < out.size(); i += 8) {
      const auto valid = eight_at(b.data() + i) != 0;
      eight_at(out.data() + i) =
          (valid ? eight_at(a.data() + i) : 0) / (valid ? eight_at(b.data() + i) : 1);
    }
  };
  race_bare_loop(
      state, out, [&] { gd::divide(a, b, out, gd::guard{}); }, loop);
}

const subject added =
    bare_loops.add("one small call", small_division, {{1, 16}})
        .add("sum of one row",
             reduction([](auto& x, auto& out) { gd::sum(x, last, out); },
                       [](const float* x) { return sum_of(x); }),
             {token})
        .add("one dot product", dot_product, {token})
        .add("l2 norm of one row",
             reduction([](auto& x, auto& out) { gd::norm(x, last, out); },
                       [](const float* x) { return std::sqrt(squares_about(x, 0)); }),
             {token})
        .add("variance of one row",
             reduction([](auto& x, auto& out) { gd::variance(x, last, out); },
                       [](const float* x) { return spread(x).squares / length; }),
             {token})
        .add("affine layer norm", layer_norm, {token})
        .add("RMS norm with a gain", rms_norm, {token})
        .add("int8 by rows", int8, {token})
        .add("mean over tokens, 10 present", pooling, {{128, length}})
        .add("rotary embedding of 9 heads", rotary_embedding, {{1, 576}});

}  // namespace
}  // namespace bench
