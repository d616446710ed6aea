#pragma once

#include <guardiv/math/mean.hpp>
#include <guardiv/plan/order.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// (x - centre)² and x - centre, and as a third of `Sums`, x.
template <presence P = presence::all, int Sums = 2>
struct deviation_terms {
  static constexpr int sums = Sums;
  template <element In, element C>
  using inputs = inputs_under<P, centred_input<In, C>, per_row<C>>;

  template <class Block, class V = typename Block::lanes>
  GUARDIV_MATH static state<V, sums> of(const Block& b, int i) {
    const V x = b.value(i);
    const V d = if_present<P>(
        b, i, x, deviation<centring_t<typename Block::held>>(x, b.template input<1>(i)));
    if constexpr (Sums == 2) return {{opaque(d * d), d}};
    if constexpr (Sums == 3) return {{opaque(d * d), d, x}};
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

/// The centre of a longer row is found from so many of its elements, which the cache holds.
inline constexpr std::int64_t elements_for_centre = least_chunk;

/// The corrected two-pass algorithm. The first pass finds a centre near the mean. The second adds
/// the squared deviations from that, and the deviations themselves, which take out what the centre
/// missed. `show` is given the sums of both. A second try leaves `rows` scaled.
template <element In, std::floating_point C, presence P, class Rows, class Show = void (*)()>
requires(!long_integer<In> && !short_integer<In>) GUARDIV_MATH
    auto spread_of(Rows& rows, double epsilon = 0, const Show& show = {}) {
  constexpr bool shows = !std::is_pointer_v<Show>;

  const Rows start = rows.first(elements_for_centre);
  auto first = fold_in_range<In>(start, plain_sum<In, C, P>{});
  const auto mean = []<class V>(const V& sum, const V& n, const V& scale)
                        GUARDIV_LOOP { return per_element<C>(sum, n) * undoing(scale); };
  auto centre =
      rows.template each<C>(mean, first.totals[0], count_in<P>(start, first.totals), first.scale);
  const floating_sum<In, C, deviation_terms<P, shows && !drops_some(P) ? 3 : 2>> sum{};
  auto sums = rows.fold(sum, centre);
  if constexpr (shows) show(first, sums);
  if constexpr (drops_some(P)) {
    if (rows.longest() > elements_for_centre) rows.fold_again(first.totals, plain_sum<In, C, P>{});
  }
  auto count = count_in<P>(rows, first.totals);
  auto scale = rows.template ones<C>();
  // Around a centre that is not small, a deviation is 0 or too large to underflow.
  const auto is_extreme = [epsilon]<class V>(const V& squares, const V& near_mean) GUARDIV_LOOP {
    const auto is_small = V(sizeof(C) == 4 ? 0x1p-19 : 0x1p-153) > absolute(near_mean);
    return either(both(is_tiny<C>(squares + V(epsilon)), is_small),
                  is_huge<C>(squares + V(epsilon)));
  };
  // The start of a long row may lie far from its mean. And where the elements lie within a few ulp
  // of each other, any centre may be further from them than they are apart. The correction would
  // then cancel their digits, so the centre moves to the number nearest the mean.
  const auto is_off = []<class V>(const V& squares, const V& d, const V& n) GUARDIV_LOOP {
    const V reduced = d * V(0x1p-32);
    return reduced * reduced > squares * V(0x1p-66) * n;
  };
  const auto move = [&](double x, double squares, double d, double n) {
    return is_off(squares, d, n) ? x + mean_offset<C>(d, n) : x;
  };
  const auto needs_more = [&](const auto& squares, const auto& d, const auto& n, const auto& x)
                              GUARDIV_LOOP {
                                if constexpr (can_overflow<In, C>)
                                  return either(is_off(squares, d, n), is_extreme(squares, x));
                                return is_off(squares, d, n);
                              };
  const auto moves_centre = [&]() GUARDIV_LOOP {
    if (!rows.any(is_off, sums[0], sums[1], count)) return false;
    centre = rows.template each<C, singly>(move, centre, sums[0], sums[1], count);
    return true;
  };
  const auto scales_rows = [&]() GUARDIV_LOOP {
    if constexpr (can_overflow<In, C>) {
      if (!scale_extremes<In, C, P>(rows, scale, epsilon, is_extreme, sums[0], centre))
        return false;
      centre =
          rows.template each<C, singly>([](double x, double by) { return x * by; }, centre, scale);
    }
    return can_overflow<In, C>;
  };
  if (rows.any(needs_more, sums[0], sums[1], count, centre)) {
    // The centre moves once before the row may be scaled, and once for each cause after.
    GUARDIV_NO_UNROLL
    for (int turn = 0; turn < 4; ++turn) {
      if (turn == 1 ? scales_rows() : moves_centre()) {
        rows.fold_again(sums, sum, centre);
      } else if (turn > 1) {
        break;
      }
    }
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
      rows.longest() < 0x1p19
          ? rows.each(about_centre, sums[0], sums[1], centre, deviations)
          : rows.template each<double, singly>(in_integers, sums, centre, deviations);
  return spread<decltype(count), decltype(centre), decltype(squares), double>{
      count, centre, squares, deviations, 1};
}

/// `variance_from` under a guard that clamps. That may be as far from 1 as the scale is, so the
/// root of its power of 4 joins the scale, in two factors of like size.
template <bool Root, class Finish, class V>
GUARDIV_MATH V clamped_variance(const Finish& divide, const V& total, const V& n, const V& undo) {
  const int exponent = static_cast<int>(magnitude_bits(divide.clamp()) >> 52) - double_format::bias;
  const auto kept = divide.keeps(n);
  const V inverse = select(kept, V(1), V(power_of_two<double>(-exponent / 2)));
  const V q = quotient(total, select(kept, n, V(divide.clamp()) * inverse * inverse));
  const auto exponents = reinterpret<std::uint64_t>(undo) + reinterpret<std::uint64_t>(inverse);
  const V first = reinterpret<double>(uint_lanes<V>(exponents >> 53 << 52));
  const V second = quotient(undo, first) * inverse;
  return Root ? square_root(absolute(q)) * first * second : q * first * second * first * second;
}

/// A variance or its `Root`, from a sum of squared deviations that are to be multiplied by `undo`.
template <bool Root, class Finish, class V>
GUARDIV_MATH auto variance_from(const Finish& divide, const V& total, const V& n, const V& undo) {
  const auto whole = [&](const V& x) GUARDIV_LOOP { return x * undo * undo; };
  const auto root = [&](const V& x) GUARDIV_LOOP { return square_root(absolute(x)) * undo; };
  if constexpr (Finish::clamps) return clamped_variance<Root>(divide, total, n, undo);
  // A fallback is the result itself. Any other guard has its say before the root.
  if constexpr (!Finish::clamps && !Root) return divide(total, n, whole, whole);
  if constexpr (Root && Finish::replaces) return divide(total, n, whole, root);
  if constexpr (!Finish::clamps && Root && !Finish::replaces)
    return root(divide.unrounded(total, n));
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
      return variance_from<Root>(divide, squares_about_mean<C>(squares, d, n), freedom(n, lost),
                                 undoing<V>(scale));
    };
    rows.template store<Out, typename Finish::lanes>(result, s.squares, s.deviations, s.count,
                                                     s.scale);
  }
};

/// The variance goes to the first output and the mean to the second. If it `Shares`, the mean is
/// made from the sums of the variance. Otherwise the elements are a further array too, in the type
/// that the mean reads.
template <class Variance, class Mean, presence P, bool Shares>
struct moments_program {
  using inputs = joined<typename Variance::inputs, typename Mean::inputs>;
  static constexpr bool may_refuse = Variance::may_refuse || Mean::may_refuse;

