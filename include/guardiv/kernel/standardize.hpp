#pragma once

#include <guardiv/kernel/map.hpp>
#include <guardiv/kernel/repeated_divisor.hpp>
#include <guardiv/scalar/deviation.hpp>
#include <guardiv/scalar/rule.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// (x - mean) / d under a rule. The mean comes in two parts, so its rounding does not show even
/// where it is far larger than d.
template <std::floating_point C, class Rule, class Bits = void>
struct standardizer {
  using lane = C;
  Rule rule;

  template <class V>
  GUARDIV_HOST_INLINE V operator()(const V& x, const V& centre, const V& offset, const V& d) const {
    return rule.apply(deviation<Bits>(x, centre) - offset, d, true_quotient{});
  }
};

template <std::floating_point C, class Rule, class Bits = void>
using standardize_kernel = map_kernel<standardizer<C, Rule, Bits>, C, C, C, C, C>;

/// The same, with one mean and divisor for each row.
template <std::floating_point C, class Rule, class Bits = void>
struct standardize_rows_kernel {
  template <class Arch>
  static void run(const tile& given) {
    using V = single<C, Arch>;
    const tile t = given;
    const auto f = parameters_of<standardizer<C, Rule, Bits>>(t);
    for (std::int64_t r = 0; r < t.rows; ++r) {
      const V centre(read<C>(t.planes[2].at(r)));
      const V offset(read<C>(t.planes[3].at(r)));
      const C divisor = read<C>(t.planes[4].at(r));
      std::int64_t done = 0;
      if constexpr (shares_divider<C, C, Rule, true_quotient>) {
        done = divide_by_one<Arch>(t, r, f.rule, divisor,
                                   [&](const V& x) GUARDIV_ALWAYS { return x - centre - offset; });
      }
      const V d(divisor);
      map_tile_row<V, C>(
          t, r, [&](const V& x) GUARDIV_ALWAYS { return f(x, centre, offset, d); }, done);
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
