#pragma once

#include <guardiv/kernel/accumulator.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// Floats multiply as doubles. An overflow on the way shows in the product, but an underflow may be
/// multiplied up again, so the state also has the least magnitude of any partial product.
template <std::floating_point In, presence P = presence::all>
struct floating_product : accumulator_defaults {
  using inputs = inputs_under<P, In>;
  using compute = double;
  using field = double;
  enum { value, least };
  static constexpr int fields = 2;
  static constexpr bool ordered = true;

  GUARDIV_LOOP_INLINE static state<field, fields> identity() { return {{1, 1}}; }

  template <class S, class Block>
  GUARDIV_LOOP_INLINE static S step(S s, const Block& b) {
    using V = typename S::lanes;
    const auto factor = [&](int i) GUARDIV_LOOP {
      const V x = b.value(i);
      return b.template if_present<P>(i, x, x, V(1));
    };
    const auto watched = [&](const V& x) GUARDIV_LOOP {
      s[least] = smaller(s[least], x);
      return x;
    };
    // Four floats cannot leave the range of a double.
    const auto times = [&](const V& x, const V& y)
                           GUARDIV_LOOP { return sizeof(In) == 4 ? x * y : watched(x * y); };
    const V all = b.tree(0, factor, times);
    s[value] = watched(s[value] * (sizeof(In) == 4 && b.count > 4 ? watched(all) : all));
    return s;
  }

  template <class S>
  GUARDIV_LOOP_INLINE static S merge(const S& s, const S& other) {
    const auto both = s[value] * other[value];
    return {{both, smaller(smaller(s[least], other[least]), both)}};
  }

 private:
  /// The leading 32 bits of a magnitude tell enough, and those lanes have a minimum everywhere.
  template <class V>
  GUARDIV_LOOP_INLINE static V smaller(const V& magnitude, const V& x) {
    return reinterpret<double>(
        minimum<std::int32_t>(reinterpret<std::int64_t>(magnitude), magnitude_key(x)));
  }
};

/// The same as fraction · 2^exponent, which nothing overflows or underflows. Where the first needs
/// no second try, the two have the same bits.
template <std::floating_point In, presence P = presence::all>
struct unbounded_product : accumulator_defaults {
  using inputs = inputs_under<P, In>;
  using compute = double;
  using field = double;
  enum { fraction, exponent };
  static constexpr int fields = 2;
  static constexpr bool ordered = true;

  GUARDIV_LOOP_INLINE static state<field, fields> identity() { return {{1, 0}}; }

  template <class S, class Block>
  GUARDIV_LOOP_INLINE static S step(S s, const Block& b) {
    using V = typename S::lanes;
    const auto factor = [&](int i) GUARDIV_LOOP {
      const V x = b.value(i);
      return split(S{{b.template if_present<P>(i, x, x, V(1)), V(0)}});
    };
    return split(b.fold(s, factor, [](const S& x, const S& y) GUARDIV_LOOP {
      return S{{x[fraction] * y[fraction], x[exponent] + y[exponent]}};
    }));
  }

  template <class S>
  GUARDIV_LOOP_INLINE static S merge(const S& s, const S& other) {
    return split(S{{s[fraction] * other[fraction], s[exponent] + other[exponent]}});
  }

 private:
  /// The same value with a fraction from 1 to 2. A fraction of 0, infinity or NaN stays.
  template <class S>
  GUARDIV_LOOP_INLINE static S split(const S& s) {
    using V = typename S::lanes;
    using U = uint_lanes<V>;
    const auto subnormal = V(limits<double>::min()) > absolute(s[fraction]);
    const V x = s[fraction] * select(subnormal, V(0x1p64), V(1));
    const U bits = reinterpret<std::uint64_t>(x);
    const U exponent_bits = bits & U(double_format::infinity);
    const V biased =
        reinterpret<double>((exponent_bits >> 52) ^ U(double_format::power_of_two(52)));
    const V power = opaque(biased - V(0x1p52)) - select(subnormal, V(1023 + 64), V(1023));
    const auto special = (exponent_bits == U(0)) | (exponent_bits == U(double_format::infinity));
    const V scaled = reinterpret<double>(bits ^ exponent_bits ^ U(double_format::power_of_two(0)));
    return {{select(special, x, scaled), s[exponent] + power}};
  }
};

/// The product modulo 2^64, and the bits of its rough value as a double, which tell whether that is
/// all of it. The rough magnitude stops at 2^100, so that a later zero still gives zero.
template <integer In, presence P>
requires(sizeof(In) == 8) struct integer_product : accumulator_defaults {
  using inputs = inputs_under<P, In>;
  using compute = In;
  using field = std::uint64_t;
  static constexpr int fields = 2;

  GUARDIV_LOOP_INLINE static state<field, fields> identity() {
    return {{1, double_format::power_of_two(0)}};
  }

  template <class S, class Block>
  GUARDIV_LOOP_INLINE static S step(S s, const Block& b) {
    b.for_each([&](int i) GUARDIV_LOOP {
      const auto given = b.value(i);
      const auto x = b.template if_present<P>(i, given, given, decltype(given)(1));
      s = merge(s, S{{reinterpret<field>(x), reinterpret<field>(widened<double>(x))}});
    });
    return s;
  }

  template <class S>
  GUARDIV_LOOP_INLINE static S merge(const S& s, const S& other) {
    using D = rebind_t<double, typename S::lanes>;
    const D rough = reinterpret<double>(s[1]) * reinterpret<double>(other[1]);
    const D limit(0x1p100);
    return {{s[0] * other[0], reinterpret<field>(select(absolute(rough) > limit, limit, rough))}};
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
