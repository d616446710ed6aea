#pragma once

#include <guardiv/kernel/map.hpp>
#include <guardiv/kernel/repeated_divisor.hpp>
#include <guardiv/kernel/terms.hpp>
#include <guardiv/scalar/rule.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// (x - mean) / d under a rule. The mean comes in two parts, so its rounding does not show even
/// where it is far larger than d.
template <std::floating_point C, class Rule, class Bits = void>
struct standardize_map {
  static constexpr bool starts_rows = shares_divider<C, C, Rule, true_quotient>;
  using compute = C;
  using inputs = types<centred_input<C, Bits>, per_row<C>, per_row<C>, per_row<C>>;
  using outputs = types<C>;

  Rule rule;

  template <class V>
  GUARDIV_LOOP_INLINE V operator()(const V& x, const V& centre, const V& offset, const V& d) const {
    return rule.apply(deviation<Bits>(x, centre) - offset, d, true_quotient{});
  }

  template <class Arch>
  GUARDIV_LOOP_INLINE std::int64_t start_row(std::byte* out, std::int64_t n, const std::byte* x,
                                             const std::byte* centre, const std::byte* offset,
                                             const std::byte* d) const {
    using V = single<C, Arch>;
    const auto centred = [a = V(read<C>(centre)), b = V(read<C>(offset))](const V& value)
                             GUARDIV_LOOP { return value - a - b; };
    return divide_by_one<Arch>(out, n, x, rule, read<C>(d), centred);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
