#pragma once

#include <guardiv/math/guarded_finish.hpp>
#include <guardiv/math/integer_sum.hpp>
#include <guardiv/math/scaling.hpp>
#include <guardiv/scalar/exact_integer.hpp>

// Sums and means as programs.

namespace guardiv::detail::inline GUARDIV_ABI {

/// How many elements the totals of a `plain_sum` are of.
template <presence P, class Rows, class Totals>
GUARDIV_MATH auto count_in(const Rows& rows, const Totals& totals) {
  if constexpr (drops_some(P)) return totals[1];
  if constexpr (!drops_some(P)) return rows.count();
}

/// Absent elements add -0, so as to change no sum, but that of nothing is +0.
template <presence P, class V>
GUARDIV_MATH V zero_if_empty(const V& sum, const V& count) {
  return drops_some(P) ? only_where(count > V(0), sum) : sum;
}

template <accumulator A, class Rows>
GUARDIV_MATH bool is_one_block(const Rows& rows) {
  return rows.longest() > 0 && rows.longest() <= one_block<A>::most;
}

/// The sum of one block is a `C`, and so is finished in lanes of `C` and not of doubles. This calls
/// `finish(sums, counts)` and says so, unless the rows are longer or need a second try.
template <element In, std::floating_point C, presence P, class Rows, class Finish>
GUARDIV_MATH bool finish_one_block(const Rows& rows, const Finish& finish) {
  using sum = plain_sum<In, C, P>;
  if (!is_one_block<sum>(rows)) return false;
  auto s = rows.fold(one_block<sum>{});
  if (can_overflow<In, C> &&
      rows.template any<C>([](const auto& x) GUARDIV_LOOP { return unbounded_lanes(x); },
                           s.field(0)))
    return false;
  if constexpr (drops_some(P)) finish(s.field(0), s.field(1));
  if constexpr (!drops_some(P)) finish(s.field(0), static_cast<C>(rows.count()));
  return true;
}

template <element In, std::floating_point C, presence P, element Out>
struct sum_program : program {
  using inputs = types<In>;
  using first_pass = plain_sum<In, C, P>;

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    if constexpr (Rows::several && std::same_as<Out, C>) {
      const auto store = [&](const auto& sums, const auto& counts) GUARDIV_LOOP {
        rows.template store<C, C>([](const auto& total, const auto& n)
                                      GUARDIV_LOOP { return zero_if_empty<P>(total, n); },
                                  sums, counts);
      };
      if (finish_one_block<In, C, P>(rows, store)) return;
    }
    auto s = fold_in_range<In>(rows, first_pass{});
    const auto result = []<class V>(const V& total, const V& n, const V& scale)
                            GUARDIV_LOOP { return zero_if_empty<P>(total, n) * undoing(scale); };
    rows.template store<Out>(result, s.totals[0], count_in<P>(rows, s.totals), s.scale);
  }
};

/// A sum with a guarded division by the count. Where some are absent, each output has a count of
/// its own, which `checked` may refuse.
template <element In, std::floating_point C, presence P, element Out, class Finish>
struct mean_program {
  using inputs = types<In>;
  using first_pass = plain_sum<In, C, P>;
  static constexpr bool may_refuse = drops_some(P) && Finish::checks;

  Finish divide;

  template <int K = 0, class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    if constexpr (Rows::several && std::same_as<Out, C> && !may_refuse &&
                  std::same_as<typename Finish::lanes, double>) {
      // A quotient of floats is the same whether or not it is first rounded to a double.
      const auto store = [&](const auto& sums, const auto& counts) GUARDIV_LOOP {
        const bool replaces = drops_some(P) && divide.guards_zero();
        const C least = replaces ? 1 : 0, of_nothing = replaces ? divide.guarded(0, 0) : 0;
        const auto mean = [=]<class V>(const V& total, const V& n) GUARDIV_LOOP {
          if constexpr (!drops_some(P)) return quotient(total, n);
          return select(V(least) > n, V(of_nothing),
                        quotient(total, opaque(at_least(n, V(least)))));
        };
        rows.template store<C, C, K>(mean, sums, counts);
      };
      if (divide.keeps(1.0) && finish_one_block<In, C, P>(rows, store)) return;
    }
    auto s = fold_in_range<In>(rows, first_pass{});
    finish<K>(rows, s.totals[0], count_in<P>(rows, s.totals), s.scale);
  }

  /// Stores the means as output `K`.
  template <int K, class Rows, class Sums, class Count, class Scale>
  GUARDIV_MATH void finish(const Rows& rows, const Sums& sums, const Count& count,
                           const Scale& scales) const {
    if constexpr (may_refuse)
      rows.refuse([&](const auto& n) GUARDIV_LOOP { return divide.refuses(n); }, count);
    const auto result = [&]<class V>(const V& total, const V& n, const auto& scale) GUARDIV_LOOP {
      return divide(zero_if_empty<P>(total, n), n, undoing<V>(scale));
    };
    rows.template store<Out, typename Finish::lanes, K>(result, sums, count, scales);
  }
};

