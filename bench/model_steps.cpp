// The steps of a language model between its matrix products, against the Eigen code that its author
// would write.

#include <numeric>

#include "data.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;
using std::int64_t;
const gd::axes last{-1};

void sum_of_row(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  floats out({n.rows});
  race(state, {[&] { gd::sum(x, last, out); },
               {{"Eigen", [&] { flat(out) = matrix(x).rowwise().sum(); }}}});
}

void dot_product(benchmark::State& state, size n) {
  auto a = random<float>({n.columns}), b = random<float>(a.shape());
  race(state, {[&] { keep(gd::sum(gd::lazy(a) * b)); },
               {{"Eigen", [&] { keep(flat(a).matrix().dot(flat(b).matrix())); }}}});
}

void variance_of_row(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  floats out({n.rows});
  race(state, {[&] { gd::variance(x, last, out); },
               {{"Eigen", [&] { *out.data() = (flat(x) - flat(x).mean()).square().mean(); }}}});
}

void layer_norm(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  auto gain = random<float>({n.columns}), bias = random<float>({n.columns});
  floats out(x.shape());
  const auto eigen = [&] {
    for (int64_t r = 0; r < n.rows; ++r) {
      const auto centred = matrix(x).row(r) - matrix(x).row(r).mean();
      const float factor = 1 / std::sqrt(centred.square().mean() + 1e-5F);
      matrix(out).row(r) = centred * factor * flat(gain).transpose() + flat(bias).transpose();
    }
  };
  race(state, {[&] { gd::layer_norm(x, last, out, gd::affine(gain, bias)); }, {{"Eigen", eigen}}});
}

contest pooling(int64_t present) {
  return [=](benchmark::State& state, size n) {
    auto x = random<float>({n.rows, n.columns});
    gd::tensor<bool> mask({n.rows, 1});
    std::fill_n(mask.begin(), present, true);
    floats out({n.columns});
    const auto eigen = [&] {
      float count = 0;
      flat(out) = 0;
      for (int64_t r = 0; r < n.rows; ++r) {
        if (mask.data()[r]) flat(out).transpose() += matrix(x).row(r), ++count;
      }
      flat(out) /= count;
    };
    race(state, {[&] { gd::mean(x, gd::axes{0}, out, gd::where(mask)); }, {{"Eigen", eigen}}});
  };
}

enum class causal { positions, mask, lengths };

contest causal_softmax(causal by) {
  return [=](benchmark::State& state, size n) {
    const int64_t tokens = n.columns;
    auto x = random<float>({n.rows / tokens, tokens, tokens});
    flat(x) /= 10;
    floats out(x.shape());
    gd::tensor<std::int32_t> keys({tokens});
    std::iota(keys.begin(), keys.end(), 0);
    const auto queries = keys.view().unsqueeze(1);
    gd::tensor<std::int32_t> counts({tokens, 1});
    std::iota(counts.begin(), counts.end(), 1);
    gd::tensor<bool> mask({tokens, tokens});
    for (int64_t r = 0; r < tokens; ++r) std::fill_n(&mask(r, 0), r + 1, true);
    const auto eigen = [&] {
      for (int64_t r = 0; r < n.rows; ++r) {
        const int64_t length = r % tokens + 1;
        const auto from = flat(x).segment(r * tokens, length);
        auto all = flat(out);
        auto to = all.segment(r * tokens, length);
        to = (from - from.maxCoeff()).exp();
        to *= 1 / to.sum();
        all.segment(r * tokens + length, tokens - length) = 0;
      }
    };
    const auto ours = [&] {
      if (by == causal::lengths) gd::softmax(x, last, out, gd::lengths(counts));
      if (by == causal::positions) gd::softmax(x, last, out, gd::where(gd::lazy(keys) <= queries));
      if (by == causal::mask) gd::softmax(x, last, out, gd::where(mask));
    };
    race(state, {ours, {{"Eigen", eigen}}});
  };
}

void rotary_embedding(benchmark::State& state, size n) {
  constexpr int64_t heads = 9;
  const int64_t half = n.columns / heads / 2;
  auto x = random<float>({n.rows, heads, 2 * half});
  auto cos = random<float>({n.rows, 1, half}), sin = random<float>(cos.shape());
  floats out(x.shape());
  const auto low = x.view().slice(2, 0, half), high = x.view().slice(2, half, 2 * half);
  const auto to_low = out.view().slice(2, 0, half), to_high = out.view().slice(2, half, 2 * half);
  const auto ours = [&] {
    gd::evaluate(gd::lazy(low) * cos - gd::lazy(high) * sin, to_low);
    gd::evaluate(gd::lazy(high) * cos + gd::lazy(low) * sin, to_high);
  };
  const auto eigen = [&] {
    auto from = flat(x), to = flat(out), all_cos = flat(cos), all_sin = flat(sin);
    for (int64_t i = 0; i < n.rows * heads; ++i) {
      const auto a = from.segment(2 * i * half, half), b = from.segment((2 * i + 1) * half, half);
      const auto c = all_cos.segment(i / heads * half, half);
      const auto s = all_sin.segment(i / heads * half, half);
      to.segment(2 * i * half, half) = a * c - b * s;
      to.segment((2 * i + 1) * half, half) = b * c + a * s;
    }
  };
  race(state, {ours, {{"Eigen", eigen}}});
}

void unit_embeddings(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  floats out(x.shape());
  const auto eigen = [&] {
    for (int64_t r = 0; r < n.rows; ++r)
      matrix(out).row(r) = matrix(x).row(r) * (1 / matrix(x).row(r).matrix().norm());
  };
  race(state, {[&] { gd::normalize(x, last, out); }, {{"Eigen", eigen}}, {bytes(x), bytes(out)}});
}

const subject added =
    subject{"Steps of a model"}
        .add("sum of one row", sum_of_row, {{1, 384}})
        .add("one dot product", dot_product, {{1, 384}})
        .add("variance of one row", variance_of_row, {{1, 384}})
        .add("affine layer norm of a few rows", layer_norm, {{4, 384}})
        .add("mean over tokens, all present", pooling(128), {{128, 384}})
        .add("mean over tokens, 10 present", pooling(10), {{128, 384}})
        .add("causal softmax, by positions", causal_softmax(causal::positions), {{9 * 512, 512}})
        .add("causal softmax, by a mask", causal_softmax(causal::mask), {{9 * 512, 512}})
        .add("causal softmax, by lengths", causal_softmax(causal::lengths),
             {{384, 384}, {9 * 512, 512}, {8192, 4096}})
        .add("rotary embedding of 9 heads", rotary_embedding, {{128, 576}, {1, 576}})
        .add("l2 normalize of embeddings", unit_embeddings, {{20000, 384}});

}  // namespace
}  // namespace bench
