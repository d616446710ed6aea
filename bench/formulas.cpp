// Formulas and masks, against Eigen and fused loops. The loops are written so that GCC vectorizes
// them.

#include <bit>

#include "formula_cases.hpp"

namespace bench {
namespace {

using std::int64_t, std::uint16_t;

void ndvi_loop(const uint16_t* a, const uint16_t* b, float* out, int64_t n) {
#pragma omp simd
  for (int64_t i = 0; i < n; ++i)
    out[i] = static_cast<float>(a[i] - b[i]) / static_cast<float>(std::max(a[i] + b[i], 1));
}

void flat_field_loop(const uint16_t* raw, const uint16_t* dark, const uint16_t* flat, uint16_t* out,
                     int64_t n) {
#pragma omp simd
  for (int64_t i = 0; i < n; ++i) {
    const int d = flat[i] - dark[i];
    const float q =
        static_cast<float>(raw[i] - dark[i]) * 1000 / static_cast<float>(d + (d == 0 ? 1 : 0));
    const int rounded = std::bit_cast<int>(q + 0x1.8p23F) - 0x4B400000;
    out[i] =
        static_cast<uint16_t>(std::min(std::max(rounded, 0), 65535) & -static_cast<int>(d != 0));
  }
}

/// All ones where `x` is not 0.
int keeps(float x) { return -static_cast<int>(x != 0); }
float masked(float x, int mask) { return std::bit_cast<float>(std::bit_cast<int>(x) & mask); }

/// The mean of `term(i)` where `mask(i)` has its bits set, in four registers of sums.
template <class Term, class Mask>
float mean_loop(int64_t n, const Term& term, const Mask& mask) {
  float sums[32] = {};
  int counts[32] = {};
  for (int64_t i = 0; i < n; i += 32) {
#pragma omp simd
    for (int k = 0; k < 32; ++k) {
      sums[k] += masked(term(i + k), mask(i + k));
      counts[k] -= mask(i + k);
    }
  }
  return Eigen::Map<Eigen::Array<float, 32, 1>>(sums).sum() /
         static_cast<float>(Eigen::Map<Eigen::Array<int, 32, 1>>(counts).sum());
}

float nodata_mean(const float* a, int64_t n) {
  return mean_loop(
      n, [=](int64_t i) { return a[i]; }, [=](int64_t i) { return keeps(a[i]); });
}

void nodata_columns(const float* a, size n, float* sums, int* counts) {
  std::fill_n(sums, n.columns, 0.0F);
  std::fill_n(counts, n.columns, 0);
  for (int64_t r = 0; r < n.rows; ++r, a += n.columns) {
#pragma omp simd
    for (int64_t c = 0; c < n.columns; ++c) {
      sums[c] += masked(a[c], keeps(a[c]));
      counts[c] -= keeps(a[c]);
    }
  }
  for (int64_t c = 0; c < n.columns; ++c) sums[c] /= static_cast<float>(counts[c]);
}

std::vector<peer> peers_for(formula which, size n, formula_operands& x) {
  const float* const a = x.a.data();
  const float* const b = x.b.data();
  float* const results = x.results.data();
  switch (which) {
    case formula::ndvi:
      return {{"a fused loop",
               [&x, n] { ndvi_loop(x.first.data(), x.second.data(), x.out.data(), n.count()); }},
              {"Eigen", [&x] {
                 const auto nir = flat(x.first).cast<float>();
                 const auto red = flat(x.second).cast<float>();
                 flat(x.out) = (nir - red) / (nir + red).max(1.0F);
               }}};
    case formula::flat_field:
      return {{"a fused loop", [&x, n] {
                 flat_field_loop(x.first.data(), x.second.data(), x.third.data(), x.counts.data(),
                                 n.count());
               }}};
    case formula::dot:
      return {{"Eigen", [&x] { keep(flat(x.a).matrix().dot(flat(x.b).matrix())); }}};
    case formula::mean_of_quotients:
      return {
          {"a fused loop",
           [=] {
             keep(mean_loop(
                 n.count(), [=](int64_t i) { return masked(b[i] / a[i], keeps(a[i])); },
                 [](int64_t) { return -1; }));
           }},
          {"Eigen", [&x] { keep((flat(x.a) != 0).select(flat(x.b) / flat(x.a), 0.0F).mean()); }}};
    case formula::nodata_all:
      return {{"a fused loop", [=] { keep(nodata_mean(a, n.count())); }}};
    case formula::nodata_columns:
      return {{"a fused loop", [=, counts = gd::tensor<int>({n.columns})]() mutable {
                 nodata_columns(a, n, results, counts.data());
               }}};
    case formula::nodata_rows:
      return {{"a fused loop", [=] {
                 for (int64_t r = 0; r < n.rows; ++r)
                   results[r] = nodata_mean(a + r * n.columns, n.columns);
               }}};
    default:
      return {{"Eigen", [&x, n, weights = Eigen::RowVectorXf(n.rows / 8)]() mutable {
                 const auto all = as_eigen<Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>(
                                      x.a, n.rows, n.columns)
                                      .matrix();
                 for (int s = 0; s < 8; ++s) {
                   weights = matrix(x.mask).row(s).cast<float>();
                   weights /= weights.sum();
                   matrix(x.results).matrix().row(s).noalias() =
                       weights * all.middleRows(s * n.rows / 8, n.rows / 8);
                 }
               }}};
  }
}

subject add_all() {
  const subject all{"Formulas and masks"};
  for (const formula_case& c : formula_cases) {
    const auto run = [which = c.which](benchmark::State& state, size n) {
      formula_operands x = operands_for(which, n);
      race(state, {[&] { flagged_formula(which, x); }, peers_for(which, n, x)});
    };
    all.add(c.name, run, c.sizes);
  }
  return all;
}

const subject added = add_all();

}  // namespace
}  // namespace bench
