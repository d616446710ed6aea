#pragma once

#include <guardiv/kernel/map.hpp>
#include <guardiv/kernel/repeated_divisor.hpp>
#include <guardiv/scalar/rule.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// Divides integer lanes as floats. The floating quotient is off by less than 1 / 2d, so it is
/// whole, or whole and a half, only where the exact one is.
template <floating F, class Quotient>
struct through_floats {
  Quotient rounding;

  template <class V>
  GUARDIV_LOOP_INLINE V operator()(const V& a, const V& d) const {
    return to_integers<lane_t<V>>(rounding.round(quotient(widened<F>(a), widened<F>(d))));
  }
};

/// floor(n / d) for one d and many n, as a multiplication and shifts (Granlund and Montgomery,
/// 1994). If `Short`, n and d are at most half the range of `U`, as the magnitudes of signed values
/// are.
template <std::unsigned_integral U, bool Short>
class reciprocal_multiplier {
 public:
  GUARDIV_LOOP_INLINE explicit reciprocal_multiplier(U d) : log_(bit_width(d - 1U)) {
    using wide = std::conditional_t<sizeof(U) == 8, uint128, std::uint64_t>;
    constexpr int bits = 8 * sizeof(U);
    if constexpr (Short) {
      factor_ = static_cast<U>(((wide{1} << (bits - 1 + log_)) - 1) / d + 1);
    } else {
      factor_ = static_cast<U>((((wide{1} << log_) - d) << bits) / d + 1);
    }
  }

  /// For d of 2 or more.
  template <class V>
  GUARDIV_LOOP_INLINE V operator()(const V& n) const {
    const V high = multiply_high(n, V(factor_));
    if constexpr (Short) return V(high >> (log_ - 1));
    return V(V(high + V(V(n - high) >> 1)) >> (log_ - 1));
  }

 private:
  int log_;
  U factor_;
};

/// out = a / d on elements of type `T`, computed in `C`.
template <element T, element C, class Rule, class Quotient = true_quotient>
struct division_map : division<Rule, Quotient> {
  /// No instruction set divides 64-bit lanes, and a user's guard expects integers of its own type.
  static constexpr bool one_by_one = integer<C> && (sizeof(C) == 8 || is_user_rule<Rule>);
  static constexpr bool starts_rows = shares_divider<T, C, Rule, Quotient>;

  using compute = std::conditional_t<integer<C> && sizeof(C) < 4 && !one_by_one, std::int32_t, C>;
  using inputs = types<T, per_row<T, C>>;
  using outputs = types<T>;

  template <class V>
  GUARDIV_LOOP_INLINE V operator()(const V& a, const V& d) const {
    if constexpr (floating<C> || one_by_one) {
      return this->rule.apply(a, d, this->divide);
    } else {
      return this->rule.apply(a, d, through_floats<compute_t<C>, Quotient>{this->divide});
    }
  }

  template <class Arch>
  GUARDIV_LOOP_INLINE std::int64_t start_row(std::byte* out, std::int64_t n, const std::byte* a,
                                             const std::byte* d) const {
    return divide_by_one<Arch>(out, n, a, this->rule, read<float>(d), conversion<T, T>{});
  }
};

/// Floats in the cache whose rows have the same divisors, or whose divisors run backward.
template <element T, element C, class Rule, class Quotient>
requires shares_divider<T, C, Rule, Quotient>
struct map_kernel<division_map<T, C, Rule, Quotient>, false> {
  template <class Arch>
  static void run(const tile& t) {
    using M = division_map<T, C, Rule, Quotient>;
    const kernel plain = &map_loop<M, false, Arch>::run;
    if (t.inputs[denominators].column < 0) return run_reversed<Arch>(t);
    const bool repeats = t.rows >= rows_for_reciprocals && t.inputs[denominators].row == 0;
    if (!repeats || t.memory != traffic::cached) return plain(t);
    divide_by_row<Arch>(t, parameters_of<M>(t).rule, plain);
  }

  /// It takes denominators that run backward, and turns them in the register, while the divider
  /// works.
  static constexpr bool reverses_last = true;

 private:
  template <class Arch>
  static void run_reversed(const tile& t) {
    const auto map = parameters_of<division_map<T, C, Rule, Quotient>>(t);
    for (std::int64_t r = 0; r < t.rows; ++r) {
      map_row<single<C, Arch>, T>(map, 0, t.columns, t.memory, t.output().at(r),
                                  row_of<T>{t.inputs[numerators].at(r)},
                                  backward_row<T>{t.inputs[denominators].at(r)});
    }
  }
};

