// Steps of vision models and of searches, against the Eigen code or the loop that one would write.

#include "data.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;
using gd::lazy;
using std::int64_t;
const gd::axes last{-1};

void distances(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns}), query = random<float>({1, n.columns});
  floats out({n.rows});
  const auto eigen = [&] {
    for (int64_t r = 0; r < n.rows; ++r)
      out.data()[r] = (matrix(x).row(r) - matrix(query).row(0)).matrix().norm();
  };
  race(state, {[&] { gd::norm(lazy(x) - query, last, out); }, {{"Eigen", eigen}}});
}

void dot_products_of_triples(benchmark::State& state, size n) {
  const auto a = random<float>({n.rows, 3}), b = random<float>(a.shape());
  floats out({n.rows});
  const auto loop = [n, p = a.data(), q = b.data(), to = out.data()] {
#pragma omp simd
    for (int64_t i = 0; i < n.rows; ++i)
      to[i] = p[3 * i] * q[3 * i] + p[3 * i + 1] * q[3 * i + 1] + p[3 * i + 2] * q[3 * i + 2];
  };
  race(state, {[&] { gd::sum(lazy(a) * b, last, out); }, {{"a plain loop", loop}}});
}

/// The lengths of the vectors, or if `units`, the vectors over those.
contest lengths_of_triples(bool units) {
  return [=](benchmark::State& state, size n) {
    const auto x = random<float>({n.rows, 3});
    floats out({n.rows, units ? 3 : 1});
    using triples = Eigen::Matrix<float, 3, Eigen::Dynamic>;
    const auto from = triples::Map(x.data(), 3, n.rows);
    const auto ours = [&] { units ? gd::normalize(x, last, out) : gd::norm(x, last, out); };
    const auto eigen = [&] {
      auto to = triples::Map(out.data(), 3, n.rows);
      for (int64_t i = 0; units && i < n.rows; ++i) to.col(i) = from.col(i).normalized();
      if (!units) flat(out) = from.colwise().norm();
    };
    // Eigen takes the roots, since `errno` keeps a loop of them from being vectorized.
    floats lengths({n.rows});
    const auto loop = [&, p = x.data(), d = lengths.data(), to = out.data(), rows = n.rows] {
#pragma omp simd
      for (int64_t i = 0; i < rows; ++i)
        d[i] = p[3 * i] * p[3 * i] + p[3 * i + 1] * p[3 * i + 1] + p[3 * i + 2] * p[3 * i + 2];
      flat(units ? lengths : out) = flat(lengths).sqrt();
      if (!units) return;
#pragma omp simd
      for (int64_t i = 0; i < rows; ++i) {
        for (int64_t k = 0; k < 3; ++k) to[3 * i + k] = p[3 * i + k] / d[i];
      }
    };
    race(state, {ours, {{"Eigen", eigen}, {"a plain loop", loop}}});
  };
}

void sums_of_rows_by_label(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  const auto labels = random<int>({n.rows});
  floats out({100, n.columns});
  const auto eigen = [&] {
    flat(out) = 0;
    for (int64_t r = 0; r < n.rows; ++r) matrix(out).row(labels.data()[r]) += matrix(x).row(r);
  };
  race(state, {[&] { gd::group_sum(x, labels, out); }, {{"Eigen", eigen}}});
}

void clamp(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  floats out(x.shape());
  race(state, {[&] { gd::evaluate(min(max(lazy(x), 10), 60), out); },
               {{"Eigen", [&] { flat(out) = flat(x).max(10).min(60); }}}});
}

/// Each row is a channel, with a gain and a bias.
contest by_channel(bool normalizes) {
  return [=](benchmark::State& state, size n) {
    auto x = random<float>({n.rows, n.columns});
    const auto gain = random<float>({n.rows, 1}), bias = random<float>(gain.shape());
    floats out(x.shape());
    const auto ours = [&] {
      if (normalizes) return gd::layer_norm(x, last, out, gd::affine(gain, bias));
      gd::evaluate(lazy(x) * gain + bias, out);
    };
    const auto eigen = [&] {
      for (int64_t r = 0; r < n.rows; ++r) {
        const auto row = matrix(x).row(r);
        const float mean = normalizes ? row.mean() : 0;
        const float spread = normalizes ? std::sqrt((row - mean).square().mean() + 1e-5F) : 1;
        matrix(out).row(r) = (row - mean) * (gain.data()[r] / spread) + bias.data()[r];
      }
    };
    race(state, {ours, {{"Eigen", eigen}}});
  };
}