template <integer In, presence P, element Out>
struct integer_sum_program : program {
  using inputs = types<In>;
  static constexpr bool any_order = true;

  static bool may_overflow(std::int64_t count) {
    return integer<Out> && static_cast<double>(count) > most_to_fit<In, Out>;
  }

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    using sum = integer_sum<In, P>;
    auto totals = rows.fold(sum{});
    if constexpr (most_to_fit<In, Out> != 0) {
      if (rows.longest() <= most_to_fit<In, Out>)
        return rows.template store<std::uint64_t, std::uint64_t>(unchanged{}, totals.field(0));
    }
    const auto result = [](const auto& s) {
      return exact_integer(sum::total::whole(s)).template as<Out>("sum");
    };
    rows.template store<Out, singly>(result, totals);
  }
};

/// Whether a mean of a few integers is right if it is taken in doubles and then stored.
template <element In, element Out, class Rounding>
inline constexpr bool divides_doubles =
    sizeof(In) <= 4 &&
    (floating<Out> || (std::same_as<In, Out> && std::same_as<Rounding, nearest_rounding>));

template <integer In, presence P, element Out, class Finish, class Rounding>
struct integer_mean_program {
  using inputs = types<In>;
  static constexpr bool any_order = true;
  static constexpr bool may_refuse = has_mask(P) && Finish::checks;
  /// The sum of so few narrow integers is exact as a double, and their quotient is on a tie of
  /// `Out` only where the exact one is.
  static constexpr double most_for_doubles = sizeof(In) <= 2 ? 0x1p27 : 0x1p19;

  Finish divide;
  Rounding rounding;

  static bool may_overflow(std::int64_t /*count*/) { return may_not_fit<Out, In>; }

  template <int K = 0, class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    using sum = integer_sum<In, P>;
    if constexpr (Rows::several && sizeof(In) <= 2 && !has_mask(P) &&
                  divides_doubles<In, Out, Rounding> &&
                  std::same_as<typename Finish::lanes, double>) {
      // The sum of a pixel is exact as a float, and its quotient far from a tie of anything
      // narrower.
      using C = std::conditional_t<sizeof(Out) == 8, double, float>;
      if (is_one_block<sum>(rows) && divide.keeps(rows.count())) {
        return rows.template store<Out, C, K>(
            [](const auto& total, const auto& n) GUARDIV_LOOP { return quotient(total, n); },
            rows.fold(one_block<sum>{}).field(0), static_cast<C>(rows.count()));
      }
    }
    auto totals = rows.fold(sum{});
    auto count = count_unmasked<P>(rows);
    if constexpr (divides_doubles<In, Out, Rounding>) {
      if (rows.longest() < most_for_doubles) return finish<K>(rows, totals[0], count);
    }
    if constexpr (may_refuse)
      rows.refuse([&](const auto& n) GUARDIV_LOOP { return divide.refuses(n); }, count);
    const auto result = [&](const auto& s, double n) {
      const exact_integer total(sum::total::whole(s));
      if (!divide.keeps(n)) return as_fitted(divide.guarded(total.template over<double>(1), n));
      return total.template mean<Out>("mean", static_cast<std::int64_t>(n), rounding);
    };
    rows.template store<Out, singly, K>(result, totals, count);
  }

  template <int K, class Rows, class Sums, class Count>
  GUARDIV_MATH void finish(const Rows& rows, const Sums& sums, const Count& count) const {
    if constexpr (may_refuse)
      rows.refuse([&](const auto& n) GUARDIV_LOOP { return divide.refuses(n); }, count);
    rows.template store<Out, typename Finish::lanes, K>(divide, sums, count);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
