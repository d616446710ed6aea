// Bare loops for whole arrays.

#include <numeric>

#include "bare.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;
using std::int64_t;
using four = double __attribute__((vector_size(32)));
using halves = unsigned __attribute__((vector_size(32)));

void nodata_mean(benchmark::State& state, size n) {
  const auto x = random<float>({n.count()}, 0.1);
  floats out({1});
  const auto loop = [&] {
    double sum = 0;
    decltype(eight{} != 0) counts{};
    for (const float* p = x.begin(); p < x.end(); p += 256) {
      sum += block_sum([&](int64_t i) {
        const auto present = eight_at(p + i) != 0;
        counts -= present;
        return present ? eight_at(p + i) : -eight{};
      });
    }
    *out.data() = static_cast<float>(sum / tree<8>([&](int64_t i) { return counts[i]; }));
  };
  race_bare_loop(
      state, out, [&] { *out.data() = gd::mean(x, gd::where(gd::lazy(x) != 0)); }, loop);
}

/// No partial product is smaller than that of the parts below 1, which so shows an underflow.
void products(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  flat(x) = 0.95F + flat(x) / 1000;
  floats out({n.rows});
  const auto one = std::bit_cast<halves>(four{} + 1);
  const auto all = [](const four& s) { return (s[0] * s[2]) * (s[1] * s[3]); };
  const auto loop = [&] {
    const float* p = x.data();
    for (float& result : out) {
      double product = 1;
      four least = four{} + 1;
      for (const float* end = p + n.columns; p < end; p += 128) {
        const auto part = [&](const float* q) {
          const auto line = [&](int64_t i) {
            return four{q[8 * i], q[8 * i + 1], q[8 * i + 2], q[8 * i + 3]};
          };
          const four s = tree<8>(line, std::multiplies{});
          const auto magnitude = std::bit_cast<halves>(s) & ~std::bit_cast<halves>(-four{});
          least *= std::bit_cast<four>(magnitude < one ? magnitude : one);
          return s;
        };
        product *= all((part(p) * part(p + 64)) * (part(p + 4) * part(p + 68)));
      }
      result = all(least) > 0x1p-1022 ? static_cast<float>(product) : NAN;
    }
  };
  race_bare_loop(
      state, out, [&] { gd::prod(x, gd::axes{1}, out); }, loop);
}

/// For 144 to 160 rows.
void sums_of_columns(benchmark::State& state, size n) {
  const auto x = random<float>({n.rows, n.columns});
  floats out({n.columns});
  const auto loop = [&] {
    for (int64_t next = 0; next < n.columns; next += 8) {
      const int64_t c = std::min(next, n.columns - 8);
      eight lanes[16];
      for (int64_t j = 0; j < 16; ++j) {
        const auto line = [&](int64_t i) {
          return eight_at(x.data() + (16 * i + j) * n.columns + c);
        };
        lanes[j] = tree<8>(line) + (j + 144 < n.rows ? line(8) + line(9) : line(8));
      }
      for (int half = 8; half > 0; half /= 2) {
        for (int j = 0; j < half; ++j) lanes[j] += lanes[j + half];
      }
      eight_at(out.data() + c) = lanes[0];
    }
  };
  race_bare_loop(
      state, out, [&] { gd::sum(x, gd::axes{0}, out); }, loop);
}

/// The weights are spread out and added once for all planes, in pieces that the first cache holds.
void area_means(benchmark::State& state, size n) {
  constexpr int64_t latitudes = 180, chunk = 1 << 15, piece = 1 << 11;
  const int64_t planes = n.rows / latitudes, count = latitudes * n.columns;
  const auto x = random<float>({planes, latitudes, n.columns});
  const auto areas = random<float>({latitudes, 1});
  floats out({planes}), weights({piece});
  const auto loop = [&, w = weights.data()] {
    // A plane has two chunks, and its last block two lines. The weights come after the planes.
    std::vector<std::array<double, 2>> sums(static_cast<std::size_t>(planes + 1));
    for (int64_t first = 0; first < count; first += piece) {
      const int64_t length = std::min(piece, count - first);
      for (int64_t i = 0, run = 0; i < length; i += run) {
        run = std::min(n.columns - (first + i) % n.columns, length - i);
        std::fill_n(w + i, run, areas.data()[(first + i) / n.columns]);
      }
      auto* next = sums.data();
      const auto add = [&](const auto& term) {
        double& sum = (*next++)[first < chunk ? 0 : 1];
        for (int64_t i = 0; i + 256 <= length; i += 256) sum += block_sum(term, i);
        if (length < piece) sum += block_sum<2>(term, length - 32);
      };
      for (int64_t k = 0; k < planes; ++k)
        add([=, p = x.data() + k * count + first](int64_t i) {
          return eight_at(w + i) * eight_at(p + i);
        });
      add([=](int64_t i) { return eight_at(w + i); });
    }
    const auto total = [&](int64_t k) { return sums.data()[k][0] + sums.data()[k][1]; };
    for (int64_t k = 0; k < planes; ++k)
      out.data()[k] = static_cast<float>(total(k) / total(planes));
  };
  const gd::axes within{1, 2};
  race_bare_loop(
      state, out, [&] { gd::weighted_mean(x, areas, within, out); }, loop);
}