void max_pooling(benchmark::State& state, size n) {
  const auto x = random<float>({n.rows / 2, 2, n.columns / 2, 2});
  floats out({n.rows / 2, n.columns / 2});
  const auto loop = [n, from = x.data(), to = out.data()] {
    for (int64_t r = 0; r < n.rows; r += 2) {
      const float *const upper = from + r * n.columns, *const lower = upper + n.columns;
#pragma omp simd
      for (int64_t c = 0; c < n.columns / 2; ++c) {
        to[r * n.columns / 4 + c] = std::max(std::max(upper[2 * c], upper[2 * c + 1]),
                                             std::max(lower[2 * c], lower[2 * c + 1]));
      }
    }
  };
  race(state, {[&] { gd::amax(x, gd::axes{1, 3}, out); }, {{"a plain loop", loop}}});
}

/// Each pixel has its three channels side by side.
void standardize_channels(benchmark::State& state, size n) {
  using pixels = Eigen::Map<Eigen::Array3Xf>;
  auto x = random<float>({n.rows, 3});
  floats out(x.shape());
  const auto eigen = [&] {
    const pixels in(x.data(), 3, n.rows);
    const Eigen::Array3f mean = in.rowwise().mean();
    const Eigen::Array3f scale = (in.colwise() - mean).square().rowwise().mean().rsqrt();
    pixels(out.data(), 3, n.rows) = (in.colwise() - mean).colwise() * scale;
  };
  race(state, {[&] { gd::standardize(x, gd::axes{0}, out); }, {{"Eigen", eigen}}});
}

/// Each channel has a plane in each of 32 images.
void batch_norm(benchmark::State& state, size n) {
  constexpr int64_t images = 32;
  const int64_t channels = n.rows / images;
  auto x = random<float>({images, channels, n.columns});
  const auto gain = random<float>({channels, 1}), bias = random<float>(gain.shape());
  floats out(x.shape());
  const auto eigen = [&] {
    const auto count = static_cast<float>(images * n.columns);
    for (int64_t c = 0; c < channels; ++c) {
      const auto plane = [&](floats& all, int64_t i) {
        return Eigen::ArrayXf::Map(all.data() + (i * channels + c) * n.columns, n.columns);
      };
      float mean = 0, squares = 0;
      for (int64_t i = 0; i < images; ++i) mean += plane(x, i).sum() / count;
      for (int64_t i = 0; i < images; ++i) squares += (plane(x, i) - mean).square().sum();
      const float factor = gain.data()[c] / std::sqrt(squares / count + 1e-5F);
      for (int64_t i = 0; i < images; ++i)
        plane(out, i) = (plane(x, i) - mean) * factor + bias.data()[c];
    }
  };
  const gd::axes within{0, 2};
  race(state,
       {[&] { gd::layer_norm(x, within, out, gd::affine(gain, bias)); }, {{"Eigen", eigen}}});
}

void ratio_of_channels(benchmark::State& state, size n) {
  const auto x = random<float>({n.rows, 3});
  floats out({n.rows, 1});
  const auto red = x.view().slice(1, 0, 1), green = x.view().slice(1, 1, 2);
  const auto loop = [n, p = x.data(), to = out.data()] {
#pragma omp simd
    for (int64_t i = 0; i < n.rows; ++i) to[i] = p[3 * i] / p[3 * i + 1];
  };
  race(state, {[&] { gd::divide(red, green, out, gd::guard{}); }, {{"a plain loop", loop}}});
}

/// Each of 8 texts has a quarter of its tokens masked.
void masked_maxima(benchmark::State& state, size n) {
  const int64_t tokens = n.rows / 8;
  auto x = random<float>({8, tokens, n.columns});
  gd::tensor<bool> mask({8, tokens, 1});
  for (int64_t r = 0; r < n.rows; ++r) mask.data()[r] = r % tokens < 3 * tokens / 4;
  floats out({8, n.columns});
  const auto eigen = [&] {
    flat(out) = -INFINITY;
    for (int64_t r = 0; r < n.rows; ++r) {
      auto most = Eigen::ArrayXf::Map(out.data() + r / tokens * n.columns, n.columns);
      if (mask.data()[r]) most = most.max(flat(x).segment(r * n.columns, n.columns));
    }
  };
  race(state, {[&] { gd::amax(x, gd::axes{1}, out, gd::where(mask)); }, {{"Eigen", eigen}}});
}

/// A router picks the best experts for each token.
contest best_of_rows(int k) {
  return [=](benchmark::State& state, size n) {
    const auto x = random<float>({n.rows, n.columns});
    floats best({n.rows, k});
    gd::tensor<int> at(best.shape());
    const auto loop = [&] {
      for (int64_t r = 0; r < n.rows; ++r) {
        float* const top = best.data() + r * k;
        int* const places = at.data() + r * k;
        std::fill_n(top, k, -INFINITY);
        for (int c = 0; c < n.columns; ++c) {
          const float e = x.data()[r * n.columns + c];
          if (e <= top[k - 1]) continue;
          int j = k - 1;
          for (; j > 0 && e > top[j - 1]; --j) top[j] = top[j - 1], places[j] = places[j - 1];
          top[j] = e, places[j] = c;
        }
      }
    };
    race(state, {[&] { gd::top_k(x, 1, best, at); }, {{"a plain loop", loop}}});
  };
}

