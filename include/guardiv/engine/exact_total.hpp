#pragma once

#include <guardiv/engine/group.hpp>
#include <guardiv/kernel/certified_sum.hpp>
#include <guardiv/policy/reduction.hpp>
#include <guardiv/scalar/exact_sum.hpp>

// Correctly rounded sums and means. A vector pass nearly always pins the exact sum down closely
// enough to round it; only where it does not are the elements added again, into an `exact_sum`.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The exact sum of one output.
template <floating In, presence P>
class exact_total {
 public:
  using accumulator = certified_sum<compute_t<In>, P>;
  /// This leaves the 32 KB of scratch memory that adding doubles again needs.
  static constexpr std::int64_t bytes_per_output = 160;

  exact_total(const state_of<accumulator>& s, const elements& all) : s_(s), all_(all) {
    static_assert(!GUARDIV_FAST_MATH || sizeof(In) == 0,
                  "guardiv: exact sums cannot be built with -ffast-math.");
  }

  [[nodiscard]] std::int64_t count() const {
    if constexpr (drops_some(P)) return static_cast<std::int64_t>(s_[accumulator::present]);
    return all_.count();
  }

  /// The sum over `divisor`, rounded once.
  template <floating Out>
  [[nodiscard]] Out over(std::int64_t divisor) const {
    const double sum = s_[accumulator::high] + s_[accumulator::low];
    const double rest = lost_in_sum(s_[accumulator::high], s_[accumulator::low], sum);
    const double error = accumulator::error(s_[accumulator::rounded], s_[accumulator::smallest]);
    if (!is_finite(rest) || !is_finite(error)) return add_again<Out>(divisor);
    if (error == 0 && sum == 0) return convert<Out>(0);

    // The exact quotient is q + tail, give or take `slack`.
    const auto n = static_cast<double>(divisor);
    const double q = sum / n;
    if (absolute(q) > 0x1p-900 && divisor >> 53 == 0) {
      const double left = divisor == 1 ? rest : residual(sum, q, n) + rest;
      if (error == 0 && (left == 0 || (sizeof(Out) == 8 && (divisor & (divisor - 1)) == 0)))
        return convert<Out>(q);
      const double tail = left / n;
      // A narrower result is rounded twice, so its slack covers the first rounding too.
      const double slack = 2 * error / n + opaque(absolute(tail) * 0x1p-50) +
                           opaque(absolute(q) * (sizeof(Out) == 8 ? 0x1p-120 : 0x1p-51));
      const Out below = convert<Out>(q + (tail - slack));
      const Out above = convert<Out>(q + (tail + slack));
      if (bit_cast<uint_like<Out>>(below) == bit_cast<uint_like<Out>>(above)) return below;
    }
    if (error != 0) return add_again<Out>(divisor);
    exact_sum<double> known;
    known.add(sum);
    known.add(rest);
    return exact_access::over<Out>(known, divisor);
  }

 private:
  template <floating Out>
  [[nodiscard]] GUARDIV_NOINLINE Out add_again(std::int64_t divisor) const {
    exact_sum<In> sum;
    const group& g = all_.owner;
    if (drops_some(P) || sizeof(In) < 4 || g.sites->array->made != nullptr) {
      all_.for_each<In>([&](In x) {
        if (!drops_nan(P) || !is_nan(x)) sum.add(x);
      });
    } else {
      group one = g.part(all_.index, 1);
      auto* const bins = one.room.take<std::uint64_t>(exact_access::bins<In>);
      const site& at = *one.sites;
      for (std::int64_t i = 0; i < g.count(); i += g.run_from(i))
        exact_access::add(sum, bins, reinterpret_cast<const In*>(at.data + g.offset(at, i)),
                          g.run_from(i), at.element / std::int64_t{sizeof(In)});
    }
    return exact_access::over<Out>(sum, divisor);
  }

  state_of<accumulator> s_;
  const elements& all_;
};

/// What an exact result is rounded to before it is stored as `Out`.
template <element Out>
using exact_result_t = std::conditional_t<floating<Out>, Out, double>;

template <class... Ps>
inline constexpr bool asks_exact = (std::same_as<std::remove_cvref_t<Ps>, exact_policy> || ...);

}  // namespace guardiv::detail::inline GUARDIV_ABI