/// For rows of 512. The loop tests every position, and takes the exponential from guardiv.
void causal_softmax(benchmark::State& state, size n) {
  constexpr int64_t tokens = 512;
  using V = gd::detail::single<float, gd::detail::native_arch>;
  auto x = random<float>({n.rows / tokens, tokens, tokens});
  flat(x) /= 10;
  floats out(x.shape());
  gd::tensor<std::int32_t> keys({tokens});
  std::iota(keys.begin(), keys.end(), 0);
  const auto loop = [&, key = keys.data()] {
    for (int64_t r = 0; r < n.rows; ++r) {
      const float* const from = x.data() + r * tokens;
      float* const to = out.data() + r * tokens;
      int length = 0;
      for (int64_t i = 0, query = r % tokens; i < tokens; ++i)
        length += key[i] <= key[query] ? 1 : 0;
      const V top(Eigen::ArrayXf::Map(from, length).maxCoeff());
      for (int64_t i = 0; i < length; i += V::width)
        gd::detail::store_in(to, i,
                             gd::detail::exponential(gd::detail::lanes_in<V>(from, i) - top));
      std::fill(to + length, to + tokens, 0.0F);
      const auto term = [=](int64_t i) { return eight_at(to + i); };
      const double sum = double{block_sum(term)} + (length > 256 ? block_sum(term, 256) : 0);
      for (int64_t i = 0; i < length; i += 8) eight_at(to + i) *= static_cast<float>(1 / sum);
    }
  };
  const auto causal = gd::where(gd::lazy(keys) <= keys.view().unsqueeze(1));
  race_bare_loop(
      state, out, [&] { gd::softmax(x, gd::axes{-1}, out, causal); }, loop);
}

void group_sums(benchmark::State& state, size n) {
  const auto x = random<double>({n.count()});
  const auto labels = random<int>(x.shape());
  gd::tensor<double> out({100});
  const auto loop = [&, from = x.data(), names = labels.data()] {
    double sums[100] = {}, lost[100] = {};
    for (int64_t i = 0, end = n.count(); i < end; ++i) {
      const double before = sums[names[i]], sum = before + from[i], taken = sum - before;
      sums[names[i]] = sum;
      lost[names[i]] += (before - (sum - taken)) + (from[i] - taken);
    }
    for (int g = 0; g < 100; ++g) out.data()[g] = sums[g] + lost[g];
  };
  race_bare_loop(
      state, out, [&] { gd::group_sum(x, labels, out); }, loop);
}

/// For 128 rows of 256, where nothing is guarded. A product of floats is exact as a double.
void gradients(benchmark::State& state, size n) {
  constexpr int64_t columns = 256;
  const auto grad = random<float>({n.rows, columns}), a = random<float>(grad.shape());
  const auto b = random<float>({columns});
  floats grad_a(a.shape()), grad_b(b.shape());
  const auto loop = [&, g = grad.data(), x = a.data(), by = b.data(), to = grad_a.data()] {
    const auto wide = [](const float* p) { return four{p[0], p[1], p[2], p[3]}; };
    // The rows of a lane share one set of the first cache, so only four are read at a time.
    four lanes[8][columns / 4] = {};
    for (int64_t r = 0; r < 16; ++r) {
      const int64_t first = (r / 8 * 64 + r % 8) * columns;
      for (int64_t c = 0; c < columns; c += 16) {
        four products[2][4];
        for (int64_t half = 0; half < 2; ++half) {
          for (int64_t k = 0; k < 4; ++k) {
            products[half][k] = tree<4>([&](int64_t i) {
              const int64_t at = first + (4 * half + i) * 8 * columns + c + 4 * k;
              return wide(x + at) * wide(g + at);
            });
          }
        }
        for (int64_t k = 0; k < 4; ++k) lanes[r % 8][c / 4 + k] += products[0][k] + products[1][k];
      }
    }
    for (int64_t c = 0; c < columns / 4; ++c) {
      const auto pair = [&](int j) { return lanes[j][c] + lanes[j + 4][c]; };
      const four d = wide(by + 4 * c), sum = (pair(0) + pair(2)) + (pair(1) + pair(3));
      for (int k = 0; k < 4; ++k)
        grad_b.data()[4 * c + k] = static_cast<float>((0 - sum / (d * d))[k]);
    }
    for (int64_t i = 0; i < n.count(); i += 8)
      eight_at(to + i) = eight_at(g + i) / eight_at(by + i % columns);
  };
  race_bare_loop(
      state, grad_b, [&] { gd::divide_backward(grad, a, b, grad_a, grad_b, gd::guard{}); }, loop);
}

