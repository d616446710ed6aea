// Steps of imaging, simulation and series, against the plain loops that one would write. Those add
// in the elements' own type, where that is floating.

#include "data.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;
using doubles = gd::tensor<double>;
using std::int64_t, std::uint16_t;

void stencil_norm(benchmark::State& state, size n) {
  const int64_t side = n.columns;
  const auto u = random<float>({side, side, side});
  const auto crop = [&](int i, int j, int k) {
    const auto all = u.view();
    return gd::lazy(all.slice(0, 1 + i, side - 1 + i)
                        .slice(1, 1 + j, side - 1 + j)
                        .slice(2, 1 + k, side - 1 + k));
  };
  const auto laplacian = crop(-1, 0, 0) + crop(1, 0, 0) + crop(0, -1, 0) + crop(0, 1, 0) +
                         crop(0, 0, -1) + crop(0, 0, 1) - 6 * crop(0, 0, 0);
  const auto loop = [&] {
    float sum = 0;
    for (int64_t i = 1; i < side - 1; ++i) {
      for (int64_t j = 1; j < side - 1; ++j) {
        const float* const p = u.data() + (i * side + j) * side;
#pragma omp simd reduction(+ : sum)
        for (int64_t k = 1; k < side - 1; ++k) {
          const float r = p[k - side * side] + p[k + side * side] + p[k - side] + p[k + side] +
                          p[k - 1] + p[k + 1] - 6 * p[k];
          sum += r * r;
        }
      }
    }
    keep(std::sqrt(sum));
  };
  race(state, {[&] { keep(gd::norm(laplacian)); }, {{"a plain loop", loop}}});
}

void moments_of_frames(benchmark::State& state, size n) {
  const auto x = random<uint16_t>({n.rows, n.columns});
  floats mean({n.columns}), variance({n.columns});
  const auto loop = [&, m = mean.data(), v = variance.data()] {
    flat(mean) = 0, flat(variance) = 0;
    for (const uint16_t* frame = x.begin(); frame < x.end(); frame += n.columns) {
      for (int64_t c = 0; c < n.columns; ++c) m[c] += static_cast<float>(frame[c]);
    }
    flat(mean) /= static_cast<float>(n.rows);
    for (const uint16_t* frame = x.begin(); frame < x.end(); frame += n.columns) {
      for (int64_t c = 0; c < n.columns; ++c) {
        const float d = static_cast<float>(frame[c]) - m[c];
        v[c] += d * d;
      }
    }
    flat(variance) /= static_cast<float>(n.rows);
  };
  race(state, {[&] { gd::moments(x, gd::axes{0}, mean, variance); }, {{"a plain loop", loop}}});
}

template <class T>
contest binning(int64_t k) {
  return [=](benchmark::State& state, size n) {
    const auto x = random<T>({n.rows / k, k, n.columns / k, k});
    floats out({n.rows / k, n.columns / k});
    const auto loop = [&] {
      float* to = out.data();
      for (int64_t r = 0; r < n.rows; r += k) {
        for (int64_t c = 0; c < n.columns; c += k) {
          float sum = 0;
          for (int64_t i = 0; i < k; ++i) {
            for (int64_t j = 0; j < k; ++j)
              sum += static_cast<float>(x.data()[(r + i) * n.columns + c + j]);
          }
          *to++ = sum / static_cast<float>(k * k);
        }
      }
    };
    race(state, {[&] { gd::mean(x, gd::axes{1, 3}, out); }, {{"a plain loop", loop}}});
  };
}

/// Each plane has 180 latitudes, which weigh by their area.
void area_means(benchmark::State& state, size n) {
  constexpr int64_t latitudes = 180;
  auto x = random<float>({n.rows / latitudes, latitudes, n.columns});
  auto areas = random<float>({latitudes, 1});
  floats out({n.rows / latitudes});
  const auto loop = [&] {
    flat(out) = 0;
    for (int64_t r = 0; r < n.rows; ++r) {
      out.data()[r / latitudes] +=
          areas.data()[r % latitudes] * flat(x).segment(r * n.columns, n.columns).sum();
    }
    flat(out) /= flat(areas).sum() * static_cast<float>(n.columns);
  };
  race(state, {[&] { gd::weighted_mean(x, areas, gd::axes{1, 2}, out); }, {{"Eigen", loop}}});
}

void sum_of_middle(benchmark::State& state, size n) {
  constexpr int64_t depth = 18;
  const auto x = random<float>({n.rows / depth, depth, n.columns});
  floats out({n.rows / depth, n.columns});
  const auto loop = [&] {
    flat(out) = 0;
    for (int64_t r = 0; r < n.rows; ++r) {
      float* const to = out.data() + r / depth * n.columns;
      const float* const from = x.data() + r * n.columns;
#pragma omp simd
      for (int64_t c = 0; c < n.columns; ++c) to[c] += from[c];
    }
  };
  race(state, {[&] { gd::sum(x, gd::axes{1}, out); }, {{"a plain loop", loop}}});
}

void group_sums(benchmark::State& state, size n) {
  const auto x = random<double>({n.count()});
  const auto labels = random<int>(x.shape());
  doubles out({100});
  const auto loop = [&, sums = out.data(), from = x.data(), names = labels.data()] {
    flat(out) = 0;
    for (int64_t i = 0, end = n.count(); i < end; ++i) sums[names[i]] += from[i];
  };
  race(state, {[&] { gd::group_sum(x, labels, out); }, {{"a plain loop", loop}}});
}

void moving_mean_with_gaps(benchmark::State& state, size n) {
  constexpr int64_t window = 30;
  auto x = random<double>({n.count()});
  flat(x) = (flat(x) < 2).select(NAN, flat(x));
  doubles out(x.shape());
  const auto loop = [&, from = x.data(), to = out.data()] {
    double sum = 0;
    int64_t count = 0;
    for (int64_t i = 0, end = n.count(); i < end; ++i) {
      if (!std::isnan(from[i])) sum += from[i], ++count;
      if (i >= window && !std::isnan(from[i - window])) sum -= from[i - window], --count;
      to[i] = sum / static_cast<double>(count);
    }
  };
  race(state,
       {[&] { gd::moving_mean(x, 0, window, out, gd::skip_nan); }, {{"a plain loop", loop}}});
}

constexpr size image{1024, 1024};

const subject added =
    subject{"Steps on images, fields and series"}
        .add("l2 norm of a 7-point stencil", stencil_norm, {{128 * 128, 128}})
        .add("uint16: moments across frames", moments_of_frames, {{16, 512 * 512}})
        .add("2 × 2 binning", binning<float>(2), {image})
        .add("4 × 4 binning", binning<float>(4), {image})
        .add("uint16: 2 × 2 binning", binning<uint16_t>(2), {image})
        .add("uint16: 4 × 4 binning", binning<uint16_t>(4), {image})
        .add("weighted means of planes", area_means, {{24 * 180, 360}})
        .add("sum over a middle axis of 18", sum_of_middle, {{200 * 18, 80}})
        .add("double: sums of 100 groups", group_sums, {image})
        .add("double: moving mean of 30 with skip_nan", moving_mean_with_gaps, {{1, 1 << 20}});

}  // namespace
}  // namespace bench
