#pragma once

#include <guardiv/math/mean.hpp>
#include <guardiv/policy/reduction.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// The total that a `gd::by` names, with blocks added in `C`.
template <element In, std::floating_point C, total_kind Kind, presence P, class Rows>
GUARDIV_MATH auto norms_of(Rows rows) {
  const auto with = [](const auto& norms, const auto& scale) GUARDIV_LOOP {
    return scaled<std::remove_cvref_t<decltype(norms)>, std::remove_cvref_t<decltype(scale)>>{
        norms, scale};
  };
  if constexpr (Kind == total_kind::max) {
    return with(greatest_magnitudes<In, C, P>(rows), 1.0);
  } else if constexpr (Kind == total_kind::sum && long_integer<In>) {
    // This sum may cancel, so it is rounded only once it is whole.
    const auto rounded = [](const auto& s) {
      return exact_integer(integer_total<2>::whole(s)).template over<double>(1);
    };
    return with(rows.template each<double, singly>(rounded, rows.fold(integer_sum<In, P>{})), 1.0);
  } else if constexpr (Kind == total_kind::sum) {
    auto s = fold_in_range<In>(rows, plain_sum<In, C, P>{});
    const auto total = [](const auto& sum, const auto& n)
                           GUARDIV_LOOP { return zero_if_empty<P>(sum, n); };
    return with(rows.each(total, s.totals[0], count_in<P>(rows, s.totals)), s.scale);
  } else if constexpr (Kind == total_kind::l1) {
    auto s = fold_in_range<In>(rows, floating_sum<In, C, power_terms<1, P>>{});
    return with(s.totals[0], s.scale);
  } else {
    auto s = sum_squares<In, C, P>(rows);
    return with(rows.each([](const auto& x) GUARDIV_LOOP { return square_root(x); }, s.totals[0]),
                s.scale);
  }
}

/// The one fold that `norms_of` takes as a rule, or else `void`.
template <element In, std::floating_point C, total_kind Kind, presence P>
using norm_fold = std::conditional_t<
    !floating<In> || Kind == total_kind::sum, void,
    std::conditional_t<Kind == total_kind::max, greatest_magnitude<In, C, P>,
                       floating_sum<In, C, power_terms<Kind == total_kind::l1 ? 1 : 2, P>>>>;

/// The l2 norm of one block is found in lanes of `C`, since a root of a float is the same whether
/// or not it is first rounded to a double. This calls `finish(root, squares)` and says so, unless
/// the rows are longer or need a second try.
template <element In, std::floating_point C, total_kind Kind, presence P, element Out, class Rows,
          class Finish>
GUARDIV_MATH bool finish_short_norms([[maybe_unused]] const Rows& rows,
                                     [[maybe_unused]] const Finish& finish) {
  if constexpr (Rows::several && Kind == total_kind::l2 && floating<In> && std::same_as<Out, C>) {
    using sum = norm_fold<In, C, Kind, P>;
    if (!is_one_block<sum>(rows)) return false;
    const auto squares = rows.fold(one_block<sum>{}).field(0);
    const auto is_extreme = [](const auto& x)
                                GUARDIV_LOOP { return either(is_tiny<C>(x), unbounded_lanes(x)); };
    // Only its elements tell a row of zeros from one whose squares underflow.
    const auto needs_scale = [&]<class V>(const V& x, const V& greatest)
                                 GUARDIV_LOOP { return both(is_extreme(x), greatest > V(0)); };
    if constexpr (can_overflow<In, C>) {
      if (rows.template any<C>(is_extreme, squares) &&
          rows.template any<C>(needs_scale, squares, greatest_magnitudes<In, C, P>(rows)))
        return false;
    }
    finish([](const auto& x) GUARDIV_LOOP { return square_root(x); }, squares);
    return true;
  } else {
    return false;
  }
}

template <element In, std::floating_point C, total_kind Kind, presence P, element Out>
struct norm_program : program {
  using inputs = types<In>;
  using first_pass = norm_fold<In, C, Kind, P>;

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    const auto store = [&](const auto& root, const auto& squares)
                           GUARDIV_LOOP { rows.template store<Out, C>(root, squares); };
    if (finish_short_norms<In, C, Kind, P, Out>(rows, store)) return;
    auto norms = norms_of<In, C, Kind, P>(rows);
    rows.template store<Out>(unscaled{}, norms.totals, norms.scale);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