/// It finds the first block with the greatest key, and searches only that. The rows are whole
/// blocks.
void positions_of_maxima(benchmark::State& state, size n) {
  constexpr int64_t block = 512;
  const auto x = random<float>({n.rows, n.columns});
  gd::tensor<int64_t> out({n.rows});
  const auto key = [](float e) {
    return gd::detail::ranking<float, gd::detail::seek::greatest, false>::key(
        std::bit_cast<int>(e));
  };
  const auto loop = [&] {
    for (int64_t r = 0; r < n.rows; ++r) {
      const float *const row = x.data() + r * n.columns, *first = row;
      int best = key(*row);
      for (const float* p = row; p < row + n.columns; p += block) {
        int top = best;
        for (int64_t i = 0; i < block; ++i) top = std::max(top, key(p[i]));
        if (top > best) best = top, first = p;
      }
      out.data()[r] =
          std::find_if(first, first + block, [&](float e) { return key(e) == best; }) - row;
    }
  };
  race_bare_loop(
      state, out, [&] { gd::argmax(x, gd::axes{1}, out); }, loop);
}

/// A row in each of four or more lanes, with guardiv's sums. A window is the rest of one stretch
/// and the start of the next, and a stretch has blocks.
void moving_deviations(benchmark::State& state, size n) {
  constexpr int64_t window = 365, block = 64, blocks = 6;
  constexpr int lanes = GUARDIV_SIMD_AVX512 ? 8 : 4;
  using V = gd::detail::pack<double, lanes, gd::detail::native_arch>;
  using sum = gd::detail::spread_sum<V, true, false>;
  auto x = random<double>({n.rows, n.columns});
  gd::tensor<double> out(x.shape()), turned({n.columns, lanes}), results(turned.shape());
  const auto at = [from = turned.data()](int64_t i) {
    return gd::detail::lanes_in<V>(from, lanes * i);
  };
  const auto scan_block = [&, to = results.data()](int64_t first, int64_t count,
                                                   const sum& others) {
    sum rest[block], backward = others.around(at(first)), forward = sum{}.around(at(first));
    for (int64_t j = count - 1; j >= 0; --j) {
      rest[j] = backward;
      if (first >= window) backward = backward.with(at(first + j - window), V(1));
    }
    count = std::min(count, n.columns - first);
    for (int64_t j = 0; j < count; ++j)
      forward = forward.with(at(first + j), V(1)), rest[j] = forward.beside(rest[j]);
    for (int64_t j = 0; j < count; ++j)
      gd::detail::store_in(
          to, lanes * (first + j),
          square_root(quotient(rest[j].about_mean(), V(rest[j].count * rest[j].count))));
    return forward;
  };
  const auto loop = [&] {
    for (int64_t r = 0; r < n.rows; r += lanes) {
      matrix(turned) = matrix(x).middleRows<lanes>(r).transpose();
      sum totals[blocks + 1]{};
      for (int64_t start = 0; start < n.columns; start += window) {
        sum before{};
        for (int64_t b = 0; b < blocks && start + b * block < n.columns; ++b) {
          totals[b] = scan_block(start + b * block, std::min(block, window - b * block),
                                 before + totals[b + 1]);
          before = before + totals[b];
        }
        for (int64_t b = blocks - 1; b > 0; --b) totals[b] = totals[b + 1] + totals[b];
      }
      matrix(out).middleRows<lanes>(r) = matrix(results).transpose();
    }
  };
  race_bare_loop(
      state, out, [&] { gd::moving_stddev(x, 1, window, out); }, loop);
}

/// For an axis of 18, whose even and odd elements are a tree each.
void sums_of_middle(benchmark::State& state, size n) {
  constexpr int64_t depth = 18;
  const auto x = random<float>({n.rows / depth, depth, n.columns});
  floats out({n.rows / depth, n.columns});
  const auto loop = [n, from = x.data(), to = out.data()] {
    const auto half = [&](const float* first) {
      const auto at = [&](int64_t i) { return eight_at(first + 2 * i * n.columns); };
      return (at(0) + at(8) + at(4) + (at(2) + at(6))) + (at(1) + at(5) + (at(3) + at(7)));
    };
    for (int64_t layer = 0; layer < n.rows / depth; ++layer) {
      for (int64_t c = 0; c < n.columns; c += 8) {
        const float* const first = from + layer * depth * n.columns + c;
        eight_at(to + layer * n.columns + c) = half(first) + half(first + n.columns);
      }
    }
  };
  race_bare_loop(
      state, out, [&] { gd::sum(x, gd::axes{1}, out); }, loop);
}

const subject added =
    bare_loops.add("mean without nodata", nodata_mean, {small})
        .add("prod of rows", products, {small})
        .add("sum along the first axis", sums_of_columns, {odd})
        .add("sum over a middle axis of 18", sums_of_middle, {{200 * 18, 80}})
        .add("weighted means of planes", area_means, {{24 * 180, 360}})
        .add("causal softmax, by positions", causal_softmax, {{9 * 512, 512}})
        .add("double: sums of 100 groups", group_sums, {{1024, 1024}})
        .add("divide_backward, b a row", gradients, {small})
        .add("argmax of rows", positions_of_maxima, {large})
        .add("moving deviation of 365 doubles, along", moving_deviations, {{2048, 2048}});

}  // namespace
}  // namespace bench
