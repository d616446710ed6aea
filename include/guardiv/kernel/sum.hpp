#pragma once

#include <guardiv/kernel/accumulator.hpp>
#include <guardiv/kernel/terms.hpp>
#include <guardiv/scalar/compensated.hpp>

// Sums. A plain loop adds each element to one total, whose error grows with the length. Here a
// block is added as a tree in the compute type, and only its sum meets the total, which is carried
// with twice the digits.

namespace guardiv::detail::inline GUARDIV_ABI {

/// `Sums` running sums of `C` values, with twice their digits: each is a double, or two.
template <std::floating_point C, int Sums = 1>
struct wide_total {
  using field = double;
  static constexpr int pitch = sizeof(C) == 8 ? 2 : 1;
  static constexpr int fields = Sums * pitch;

  GUARDIV_LOOP_INLINE static state<field, fields> identity() { return {}; }

  template <class V>
  GUARDIV_LOOP_INLINE static auto of(const state<V, Sums>& sums) {
    state<rebind_t<double, V>, fields> s;
    for_each_index<Sums>([&](int k) GUARDIV_LOOP {
      s[k * pitch] = widened<double>(sums[k]);
      if constexpr (pitch == 2) s[2 * k + 1] = V(-0.0);
    });
    return s;
  }

  template <class S>
  GUARDIV_LOOP_INLINE static S merge(S s, const S& other) {
    if constexpr (pitch == 1) return plus{}(s, other);
    for_each_index<Sums>([&](int k) GUARDIV_LOOP {
      using sum = compensated<typename S::lanes>;
      const int f = k * pitch;
      const sum both = sum{s[f], s[f + pitch - 1]} + sum{other[f], other[f + pitch - 1]};
      s[f] = both.sum;
      s[f + pitch - 1] = both.lost;
    });
    return s;
  }

  template <class S>
  GUARDIV_LOOP_INLINE static auto value(const S& s, int k = 0) {
    if constexpr (pitch == 2) return compensated<typename S::lanes>{s[2 * k], s[2 * k + 1]}.value();
    return s[k];
  }
};

template <floating In, std::floating_point C, class Terms>
struct floating_sum : accumulator_defaults {
  using inputs = typename Terms::template inputs<In>;
  using compute = C;
  using field = C;
  using total = wide_total<C, Terms::sums>;
  static constexpr int fields = Terms::sums;
  static constexpr bool ordered = true;
  static constexpr bool centred = Terms::centred;

  /// Unlike +0, -0 leaves every value as it is.
  GUARDIV_LOOP_INLINE static state<field, fields> identity() {
    state<field, fields> s;
    for_each_index<fields>([&](int f) GUARDIV_LOOP { s[f] = -C{0}; });
    return s;
  }

  template <class S, class Block>
  GUARDIV_LOOP_INLINE static S step(const S& s, const Block& b) {
    return b.fold(
        s, [&](int i) GUARDIV_LOOP { return Terms::of(b, i); }, plus{});
  }

  template <class S>
  GUARDIV_LOOP_INLINE static S merge(const S& s, const S& other) {
    return plus{}(s, other);
  }
};

/// A sum of integers in 64 bits, or as the low and high half of 128.
template <int Fields>
struct integer_total {
  using field = std::uint64_t;
  static constexpr int fields = Fields;

  GUARDIV_LOOP_INLINE static state<field, fields> identity() { return {}; }

  /// From a sum, or from the sums of the low and the high 32 bits.
  template <class V, int Halves>
  GUARDIV_LOOP_INLINE static auto of(const state<V, Halves>& sums) {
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
  GUARDIV_LOOP_INLINE static S merge(const S& s, const S& other) {
    S sum = plus{}(s, other);
    using W = typename S::lanes;
    if constexpr (fields == 2) sum[1] = sum[1] + select(s[0] > sum[0], W(1), W(0));
    return sum;
  }

  GUARDIV_LOOP_INLINE static auto value(const state<field, fields>& s) {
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

  GUARDIV_LOOP_INLINE static state<field, fields> identity() { return {}; }

  template <class S, class Block>
  GUARDIV_LOOP_INLINE static S step(const S& s, const Block& b) {
    using V = typename Block::lanes;
    const auto value = [&](int i) GUARDIV_LOOP {
      const V x = b.value(i);
      return b.template if_present<P>(i, x, x);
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
  GUARDIV_LOOP_INLINE static S merge(const S& s, const S& other) {
    return plus{}(s, other);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
