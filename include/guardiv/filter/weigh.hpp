#pragma once

#include <guardiv/cpu/map.hpp>
#include <guardiv/filter/weights.hpp>
#include <guardiv/math/sum.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// Part of the weights of an axis.
struct weighing {
  /// The window of the first output, and those after it.
  const window* windows;
  const void* weights;
  /// The positions that row 0 of the output and of the input stand for.
  std::int64_t first_output;
  std::int64_t first_input;
  bool has_zeros;
};

/// Each row of the output becomes a weighted sum of rows of the input. Where rows follow each
/// other, the outputs of one window are one long row: that is how taps slide along the contiguous
/// axis.
///
/// The error is that of the other sums. Up to `block` terms are added in the compute type, in runs
/// of `short_run`, so none is rounded more than 10 times; longer windows carry a wider total.
template <std::floating_point C, element In>
struct weigh_kernel {
  template <class Arch>
  GUARDIV_WHOLE static void run(const tile& given) {
    const tile t = given;
    const auto p = parameters_of<weighing>(t);
    const plane to = t.output();
    const plane from = t.input();
    const bool dense = to.row == t.columns * to.column && from.row == t.columns * from.column;
    const window* w = p.windows;
    for (std::int64_t r = 0, rows = 0; r < t.rows; r += rows) {
      if (p.first_output + r == w->output + w->length) ++w;
      const std::int64_t skipped = p.first_output + r - w->output;
      rows = dense ? lesser(w->length - skipped, t.rows - r) : 1;
      const terms sum{from.at(w->count == 0 ? 0 : w->input + skipped - p.first_input),
                      from.row,
                      static_cast<const C*>(p.weights) + w->offset,
                      w->count,
                      w->divisor,
                      p.has_zeros};
      if (sum.count <= block &&
          bit_cast<std::uint64_t>(sum.divisor) == double_format::power_of_two(0)) {
        add_up<Arch, false>(sum, to.at(r), rows * t.columns);
      } else {
        add_up_wide<Arch>(sum, to.at(r), rows * t.columns);
      }
    }
  }

 private:
  static constexpr std::int64_t short_run = 8;
  static constexpr std::int64_t block = 32;
  /// A processor does not follow as many rows at once as a window has, so each is fetched so many
  /// bytes ahead.
  static constexpr std::int64_t ahead = 128 * sizeof(In);

  struct terms {
    const std::byte* first;
    std::int64_t stride;
    const C* weights;
    std::int64_t count;
    double divisor;
    bool has_zeros;
  };

  /// The sum of terms [k, end) in column `i`.
  template <class V, class Extent>
  GUARDIV_LOOP_INLINE static V add_block(const terms& sum, std::int64_t k, std::int64_t end,
                                         std::int64_t i, Extent extent) {
    const std::byte* x = sum.first + k * sum.stride + i * std::int64_t{sizeof(In)};
    V total(0);
    while (k < end) {
      V part(0);
      const std::int64_t stop = lesser(k + short_run, end);
      GUARDIV_NO_UNROLL
      for (; k < stop; ++k, x += sum.stride) {
        // An input of no weight is absent, even a NaN.
        if (__builtin_expect(sum.has_zeros, 0) && magnitude_bits(sum.weights[k]) == 0) continue;
        constexpr int lines = (lane_traits<V>::size * int{sizeof(In)} - 1) / line_bytes + 1;
        for_each_index<lines>([&](int line)
                                  GUARDIV_LOOP { prefetch(x, ahead + line * line_bytes); });
        part = part + opaque(V(sum.weights[k]) * load<V, In>(x, extent));
      }
      total = total + part;
    }
    return total;
  }

  template <class V, bool Wide, class Extent>
  GUARDIV_LOOP_INLINE static void add_column(const terms& sum, std::byte* to, std::int64_t i,
                                             Extent extent) {
    to += i * std::int64_t{sizeof(C)};
    if constexpr (Wide) {
      using D = rebind_t<double, V>;
      auto total = wide_total<C>::of(state<V, 1>{{V(0)}});
      for (std::int64_t k = 0; k < sum.count; k += block) {
        const V part = add_block<V>(sum, k, lesser(k + block, sum.count), i, extent);
        total = wide_total<C>::merge(total, wide_total<C>::of(state<V, 1>{{part}}));
      }
      const D value = wide_total<C>::value(total);
      store<C>(to, quotient(value, D(sum.divisor)), extent);
    } else {
      store<C>(to, add_block<V>(sum, 0, sum.count, i, extent), extent);
    }
  }

  template <class Arch, bool Wide>
  GUARDIV_LOOP_INLINE static void add_up(const terms sum, std::byte* to, std::int64_t n) {
    // Several registers at once hide the latency of the additions.
    using one = single<C, Arch>;
    using four = pack<C, 4 * one::width, Arch>;
    const std::int64_t bulk = n - n % lane_traits<four>::size;
    for (std::int64_t i = 0; i < bulk; i += lane_traits<four>::size)
      add_column<four, Wide>(sum, to, i, whole{});
    for_each_pack<one>(n - bulk, [&](std::int64_t i, auto extent) GUARDIV_LOOP {
      add_column<one, Wide>(sum, to, bulk + i, extent);
    });
  }

  template <class Arch>
  GUARDIV_WHOLE GUARDIV_NOINLINE static void add_up_wide(const terms& sum, std::byte* to,
                                                         std::int64_t n) {
    add_up<Arch, true>(sum, to, n);
  }
};

/// What a filter that skips NaN reads in place of its input.
enum class reading { values, present, holes };

template <std::floating_point C, element In, reading Which>
struct without_nan {
  using compute = C;
  using inputs = types<In>;
  using outputs = types<C>;

  template <class V>
  GUARDIV_LOOP_INLINE V operator()(const V& x) const {
    if constexpr (Which == reading::holes) return select(nan_lanes(x), V(1), V(0));
    return select(nan_lanes(x), V(0), Which == reading::present ? V(1) : x);
  }
};

/// The sums over a window of the weights that are present, and of their terms: as they are, and
/// with each weight's magnitude.
template <std::floating_point C>
struct lobes {
  C* terms;
  C* weights;
  const C* unsigned_terms;
  const C* unsigned_weights;
  /// The weight that fell on NaN.
  const C* holes;
  /// A sum of weights within this share of their magnitudes is only rounding.
  double noise;

  /// A hole may leave weights that nearly cancel, and dividing by their sum would then throw the
  /// result far outside the inputs. So beside a hole the weights of the weaker sign shrink to under
  /// a third of the others, which keeps it within half the inputs' range of them.
  void tame(std::int64_t n) const {
    constexpr double most = 0.33;
    for (std::int64_t i = 0; i < n; ++i) {
      const double all = unsigned_weights[i];
      const double net = absolute(weights[i]);
      if (holes[i] == 0) {
        if (net <= noise * all) weights[i] = 0;
      } else if (all - net > most * (all + net) && is_finite(unsigned_terms[i])) {
        // Each of these is twice the sum over one sign.
        const double signed_terms = flip_sign(terms[i], weights[i]);
        const double strong = unsigned_terms[i] + signed_terms;
        const double weak = unsigned_terms[i] - signed_terms;
        const double kept = most * (all + net) / (all - net);
        terms[i] =
            static_cast<C>(flip_sign((strong - opaque(kept * weak)) / 2, double{weights[i]}));
        weights[i] = flip_sign(static_cast<C>((1 - most) * (all + net) / 2), weights[i]);
      }
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