  Variance variance;
  Mean mean;

  [[nodiscard]] bool may_overflow(std::int64_t count) const {
    return detail::may_overflow(mean, count);
  }

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    if constexpr (Shares) {
      variance(rows, [&](const auto&... sums) GUARDIV_LOOP {
        if (!shares(rows, sums...)) mean.template operator()<1>(rows);
      });
    } else {
      mean.template operator()<1>(rows.template further<1>());
      variance(rows);
    }
  }

 private:
  /// Stores the means, if these sums serve.
  template <class Rows, class First, class Second>
  GUARDIV_MATH bool shares(const Rows& rows, const First& first, const Second& second) const {
    if constexpr (integer<nth<0, inputs>>) {
      if (rows.longest() >= Mean::most_for_doubles) return false;
      mean.template finish<1>(rows, first, second);
    } else if (rows.longest() <= elements_for_centre) {
      mean.template finish<1>(rows, first.totals[0], count_in<P>(rows, first.totals), first.scale);
    } else if constexpr (drops_some(P)) {
      return false;
    } else {
      if (rows.any([](const auto& x) GUARDIV_LOOP { return unbounded_lanes(x); }, second[2]))
        return false;
      mean.template finish<1>(rows, second[2], rows.count(), 1.0);
    }
    return true;
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
