#pragma once

#include <guardiv/math/program.hpp>
#include <guardiv/math/sum.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// A sum of integers in 64 bits, or as the low and high half of 128.
template <int Fields>
struct integer_total {
  using field = std::uint64_t;
  static constexpr int fields = Fields;

  GUARDIV_MATH static state<field, fields> identity() { return {}; }

  /// From a sum, or from the sums of the low and the high 32 bits.
  template <class V, int Halves>
  GUARDIV_MATH static auto of(const state<V, Halves>& sums) {
    using W = rebind_t<field, V>;
    using S = state<W, fields>;
    const W low = reinterpret<field>(widened<std::int64_t>(sums[0]));
    if constexpr (fields == 1) {
      return S{{low}};
    } else if constexpr (Halves == 1) {
      return S{{low, W(0) - (low >> 63)}};
    } else {
      const W upper = reinterpret<field>(sums[1]);
      return merge(S{{upper << 32, (upper >> 32) - ((upper >> 63) << 32)}}, S{{low, W(0)}});
    }
  }

  template <class S>
  GUARDIV_MATH static S merge(const S& s, const S& other) {
    S sum = plus{}(s, other);
    using W = typename S::lanes;
    if constexpr (fields == 2) sum[1] = sum[1] + select(s[0] > sum[0], W(1), W(0));
    return sum;
  }

  /// For a sum below 2^51.
  template <class S>
  GUARDIV_MATH static auto value(const S& s, int /*k*/) {
    using W = typename S::lanes;
    return opaque(reinterpret<double>(s[0] + W(bit_cast<field>(0x1.8p52)))) -
           rebind_t<double, W>(0x1.8p52);
  }

  GUARDIV_MATH static auto whole(const state<field, fields>& s) {
    if constexpr (fields == 1) return static_cast<std::int64_t>(s[0]);
    if constexpr (fields == 2) return static_cast<int128>(uint128{s[1]} << 64 | s[0]);
  }
};

/// Exact. A step adds in lanes of twice the width, and the halves of 64-bit values apart.
template <integer In, presence P = presence::all>
struct integer_sum : accumulator_defaults {
  using inputs = inputs_under<P, In>;
  using compute = int_like<uint_of_size<lesser<std::size_t>(2 * sizeof(In), 8)>>;
  using field = std::conditional_t<sizeof(In) <= 2, std::int32_t, std::int64_t>;
  using total = integer_total<sizeof(In) <= 2 ? 1 : 2>;
  static constexpr int fields = sizeof(In) == 8 ? 2 : 1;

  GUARDIV_MATH static state<field, fields> identity() { return {}; }

  template <class S, class Block>
  GUARDIV_MATH static S step(const S& s, const Block& b) {
    using V = typename Block::lanes;
    const auto value = [&](int i) GUARDIV_LOOP {
      const V x = b.value(i);
      return if_present<P>(b, i, x, x);
    };
    if constexpr (sizeof(In) < 8) {
      return {{s[0] + widened<field>(b.fold(V(0), value, plus{}))}};
    } else {
      // A signed value is first raised by 2^63, since few processors shift 64 bits with their sign.
      using U = uint_lanes<V>;
      constexpr std::uint64_t bias = std::is_signed_v<In> ? std::uint64_t{1} << 63 : 0;
      const auto halves = [&](int i) GUARDIV_LOOP {
        const U x = reinterpret<std::uint64_t>(value(i)) ^ U(bias);
        return S{{reinterpret<field>(x & U(0xFFFFFFFF)), reinterpret<field>(x >> 32)}};
      };
      return b.fold(S{{s[0], s[1] - V(static_cast<field>(bias >> 32) * b.count)}}, halves, plus{});
    }
  }

  template <class S>
  GUARDIV_MATH static S merge(const S& s, const S& other) {
    return plus{}(s, other);
  }
};

/// Σx² and Σx of short integers. Its fields are Σx, and the sums of the low and the high 16 bits of
/// the squares, which doubles hold exactly for up to 2^37 elements.
template <short_integer In, presence P = presence::all>
struct integer_squares : accumulator_defaults {
  using inputs = inputs_under<P, In>;
  using compute = std::int32_t;
  using field = std::int32_t;
  static constexpr int fields = 1 + sizeof(In);

  struct total : wide_total<float, fields> {
    template <class S>
    GUARDIV_MATH static auto value(const S& s, int k) {
      if (k == 1) return s[0];
      return fields == 2 ? s[1] : opaque(s[fields - 1] * typename S::lanes(0x1p16)) + s[1];
    }
  };

  GUARDIV_MATH static state<field, fields> identity() { return {}; }

  template <class S, class Block>
  GUARDIV_MATH static S step(S s, const Block& b) {
    b.for_each([&](int i) GUARDIV_LOOP {
      const auto given = b.value(i);
      const auto x = if_present<P>(b, i, given, given);
      const auto square = reinterpret<std::uint32_t>(x) * reinterpret<std::uint32_t>(x);
      s[0] = s[0] + x;
      s[1] = s[1] + reinterpret<field>(fields == 2 ? square : square & decltype(square)(0xFFFF));
      if constexpr (fields == 3) s[2] = s[2] + reinterpret<field>(square >> 16);
    });
    return s;
  }

  template <class S>
  GUARDIV_MATH static S merge(const S& s, const S& other) {
    return plus{}(s, other);
  }
};

/// How many elements of each output its mask lets through.
template <presence P, class Rows>
GUARDIV_MATH auto count_unmasked(const Rows& rows) {
  if constexpr (has_mask(P)) return rows.mask().fold(integer_sum<std::uint8_t>{})[0];
  if constexpr (!has_mask(P)) return rows.count();
}

/// The sum of so few integers always fits `Out`.
template <integer In, element Out>
inline constexpr double most_to_fit = sizeof(In) < 8 && std::same_as<Out, sum_t<In>> ? 0x1p31 : 0;

}  // namespace guardiv::detail::inline GUARDIV_ABI
