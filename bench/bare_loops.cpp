// Rows that trail their peers, against the least that a loop must do to give guardiv's bits on this
// data. Where such a loop is no faster than guardiv, a promise costs the time, and not the library.

#include "data.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;
using std::int64_t;
using eight = float __attribute__((vector_size(32), aligned(4)));
using four = double __attribute__((vector_size(32)));

eight eight_at(const float* x) { return *reinterpret_cast<const eight*>(x); }

/// The tree of neighbours over `Size` terms.
template <int Size, class Term, class Combine = std::plus<>>
[[gnu::always_inline]] inline auto tree(const Term& term, Combine combine = {}, int64_t first = 0) {
  if constexpr (Size == 1) {
    return term(first);
  } else {
    const auto left = tree<Size / 2>(term, combine, first);
    return combine(left, tree<Size / 2>(term, combine, first + Size / 2));
  }
}

/// The sum of 256 terms, which `term(i)` gives eight at a time.
template <class Term>
[[gnu::always_inline]] inline float block_sum(const Term& term) {
  const auto half = [&](int64_t j) {
    return tree<16>([&](int64_t i) { return term(16 * i + j); });
  };
  const eight s = half(0) + half(8);
  return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
}

void nodata_mean(benchmark::State& state, size n) {
  const auto x = random<float>({n.count()}, 0.1);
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
    keep(sum / tree<8>([&](int64_t i) { return counts[i]; }));
  };
  race(state, {[&] { keep(gd::mean(x, gd::where(gd::lazy(x) != 0))); }, {{"a bare loop", loop}}});
}

/// The loop does not watch for an underflow on the way.
void products(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  flat(x) = 0.95F + flat(x) / 1000;
  floats out({n.rows});
  const auto loop = [&] {
    const float* p = x.data();
    for (float& result : out) {
      double product = 1;
      for (const float* end = p + n.columns; p < end; p += 128) {
        const auto half = [&](const float* q) {
          return tree<16>(
              [&](int64_t i) {
                return four{q[8 * i], q[8 * i + 1], q[8 * i + 2], q[8 * i + 3]};
              },
              std::multiplies{});
        };
        const four s = half(p) * half(p + 4);
        product *= (s[0] * s[2]) * (s[1] * s[3]);
      }
      result = static_cast<float>(product);
    }
  };
  race(state, {[&] { gd::prod(x, gd::axes{1}, out); }, {{"a bare loop", loop}}});
}

void sums_of_three(benchmark::State& state, size n) {
  const auto x = random<float>({n.count() / 3, 3});
  floats out({n.count() / 3});
  const auto loop = [p = x.data(), to = out.data(), count = out.size()] {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) to[i] = (p[3 * i] + p[3 * i + 2]) + p[3 * i + 1];
  };
  race(state, {[&] { gd::sum(x, gd::axes{1}, out); }, {{"a bare loop", loop}}});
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
      *reinterpret_cast<eight*>(out.data() + c) = lanes[0];
    }
  };
  race(state, {[&] { gd::sum(x, gd::axes{0}, out); }, {{"a bare loop", loop}}});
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
  race(state, {[&] { gd::group_sum(x, labels, out); }, {{"a bare loop", loop}}});
}

const subject added = subject{"Against bare loops with the same bits", comparison::unlike}
                          .add("mean without nodata", nodata_mean, {small})
                          .add("prod of rows", products, {small})
                          .add("N×3 sum along the last axis", sums_of_three, {small, large})
                          .add("sum along the first axis", sums_of_columns, {odd})
                          .add("double: sums of 100 groups", group_sums, {{1024, 1024}});

}  // namespace
}  // namespace bench
