#pragma once

#include <guardiv/math/mean.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// (x - centre)² and x - centre.
template <presence P = presence::all>
struct deviation_terms {
  static constexpr int sums = 2;
  template <element In, element C>
  using inputs = inputs_under<P, centred_input<In, C>, per_row<C>>;

  template <class Block, class V = typename Block::lanes>
  GUARDIV_MATH static state<V, sums> of(const Block& b, int i) {
    const V x = b.value(i);
    const V d = if_present<P>(
        b, i, x, deviation<centring_t<typename Block::held>>(x, b.template input<1>(i)));
    return {{opaque(d * d), d}};
  }
};

/// A total over a count, or over 1 if that is 0, for a program in `C`. Floats cannot tell a
/// quotient of doubles from a product with the reciprocal, which need not wait for the total.
template <std::floating_point C, class V>
GUARDIV_MATH V per_element(const V& total, const V& count) {
  if constexpr (sizeof(C) == 4) return opaque(total * quotient(V(1), at_least(count, V(1))));
  return quotient(total, at_least(count, V(1)));
}

/// How far the mean is from the centre, given the sum of the deviations from that. It is never -0,
/// so the zeros of absent elements do not show.
template <std::floating_point C, class V>
GUARDIV_MATH V mean_offset(const V& deviations, const V& count) {
  return per_element<C>(deviations + V(0), count);
}

/// The sum of squared deviations from the mean, given those from the centre.
template <std::floating_point C, class V>
GUARDIV_MATH V squares_about_mean(const V& squares, const V& deviations, const V& count) {
  return at_least(squares - opaque(deviations * mean_offset<C>(deviations, count)), V(0));
}

/// What the squares are divided by.
template <class V>
GUARDIV_MATH V freedom(const V& count, double lost) {
  return at_least(count - V(lost), V(0));
}

/// How the elements of each output lie around a centre near their mean. All but the count are given
/// times the scale. For 64-bit integers, the centre holds the bits of one.
template <class Count, class Centre, class Sum, class Scale>
struct spread {
  Count count;
  Centre centre;
  Sum squares;
  Sum deviations;
  Scale scale;
};

/// The corrected two-pass algorithm. The first pass finds a centre near the mean, and `show` is
/// given its sums. The second adds the squared deviations from that, and the deviations themselves,
/// which take out what the centre missed. A second try leaves `rows` scaled.
template <element In, std::floating_point C, presence P, class Rows, class Show = void (*)()>
requires(!long_integer<In> && !short_integer<In>) GUARDIV_MATH
    auto spread_of(Rows& rows, double epsilon = 0, const Show& show = {}) {
  auto first = fold_in_range<In>(rows, plain_sum<In, C, P>{});
  if constexpr (!std::is_pointer_v<Show>) show(first);
  auto count = count_in<P>(rows, first.totals);
  const auto mean = []<class V>(const V& sum, const V& n, const V& scale)
                        GUARDIV_LOOP { return per_element<C>(sum, n) * undoing(scale); };
  auto centre = rows.template each<C>(mean, first.totals[0], count, first.scale);
  const floating_sum<In, C, deviation_terms<P>> sum{};
  auto sums = rows.fold(sum, centre);
  auto scale = rows.template ones<C>();
  if constexpr (can_overflow<In, C>) {
    // Around a centre that is not small, a deviation is 0 or too large to underflow.
    const auto is_extreme = [epsilon]<class V>(const V& squares, const V& near_mean) GUARDIV_LOOP {
      const auto is_small = V(sizeof(C) == 4 ? 0x1p-19 : 0x1p-153) > absolute(near_mean);
      return either(both(is_tiny<C>(squares + V(epsilon)), is_small),
                    is_huge<C>(squares + V(epsilon)));
    };
    if (scale_extremes<In, C, P>(rows, scale, epsilon, is_extreme, sums[0], centre)) {
      centre = rows.template each<C, singly>([](C x, C by) { return x * by; }, centre, scale);
      sums = rows.fold(sum, centre);
    }
  }
  // Where the elements lie within a few ulp of each other, the centre may be further from them than
  // they are apart, and the correction would cancel all their digits. It then moves to the number
  // nearest the mean.
  const auto is_off = []<class V>(const V& squares, const V& d, const V& n)
                          GUARDIV_LOOP { return V(4) * d * d > squares * n; };
  if (rows.any(is_off, sums[0], sums[1], count)) {
    const auto move = [&](double x, double squares, double d, double n) {
      return is_off(squares, d, n) ? x + mean_offset<C>(d, n) : x;
    };
    centre = rows.template each<C, singly>(move, centre, sums[0], sums[1], count);
    sums = rows.fold(sum, centre);
  }
  return spread<decltype(count), decltype(centre), decltype(sums[0]), decltype(scale)>{
      count, centre, sums[0], sums[1], scale};
}