void median_of_three(benchmark::State& state, size n) {
  auto x = random<float>({3, n.columns});
  floats out({n.columns});
  const auto eigen = [&] {
    const auto all = matrix(x);
    const auto a = all.row(0), b = all.row(1), c = all.row(2);
    flat(out) = a.min(b).max(a.max(b).min(c)).transpose();
  };
  race(state, {[&] { gd::median(x, gd::axes{0}, out); }, {{"Eigen", eigen}}});
}

void maximum_of_crop(benchmark::State& state, size n) {
  auto image = random<float>({n.rows + 32, n.columns + 32});
  const auto crop = image.view().slice(0, 16, n.rows + 16).slice(1, 16, n.columns + 16);
  const auto eigen = [&] {
    keep(matrix(image).block(16, 16, n.rows, n.columns).maxCoeff<Eigen::PropagateNaN>());
  };
  race(state, {[&] { keep(gd::amax(crop)); }, {{"Eigen", eigen}}});
}

void mean_of_crop(benchmark::State& state, size n) {
  auto image = random<float>({n.rows + 32, n.columns + 32});
  const auto crop = image.view().slice(0, 16, n.rows + 16).slice(1, 16, n.columns + 16);
  const auto row_by_row = [&] {
    float sum = 0;
    for (int64_t r = 0; r < n.rows; ++r)
      sum += matrix(image).row(16 + r).segment(16, n.columns).sum();
    keep(sum / static_cast<float>(n.count()));
  };
  race(state, {[&] { keep(gd::mean(crop)); }, {{"Eigen", row_by_row}}});
}

void logsumexp_of_columns(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  // A wider range would give subnormal exponentials, which are slow.
  flat(x) /= 10;
  floats out({n.columns});
  Eigen::Array<float, 1, Eigen::Dynamic> top(n.columns), sums(n.columns);
  const auto eigen = [&] {
    top = matrix(x).row(0), sums.setZero();
    for (int64_t r = 1; r < n.rows; ++r) top = top.max(matrix(x).row(r));
    for (int64_t r = 0; r < n.rows; ++r) sums += (matrix(x).row(r) - top).exp();
    flat(out) = (top + sums.log()).transpose();
  };
  race(state, {[&] { gd::logsumexp(x, gd::axes{0}, out); }, {{"Eigen", eigen}}});
}

/// Half of the rows, at random.
void mean_of_chosen_rows(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  gd::tensor<bool> chosen({n.rows, 1});
  std::mt19937 engine(1);
  for (bool& e : chosen) e = engine() % 2 == 0;
  floats out({n.columns});
  const auto eigen = [&] {
    float count = 0;
    flat(out).setZero();
    for (int64_t r = 0; r < n.rows; ++r) {
      const auto weight = static_cast<float>(chosen.data()[r]);
      flat(out) += matrix(x).row(r).transpose() * weight, count += weight;
    }
    flat(out) /= count;
  };
  race(state, {[&] { gd::mean(x, gd::axes{0}, out, gd::where(chosen)); }, {{"Eigen", eigen}}});
}

constexpr size planes{256, 28 * 28};

const subject added =
    subject{"Steps of vision and search"}
        .add("distances to a query", distances, {{200, 384}})
        .add("dot products of triples", dot_products_of_triples, {{20000, 3}})
        .add("l2 norms of triples", lengths_of_triples(false), {{20000, 3}})
        .add("l2 normalize of triples", lengths_of_triples(true), {{20000, 3}})
        .add("sums of rows by 100 labels", sums_of_rows_by_label, {{2000, 64}})
        .add("clamp", clamp, {{224, 224}})
        .add("a gain and a bias for each channel", by_channel(false), {planes})
        .add("instance norm", by_channel(true), {planes})
        .add("batch norm", batch_norm, {{32 * 32, 28 * 28}})
        .add("standardize of RGB channels", standardize_channels, {{224 * 224, 3}})
        .add("ratio of two channels", ratio_of_channels, {{16384, 3}})
        .add("maxima over masked tokens", masked_maxima, {{8 * 64, 384}})
        .add("amax of a crop", maximum_of_crop, {{224, 224}})
        .add("mean of a crop", mean_of_crop, {{224, 224}, {1000, 1000}})
        .add("logsumexp of columns", logsumexp_of_columns, {{4096, 16}})
        .add("mean of chosen rows", mean_of_chosen_rows, {{4096, 16}})
        .add("2 × 2 max pooling", max_pooling, {{256 * 28, 28}})
        .add("the best 4 of each row", best_of_rows(4), {{4000, 64}})
        .add("median of three frames", median_of_three, {{3, 30000}});

}  // namespace
}  // namespace bench