/// A quotient of bfloat16 values that is NaN is quiet and has no low bits to carry from, so it
/// rounds as any number does, in fewer steps than a conversion takes.
template <class Rule>
requires std::same_as<Rule, unguarded_rule> || std::same_as<Rule, replace_rule<float>>
struct map_kernel<division_map<bfloat16, float, Rule>, false> {
  struct to_bits : division_map<bfloat16, float, Rule> {
    using outputs = types<std::uint16_t>;

    template <class V>
    GUARDIV_LOOP_INLINE auto operator()(const V& a, const V& d) const {
      using U = uint_lanes<V>;
      const U bits = reinterpret<std::uint32_t>(this->rule.apply(a, d, this->divide));
      return (bits + U(0x7FFF) + ((bits >> 16) & U(1))) >> 16;
    }
  };

  template <class Arch>
  static constexpr kernel run = &map_loop<to_bits, false, Arch>::run;
};

/// Integers with one denominator for each row are multiplied by its reciprocal.
template <integer C, class Rule, class Quotient>
struct map_kernel<division_map<C, C, Rule, Quotient>, true> {
  template <class Arch>
  static void run(const tile& given) {
    // Bytes widen to 16 bits, the narrowest lanes with a multiplication.
    using lane = std::conditional_t<sizeof(C) == 1, std::int16_t, C>;
    using V = std::conditional_t<sizeof(C) == 8 && !GUARDIV_SIMD_AVX2, lane, single<lane, Arch>>;
    const tile t = given;
    const auto map = parameters_of<division_map<C, C, Rule, Quotient>>(t);
    for (std::int64_t r = 0; r < t.rows; ++r) {
      const C d = read<C>(t.inputs[denominators].at(r));
      std::byte* const out = t.output().at(r);
      const row_of<C> a{t.inputs[numerators].at(r)};
      // Neither a refused denominator nor 1 has such a reciprocal.
      if (!map.rule.keeps(d) || unsigned_abs(d) == 1) {
        if constexpr (is_user_rule<Rule>) {
          map_row<C, C>(map, 0, t.columns, t.memory, out, a, d);
        } else {
          const V factor(static_cast<lane>(map.rule.keeps(d) ? d : 0));
          const V term(static_cast<lane>(map.rule.keeps(d) ? 0 : map.rule.fallback));
          const auto linear = [&](const V& x) GUARDIV_LOOP {
            using U = uint_like<lane>;
            return reinterpret<lane>(
                uint_lanes<V>(reinterpret<U>(x) * reinterpret<U>(factor) + reinterpret<U>(term)));
          };
          map_row<V, C>(linear, 0, t.columns, t.memory, out, a);
        }
        continue;
      }
      const reciprocal_multiplier<uint_like<lane>, std::is_signed_v<lane>> floor(unsigned_abs(d));
      const auto divide = [&](const V& x) GUARDIV_LOOP {
        return map.divide.finish(floor(integer_magnitude(x)), x, V(d));
      };
      map_row<V, C>(divide, 0, t.columns, t.memory, out, a);
    }
  }
};

/// A floating division into an integer whose fallback the compute type cannot hold.
template <integer Out, floating C, class Quotient>
struct wide_fallback_map {
  static constexpr bool one_by_one = true;
  using compute = C;
  using inputs = types<C, C>;
  using outputs = types<Out>;

  division<replace_rule<C>, Quotient> divide;
  Out fallback;

  GUARDIV_LOOP_INLINE Out operator()(C a, C d) const {
    return divide.rule.keeps(d) ? convert<Out>(divide(a, d)) : fallback;
  }
};

/// a / d as the nearest value of a narrow signed integer within ± its greatest, for quotients that
/// are not NaN.
template <element Out, floating C>
struct rounded_division {
  using compute = C;
  using inputs = types<C, per_row<C>>;
  using outputs = types<Out>;

  template <class V>
  GUARDIV_LOOP_INLINE auto operator()(const V& a, const V& d) const {
    // Adding this leaves the integer in the last bits, and those order as integers do.
    constexpr C shift = C(1.5) * power_of_two<C>(format_t<C>::fraction_bits);
    using I = int_like<C>;
    const auto bits =
        reinterpret<I>(opaque(at_least(quotient(a, d), V(-C(limits<Out>::max())))) + V(shift));
    return minimum(bits, int_lanes<V>(bit_cast<I>(shift + limits<Out>::max())));
  }
};

/// A division of floating lanes that is stored as `Out`.
template <element Out, floating C, class Division>
struct division_into {
  using compute = C;
  using inputs = types<C, per_row<C>>;
  using outputs = types<stored_as<Out, C>>;

  Division divide;

  template <class V>
  GUARDIV_LOOP_INLINE V operator()(const V& a, const V& d) const {
    return divide(a, d);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
