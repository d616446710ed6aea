#pragma once

#include <guardiv/cpu/repeated_divisor.hpp>
#include <guardiv/math/divide.hpp>

// The divisions that have quicker loops than that of any map.

namespace guardiv::detail::inline GUARDIV_ABI {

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

template <element T, element C, class Rule, class Quotient>
requires shares_divider<T, C, Rule, Quotient>
struct row_start<division_map<T, C, Rule, Quotient>> {
  static constexpr bool exists = true;

  template <class Arch>
  GUARDIV_LOOP_INLINE static std::int64_t run(const auto& map, std::byte* out, std::int64_t n,
                                              const std::byte* a, const std::byte* d) {
    return divide_by_one<Arch>(out, n, a, map.rule, read<float>(d), conversion<T, T>{});
  }
};

/// Floats in the cache whose rows have the same divisors, or whose divisors run backward.
template <element T, element C, class Rule, class Quotient>
requires shares_divider<T, C, Rule, Quotient>
struct map_kernel<division_map<T, C, Rule, Quotient>, false> {
  template <class Arch>
  GUARDIV_WHOLE static void run(const tile& t) {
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
  GUARDIV_WHOLE GUARDIV_NOINLINE static void run_reversed(const tile& given) {
    const tile t = given;
    const auto map = parameters_of<division_map<T, C, Rule, Quotient>>(t);
    for (std::int64_t r = 0; r < t.rows; ++r) {
      map_row<single<C, Arch>, T>(map, t, t.output().at(r), row_of<T>{t.inputs[numerators].at(r)},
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
  GUARDIV_WHOLE static void run(const tile& given) {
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
          map_row<C, C>(map, t, out, a, d);
        } else {
          const V factor(static_cast<lane>(map.rule.keeps(d) ? d : 0));
          const V term(static_cast<lane>(map.rule.keeps(d) ? 0 : map.rule.fallback));
          const auto linear = [&](const V& x) GUARDIV_LOOP {
            using U = uint_like<lane>;
            return reinterpret<lane>(
                uint_lanes<V>(reinterpret<U>(x) * reinterpret<U>(factor) + reinterpret<U>(term)));
          };
          map_row<V, C>(linear, t, out, a);
        }
        continue;
      }
      const reciprocal_multiplier<uint_like<lane>, std::is_signed_v<lane>> floor(unsigned_abs(d));
      const auto divide = [&](const V& x) GUARDIV_LOOP {
        return map.divide.finish(floor(integer_magnitude(x)), x, V(d));
      };
      map_row<V, C>(divide, t, out, a);
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
