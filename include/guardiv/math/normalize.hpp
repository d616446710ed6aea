#pragma once

#include <guardiv/math/divide.hpp>
#include <guardiv/math/norm.hpp>
#include <guardiv/math/spread.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// (x - mean) / d under a rule. The mean comes in two parts, so its rounding does not show even
/// where it is far larger than d.
template <element In, std::floating_point C, class Rule>
struct standardize_map : row_map<centred_input<In, C>, C, C, 3> {
  Rule rule;

  template <class V>
  GUARDIV_MATH V operator()(const V& x, const V& centre, const V& offset, const V& d) const {
    return rule.apply(deviation<centring_t<In>>(x, centre) - offset, d, true_quotient{});
  }
};

/// The guarded division of rows by a number that `C` may not hold well. Its values are given times
/// a scale.
template <std::floating_point C, guard_policy G, class Rule>
struct row_division {
  static constexpr bool checks = std::derived_from<G, checked>;

  Rule rule;
  /// That of `checked`.
  C epsilon;

  /// Whether `C` holds a divisor well, and an element that is 2^32 times that; or its digits do not
  /// matter.
  template <class V>
  GUARDIV_MATH static auto is_plain(const V& divisor, const V& scale) {
    const V size = absolute(divisor * undoing(scale));
    const auto held = both(size > V(limits<C>::min()), V(limits<C>::max() / 0x1p33) > size);
    return either(held, either(divisor == V(0), unbounded_lanes(divisor)));
  }

  /// The divisor as the guard sees it, which is 0 only if the divisor is.
  GUARDIV_MATH static C narrow(double divisor, double scale) {
    const auto d = convert<C>(divisor * undoing(scale));
    return magnitude_bits(d) == 0 && divisor != 0 ? flip_sign(limits<C>::denorm_min(), d) : d;
  }

  /// The mean in two parts of `C`. Beside a NaN divisor it is 0, so that only a NaN element is kept
  /// as one.
  template <class V>
  GUARDIV_MATH static V part_of_mean(const V& part, const V& divisor, const V& scale) {
    return only_where(!nan_lanes(divisor), part * undoing(scale));
  }

  // It is also the map of a group in which some row is not plain. The others get the bits that they
  // would have had.
  static constexpr bool one_by_one = true;
  using compute = double;
  using inputs = joined<types<C>, repeated_type<per_row<double>, 4>>;
  using outputs = types<C>;

  GUARDIV_MATH double operator()(double x, double centre, double offset, double divisor,
                                 double scale) const {
    const C d = narrow(divisor, scale);
    if (!is_plain(divisor, scale) && rule.keeps(d))
      return (opaque(x * scale) - centre - offset) / divisor;
    // A difference of floats is the same whether or not it is first rounded to a double.
    const auto rounded = [](double y) { return convert<double>(opaque(convert<C>(y))); };
    const auto part = [&](double of) { return rounded(part_of_mean(of, divisor, scale)); };
    const auto centred = convert<C>(rounded(x - part(centre)) - part(offset));
    return convert<double>(rule.apply(centred, d, true_quotient{}));
  }

  /// Refuses what `checked` must. If some row is not plain, it then maps them all, and says so.
  template <element In, presence P, class Rows, class Divisor, class Scale, class Centre,
            class Offset>
  GUARDIV_MATH bool map_with_care(const Rows& rows, const Divisor& divisor, const Scale& scale,
                                  const Centre& centre, const Offset& offset) const {
    const auto refused = [&](double d, double s) { return !exceeds(narrow(d, s), epsilon); };
    if constexpr (checks) rows.template refuse<singly>(refused, divisor, scale);
    if constexpr (floating<In>) {
      if (!rows.any([](const auto& d, const auto& s) GUARDIV_LOOP { return !is_plain(d, s); },
                    divisor, scale))
        return false;
      const auto wide = [&](const auto& value) GUARDIV_LOOP {
        return rows.template each<double, singly>(unchanged{}, value);
      };
      rows.map(under_mask<P>(*this), wide(centre), wide(offset), wide(divisor), wide(scale));
    }
    return floating<In>;
  }
};

/// Totals are added in `Sum`, and the division is done in `C`.
template <element In, std::floating_point Sum, std::floating_point C, total_kind Kind, presence P,
          class Division>
struct normalize_program {
  using inputs = types<In>;
  using output = C;
  using fold_before_map = norm_fold<In, Sum, Kind, P>;
  static constexpr bool may_refuse = Division::checks;

  Division by;

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    auto divisor = rows.template ones<C>();
    const auto keep = [&](const auto& root, const auto& squares)
                          GUARDIV_LOOP { divisor = rows.template each<C, C>(root, squares); };
    if (may_refuse || !finish_short_norms<In, Sum, Kind, P, C>(rows, keep)) {
      auto norms = norms_of<In, Sum, Kind, P>(rows);
      if (by.template map_with_care<In, P>(rows, norms.totals, norms.scale, 0.0, 0.0)) return;
      divisor = rows.template each<C>(unscaled{}, norms.totals, norms.scale);
    }
    using rule = decltype(by.rule);
    using map = std::conditional_t<std::same_as<In, C>, division_map<C, C, rule>,
                                   division_into<C, C, division<rule, true_quotient>, In>>;
    rows.map(under_mask<P>(map{{by.rule, {}}}), divisor);
  }
};

template <element In, std::floating_point Sum, std::floating_point C, presence P, class Division>
struct standardize_program {
  using inputs = types<In>;
  using output = C;
  static constexpr bool may_refuse = Division::checks;

  Division by;
  double lost;

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    Rows scaled_rows = rows;
    auto s = spread_of<In, Sum, P>(scaled_rows);
    // Too few elements have no deviation, which the guard then catches.
    const auto root = [&]<class V>(const V& squares, const V& d, const V& count) GUARDIV_LOOP {
      const V n = freedom(count, lost);
      const V variance =
          quotient(squares_about_mean<C>(squares, d, count), select(n > V(0), n, V(1)));
      return only_where(n > V(0), square_root(variance));
    };
    const auto deviation = rows.each(root, s.squares, s.deviations, s.count);
    // The centre may be wider than `C`. What rounding takes from it then joins the offset.
    const auto centre = rows.template each<C>(unchanged{}, s.centre);
    const auto rest = []<class V>(const V& wide, const V& narrow, const V& d,
                                  const V& n) GUARDIV_LOOP {
      return sizeof(Sum) > sizeof(C) ? wide - narrow + mean_offset<C>(d, n) : mean_offset<C>(d, n);
    };
    const auto offset = rows.each(rest, s.centre, centre, s.deviations, s.count);
    if (by.template map_with_care<In, P>(rows, deviation, s.scale, centre, offset)) return;
    const auto mean_part = [&](const auto& value) GUARDIV_LOOP {
      const auto part = [](const auto&... all)
                            GUARDIV_LOOP { return Division::part_of_mean(all...); };
      return rows.template each<C>(part, value, deviation, s.scale);
    };
    const auto divisor = rows.template each<C>(unscaled{}, deviation, s.scale);
    rows.map(under_mask<P>(standardize_map<In, C, decltype(by.rule)>{{}, by.rule}),
             floating<In> ? mean_part(centre) : centre, mean_part(offset), divisor);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
