#pragma once

#include <guardiv/math/extrema.hpp>
#include <guardiv/math/integer_sum.hpp>
#include <guardiv/math/sum.hpp>

// Second tries. An output whose total leaves its range is taken again from elements that are scaled
// by a power of two. The other outputs are scaled by 1, and so keep their bits.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Whether elements have the whole range of the type that they are added in.
template <element In, std::floating_point C>
inline constexpr bool can_overflow =
    floating<In> && !std::same_as<In, half> && sizeof(compute_t<In>) == sizeof(C);

/// 1 / scale, for lanes of doubles.
template <class V>
GUARDIV_MATH V undoing(const V& scale) {
  return reinterpret<double>(uint_lanes<V>(2 * double_format::power_of_two(0)) -
                             reinterpret<std::uint64_t>(scale));
}

/// A value without the scale that it was given times.
struct unscaled {
  template <class V>
  GUARDIV_MATH V operator()(const V& x, const V& scale) const {
    return x * undoing(scale);
  }
};

template <element In, std::floating_point C>
struct scaling_map : row_map<In, In, C, 1> {
  template <class V>
  GUARDIV_MATH V operator()(const V& x, const V& scale) const {
    return x * scale;
  }
};

/// Totals that are given times a scale.
template <class Totals, class Scale>
struct scaled {
  Totals totals;
  Scale scale;
};

/// The sums of an accumulator, and for a first sum that is not finite a second try. It may have
/// overflowed on the way, which scaled down it cannot; and what that loses to underflow is nothing
/// beside such large terms.
template <element In, class Rows, accumulator A>
GUARDIV_MATH auto fold_in_range(const Rows& rows, const A& sum) {
  using C = typename A::compute;
  scaled<decltype(rows.fold(sum)), decltype(rows.template ones<C>())> s{rows.fold(sum),
                                                                        rows.template ones<C>()};
  if constexpr (can_overflow<In, C>) {
    if (rows.any([](const auto& x) GUARDIV_LOOP { return unbounded_lanes(x); }, s.totals[0])) {
      const auto down = []<class V>(const V& x) GUARDIV_LOOP {
        return select(unbounded_lanes(x), V(sizeof(C) == 8 ? 0x1p-64 : 0x1p-9), V(1));
      };
      s.scale = rows.template each<C>(down, s.totals[0]);
      rows.keep(scaling_map<In, C>{}, s.scale).fold_again(s.totals, sum);
    }
  }
  return s;
}

/// Whether a sum of squares of `C` may have lost some to underflow, or its root is too large to
/// divide by.
template <std::floating_point C, class V>
GUARDIV_MATH auto is_tiny(const V& squares) {
  return V(power_of_two<C>(-(format_t<C>::bias + 1) * 3 / 4)) > squares;
}
template <std::floating_point C, class V>
GUARDIV_MATH auto is_huge(const V& squares) {
  return squares > V(sizeof(C) == 4 ? 0x1p180 : limits<double>::max());
}

/// For a second try at squares: scales each row that `is_extreme` so that its greatest magnitude,
/// or the root of `epsilon` if that is greater, is about 2^24. An element then underflows only
/// where its result does. It says whether it scaled any, which rows of zeros and rows that are not
/// finite never are.
template <element In, std::floating_point C, presence P, class Rows, class Scale, class Test,
          class... Values>
GUARDIV_MATH bool scale_extremes(Rows& rows, Scale& scale, double epsilon, const Test& is_extreme,
                                 const Values&... values) {
  if (!rows.any(is_extreme, values...)) return false;
  const auto greatest = greatest_magnitudes<In, C, P>(rows);
  const double least = square_root(epsilon);
  const auto has_scale = [&]<class V>(const V& own, const auto&... others) GUARDIV_LOOP {
    const V size = own + V(least);
    return both(is_extreme(V(others)...), both(size > V(0), !unbounded_lanes(size)));
  };
  // Rows of zeros are common, so they are told in vectors.
  if (!rows.any(has_scale, greatest, values...)) return false;
  const auto choose = [&](double own, auto... others) {
    if (!has_scale(own, others...)) return 1.0;
    const double size = greater(own, least);
    const int exponent = static_cast<int>(magnitude_bits(size) >> 52) - double_format::bias;
    constexpr int most = sizeof(C) == 4 ? 120 : 1000;
    return power_of_two<double>(lesser(greater(24 - exponent, -most), most));
  };
  scale = rows.template each<C, singly>(choose, greatest, values...);
  rows = rows.keep(scaling_map<In, C>{}, scale);
  return true;
}

/// The sum of squares. A second try leaves `rows` scaled. An `epsilon` that is to be added to it
/// counts in whether it is out of range.
template <element In, std::floating_point C, presence P, class Rows>
GUARDIV_MATH auto sum_squares(Rows& rows, double epsilon = 0) {
  const auto sum = [] {
    if constexpr (short_integer<In>) return integer_squares<In, P>{};
    if constexpr (!short_integer<In>) return floating_sum<In, C, power_terms<2, P>>{};
  }();
  scaled<decltype(rows.fold(sum)), decltype(rows.template ones<C>())> s{rows.fold(sum),
                                                                        rows.template ones<C>()};
  if constexpr (can_overflow<In, C>) {
    const auto is_extreme = [epsilon]<class V>(const V& squares) GUARDIV_LOOP {
      return either(is_tiny<C>(squares + V(epsilon)), is_huge<C>(squares + V(epsilon)));
    };
    if (scale_extremes<In, C, P>(rows, s.scale, epsilon, is_extreme, s.totals[0]))
      rows.fold_again(s.totals, sum);
  }
  return s;
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
