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

template <element In, std::floating_point C, total_kind Kind, presence P, element Out>
struct norm_program : program {
  using inputs = types<In>;
  using first_pass = std::conditional_t<
      !floating<In> || Kind == total_kind::sum, void,
      std::conditional_t<Kind == total_kind::max, greatest_magnitude<In, C, P>,
                         floating_sum<In, C, power_terms<Kind == total_kind::l1 ? 1 : 2, P>>>>;

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    auto norms = norms_of<In, C, Kind, P>(rows);
    rows.template store<Out>(unscaled{}, norms.totals, norms.scale);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