/// The centre of 64-bit integers is the nearest of them to their exact mean.
template <long_integer In, std::floating_point C, presence P, class Rows>
GUARDIV_MATH auto spread_of(Rows& rows, double /*epsilon*/ = 0) {
  auto count = count_unmasked<P>(rows);
  const auto mean = [](const auto& s, double given) {
    const auto n = greater<std::int64_t>(static_cast<std::int64_t>(given), 1);
    const int128 total = integer_total<2>::whole(s);
    return bit_cast<double>(static_cast<In>((total + (total < 0 ? -n : n) / 2) / n));
  };
  const auto centre =
      rows.template each<double, singly>(mean, rows.fold(integer_sum<In, P>{}), count);
  auto sums = rows.fold(floating_sum<In, C, deviation_terms<P>>{}, centre);
  return spread<decltype(count), decltype(centre), decltype(sums[0]), double>{count, centre,
                                                                              sums[0], sums[1], 1};
}

/// Short integers take one pass, since their sums can be moved to a whole centre exactly.
template <short_integer In, std::floating_point C, presence P, class Rows, class Show = void (*)()>
GUARDIV_MATH auto spread_of(Rows& rows, double /*epsilon*/ = 0, const Show& show = {}) {
  auto count = count_unmasked<P>(rows);
  auto sums = rows.fold(integer_squares<In, P>{});
  if constexpr (!std::is_pointer_v<Show>) show(sums[1], count);
  const auto nearest = []<class V>(const V& sum, const V& n) GUARDIV_LOOP {
    return opaque(per_element<float>(sum, n) + V(0x1.8p52)) - V(0x1.8p52);
  };
  const auto centre = rows.template each<C>(nearest, sums[1], count);
  const auto deviations = rows.each([](const auto& sum, const auto& c, const auto& n)
                                        GUARDIV_LOOP { return sum - c * n; },
                                    sums[1], centre, count);
  const auto about_centre = [](const auto& squares, const auto& sum, const auto& c, const auto& d)
                                GUARDIV_LOOP { return squares - c * (sum + d); };
  // The same for sums of more digits than a double has.
  const auto in_integers = [&](const auto& s, double c, double d) {
    const auto whole = [](double x) { return int128{static_cast<std::int64_t>(x)}; };
    const int128 squares = whole(s[1]) + (sizeof(In) == 2 ? whole(s[sizeof(In)]) << 16 : 0);
    return exact_integer(about_centre(squares, whole(s[0]), whole(c), whole(d)))
        .template over<double>(1);
  };
  const auto squares =
      rows.count() < 0x1p19
          ? rows.each(about_centre, sums[0], sums[1], centre, deviations)
          : rows.template each<double, singly>(in_integers, sums, centre, deviations);
  return spread<decltype(count), decltype(centre), decltype(squares), double>{
      count, centre, squares, deviations, 1};
}

/// A variance, or its `Root`.
template <element In, std::floating_point C, presence P, element Out, class Finish, bool Root>
struct variance_program {
  using inputs = types<In>;
  static constexpr bool may_refuse = drops_some(P) && Finish::checks;

  Finish divide;
  double lost;

  template <class Rows, class... Show>
  GUARDIV_MATH void operator()(Rows rows, const Show&... show) const {
    auto s = spread_of<In, C, P>(rows, 0, show...);
    if constexpr (may_refuse)
      rows.refuse([&](const auto& n) GUARDIV_LOOP { return divide.refuses(freedom(n, lost)); },
                  s.count);
    const auto result = [&]<class V>(const V& squares, const V& d, const V& n,
                                     const auto& scale) GUARDIV_LOOP {
      const V undo = undoing<V>(scale);
      const auto whole = [&](const V& x) GUARDIV_LOOP { return x * undo * undo; };
      const auto root = [&](const V& x) GUARDIV_LOOP { return square_root(absolute(x)) * undo; };
      const V total = squares_about_mean<C>(squares, d, n);
      // A fallback is the result itself. Any other guard has its say before the root.
      if constexpr (!Root) return divide(total, freedom(n, lost), whole, whole);
      if constexpr (Root && Finish::replaces) return divide(total, freedom(n, lost), whole, root);
      if constexpr (Root && !Finish::replaces)
        return root(divide.unrounded(total, freedom(n, lost)));
    };
    rows.template store<Out, typename Finish::lanes>(result, s.squares, s.deviations, s.count,
                                                     s.scale);
  }
};

/// The variance goes to the first output and the mean to the second. They share their first pass,
/// if that is the same. Otherwise the elements are a further array too, in the type that the mean
/// reads.
template <class Variance, class Mean, bool Shares>
struct moments_program {
  using inputs = joined<typename Variance::inputs, typename Mean::inputs>;
  static constexpr bool may_refuse = Variance::may_refuse || Mean::may_refuse;

  Variance variance;
  Mean mean;

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    if constexpr (Shares) {
      if (is_shared(rows.count()))
        return variance(rows, [&](const auto&... sums)
                                  GUARDIV_LOOP { mean.template finish<1>(rows, sums...); });
    }
    if constexpr (!Shares || requires { Mean::most_for_doubles; }) {
      mean.template operator()<1>(rows.template further < Shares ? 0 : 1 > ());
      variance(rows);
    }
  }

 private:
  GUARDIV_MATH static bool is_shared(double count) {
    if constexpr (requires { Mean::most_for_doubles; }) return count < Mean::most_for_doubles;
    return true;
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
