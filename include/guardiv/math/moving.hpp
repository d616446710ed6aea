#pragma once

#include <guardiv/math/formula.hpp>
#include <guardiv/math/spread.hpp>
#include <guardiv/scalar/spread_sum.hpp>

// Statistics of a window. Each names the `sum` that it is made from, in lanes `V`: zeros are the
// sum of nothing, `with(x, one)` takes in an element, and `+` joins two, as `beside` does two that
// were begun `around` the same element. Doubles from `least` to
// `most` need no sum that `Scales`.

namespace guardiv::detail::inline GUARDIV_ABI {

/// `x` as a term of a running sum. Each half of a 64-bit integer is exact.
template <element In, class Total, class V>
GUARDIV_LOOP_INLINE Total sum_of_one(const V& x) {
  if constexpr (long_integer<In>) {
    const V high = upper_half(x);
    return Total::of(deviation<In>(high, V(0))) + Total::of(deviation<In>(x, high));
  } else {
    return Total::of(x);
  }
}

/// A sum, and if `Counted`, the number of its terms.
template <element In, class V, class Total, bool Counted>
struct window_sum {
  Total total;
  [[no_unique_address]] std::conditional_t<Counted, V, no_condition> count;

  [[nodiscard]] GUARDIV_LOOP_INLINE window_sum with(const V& x, const V& one) const {
    if constexpr (Counted) return *this + window_sum{sum_of_one<In, Total>(x), one};
    if constexpr (!Counted) return *this + window_sum{sum_of_one<In, Total>(x), {}};
  }

  GUARDIV_LOOP_INLINE window_sum operator+(const window_sum& other) const {
    if constexpr (Counted) return {total + other.total, count + other.count};
    if constexpr (!Counted) return {total + other.total, {}};
  }

  [[nodiscard]] GUARDIV_LOOP_INLINE window_sum around(const V& /*x*/) const { return *this; }
  [[nodiscard]] GUARDIV_LOOP_INLINE window_sum beside(const window_sum& other) const {
    return *this + other;
  }

  [[nodiscard]] GUARDIV_LOOP_INLINE V count_or(const V& positions) const {
    if constexpr (Counted) return count;
    if constexpr (!Counted) return positions;
  }
};

template <element In, element Out, presence P, class Finish, bool Wide>
struct window_mean {
  using lanes = typename Finish::lanes;
  template <class V, bool Scales>
  using sum = window_sum<In, V, std::conditional_t<Scales, scaled_sum, running_sum<V, Wide>>,
                         drops_some(P)>;
  static constexpr bool wide = Wide;
  static constexpr double least = 0, most = 0x1p960;
  /// Whole windows need no guard. A reciprocal would round ties differently.
  static constexpr bool has_plain = !Wide && !drops_some(P) && sizeof(Out) < 8;
  Finish divide;

  [[nodiscard]] bool is_plain(double count) const { return divide.keeps(count); }
  [[nodiscard]] bool refuses(double count) const { return divide.refuses(count); }

  template <class Sum, class V>
  GUARDIV_LOOP_INLINE static V plain(const Sum& w, const V& count) {
    return w.total.over(count);
  }

  template <class Sum, class V>
  GUARDIV_LOOP_INLINE auto operator()(const Sum& w, const V& count) const {
    if constexpr (element<V>) {
      if (divide.keeps(count)) return mean_of(w.total, count);
      return divide.guarded_sum(w.total.value(), count, [&] { return w.total.over(count); });
    } else {
      const auto kept = divide.keeps(count);
      const V mean = w.total.over(at_least(count, V(1)));
      return any_lane(!kept) ? select(kept, mean, divide.unrounded(w.total.value(), count)) : mean;
    }
  }

 private:
  template <class Total>
  GUARDIV_LOOP_INLINE static Out mean_of(const Total& total, double count) {
    if constexpr (long_integer<In> && integer<Out>) {
      // Both parts of the sum are whole, and together they have all its digits.
      const exact_integer exact(static_cast<int128>(total.plain.sum) +
                                static_cast<int128>(total.plain.lost));
      return exact
          .template mean<Out>("moving_mean", static_cast<std::int64_t>(count), rounding::nearest)
          .or_throw();
    } else {
      return convert<Out>(total.over(count));
    }
  }
};

/// A variance, or its `Root`.
template <element In, bool Gaps, class Finish, bool Wide, bool Root>
struct window_variance {
  using lanes = typename Finish::lanes;
  template <class V, bool Scales>
  using sum =
      std::conditional_t<Scales, scaled_spread<Gaps>, spread_sum<V, Wide, Gaps, centring_t<In>>>;
  static constexpr bool wide = Wide, has_plain = !Gaps && !Wide;
  static constexpr double least = 0x1p-400, most = 0x1p450;
  Finish divide;
  double lost;

  [[nodiscard]] bool is_plain(double count) const { return divide.keeps(freedom(count, lost)); }
  [[nodiscard]] bool refuses(double count) const { return divide.refuses(freedom(count, lost)); }

  template <class Sum, class V>
  [[nodiscard]] GUARDIV_LOOP_INLINE V plain(const Sum& w, const V& count) const {
    return kept(w, count * freedom(count, lost));
  }

  /// The deviations are to be multiplied by `undo`.
  template <class Sum, class V>
  GUARDIV_LOOP_INLINE auto operator()(const Sum& w, const V& count, const V& undo = V(1)) const {
    const V n = freedom(count, lost);
    const auto keeps = divide.keeps(n);
    const V usual =
        opaque(kept(w, select(keeps, V(count * n), V(1))) * undo) * (Root ? V(1) : undo);
    const auto guarded = [&]() GUARDIV_LOOP {
      return variance_from<Root>(divide, quotient(w.about_mean(), at_least(count, V(1))), n, undo);
    };
    if constexpr (element<V>) return keeps ? convert<decltype(guarded())>(usual) : guarded();
    if constexpr (!element<V>) return any_lane(!keeps) ? select(keeps, usual, guarded()) : usual;
  }

  GUARDIV_LOOP_INLINE auto operator()(const scaled_spread<Gaps>& w, double count) const {
    const int k = w.best();
    return (*this)(w.parts[k], count, 1 / w.scales[k]);
  }

 private:
  template <class Sum, class V>
  GUARDIV_LOOP_INLINE static V kept(const Sum& w, const V& divisor) {
    const V variance = quotient(w.about_mean(), divisor);
    return Root ? square_root(absolute(variance)) : variance;
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
