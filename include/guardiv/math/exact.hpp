#pragma once

#include <guardiv/math/certified_sum.hpp>
#include <guardiv/math/guarded_finish.hpp>
#include <guardiv/scalar/exact_sum.hpp>

// Correctly rounded sums and means. A vector pass nearly always pins the exact sum down closely
// enough to round it; only where it does not are the elements added again, into an `exact_sum`.

namespace guardiv::detail::inline GUARDIV_ABI {

/// An exact sum, or if `Finish` is not void, an exact mean.
template <std::floating_point In, presence P, element Out, class Finish = void>
struct exact_program {
  static_assert(!GUARDIV_FAST_MATH || sizeof(In) == 0,
                "guardiv: exact sums cannot be built with -ffast-math.");
  using inputs = types<In>;
  static constexpr bool divides = !std::is_void_v<Finish>;
  static constexpr bool may_refuse = drops_some(P) && requires { requires Finish::checks; };

  std::conditional_t<divides, Finish, program> divide;

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    auto totals = rows.fold(sum{});
    const auto all = rows.count();
    const auto count = [](const state_of<sum>& s, double n) {
      return drops_some(P) ? s[sum::fields - 1] : n;
    };
    if constexpr (may_refuse)
      rows.template refuse<singly>(
          [&](const auto& s, double n) { return divide.refuses(count(s, n)); }, totals, all);
    const auto result = [&](const state_of<sum>& s, double length, const auto& elements) {
      const double n = count(s, length);
      if constexpr (divides) {
        const auto mean = [&] { return over<double>(s, elements, static_cast<std::int64_t>(n)); };
        if (!divide.keeps(n)) return divide.guarded_sum(over<double>(s, elements, 1), n, mean);
      }
      // An integer `Out` gets the correctly rounded double.
      return convert<Out>(over<std::conditional_t<floating<Out>, Out, double>>(
          s, elements, divides ? static_cast<std::int64_t>(n) : 1));
    };
    rows.template store<Out, singly>(result, totals, all, rows.template elements<P>());
  }

 private:
  using sum = certified_sum<In, P>;

  /// The sum over `divisor`, rounded once.
  template <floating R, class Elements>
  GUARDIV_HOST_DEVICE static R over(const state_of<sum>& s, const Elements& elements,
                                    std::int64_t divisor) {
    const auto add_again = [&] {
      return exact_access::over<R>(elements.template add_exactly<In, P>(), divisor);
    };
    const double total = s[sum::high] + s[sum::low];
    const double rest = lost_in_sum(s[sum::high], s[sum::low], total);
    const double error = sum::error(s[sum::rounded], s[sum::smallest]);
    if (!is_finite(rest) || !is_finite(error)) return add_again();
    if (error == 0 && total == 0) return convert<R>(0);
    // The exact quotient is q + tail, give or take `slack`.
    const auto n = static_cast<double>(divisor);
    const double q = total / n;
    if (absolute(q) > 0x1p-900 && divisor >> 53 == 0) {
      const double left = divisor == 1 ? rest : residual(total, q, n) + rest;
      if (error == 0 && (left == 0 || (sizeof(R) == 8 && (divisor & (divisor - 1)) == 0)))
        return convert<R>(q);
      const double tail = left / n;
      // A narrower result is rounded twice, so its slack covers the first rounding too.
      const double slack = 2 * error / n + opaque(absolute(tail) * 0x1p-50) +
                           opaque(absolute(q) * (sizeof(R) == 8 ? 0x1p-120 : 0x1p-51));
      const R below = convert<R>(q + (tail - slack));
      const R above = convert<R>(q + (tail + slack));
      if (bit_cast<uint_like<R>>(below) == bit_cast<uint_like<R>>(above)) return below;
    }
    if (error != 0) return add_again();
    exact_sum<double> known;
    known.add(total);
    known.add(rest);
    return exact_access::over<R>(known, divisor);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
