#pragma once

#include <guardiv/kernel/reduce.hpp>
#include <guardiv/scalar/deviation.hpp>

// What a floating sum adds up for each element. Each of these gives `sums` terms, and may use a
// `centre` that is carried with the output's state. Products are opaque, so that no compiler fuses
// them into the sum on one instruction set and not on another.

namespace guardiv::detail::inline GUARDIV_ABI {

/// An input on its way to `deviation<Bits>`.
template <element T, class Bits>
using centred_input = bits_as<std::conditional_t<std::is_void_v<Bits>, T, Bits>, T>;

/// What terms need not say.
struct plain_terms {
  static constexpr int sums = 1;
  static constexpr bool centred = false;
  template <element T>
  using inputs = types<T>;
};

template <bool SkipNan, class V>
GUARDIV_HOST_INLINE V unless_nan(const V& x, const V& term) {
  if constexpr (SkipNan) return select(nan_lanes(x), V(0), term);
  return term;
}

/// x, and with `SkipNan` a count of the elements that are there.
template <bool SkipNan>
struct value_terms : plain_terms {
  static constexpr int sums = SkipNan ? 2 : 1;

  template <class Block, class V>
  GUARDIV_HOST_INLINE static state<V, sums> of(const Block& b, int i, const V& /*centre*/) {
    const V x = b.value(i);
    if constexpr (SkipNan) {
      return {{unless_nan<true>(x, x), unless_nan<true>(x, V(1))}};
    } else {
      return {{x}};
    }
  }
};

/// |x| to the power 1 or 2.
template <int Power, bool SkipNan>
struct power_terms : plain_terms {
  template <class Block, class V>
  GUARDIV_HOST_INLINE static state<V, sums> of(const Block& b, int i, const V& /*centre*/) {
    const V x = b.value(i);
    return {{unless_nan<SkipNan>(x, Power == 1 ? absolute(x) : opaque(x * x))}};
  }
};

/// (x - centre)² and x - centre.
template <bool SkipNan, class Bits = void>
struct deviation_terms : plain_terms {
  template <element T>
  using inputs = types<centred_input<T, Bits>>;
  static constexpr int sums = 2;
  static constexpr bool centred = true;

  template <class Block, class V>
  GUARDIV_HOST_INLINE static state<V, sums> of(const Block& b, int i, const V& centre) {
    const V x = b.value(i);
    const V d = unless_nan<SkipNan>(x, deviation<Bits>(x, centre));
    return {{opaque(d * d), d}};
  }
};

/// w·x and w, where w is not 0.
template <bool SkipNan>
struct weighted_terms : plain_terms {
  template <element T>
  using inputs = types<T, T>;
  static constexpr int sums = 2;

  template <class Block, class V>
  GUARDIV_HOST_INLINE static state<V, sums> of(const Block& b, int i, const V& /*centre*/) {
    const V x = b.value(i);
    const V w = unless_nan<SkipNan>(x, b.template input<1>(i));
    return {{opaque(w * select(magnitude_key(w) == int_lanes<V>(0), V(0), x)), w}};
  }
};

/// w·(x - centre) and w, for 64-bit integers.
template <long_integer Bits>
struct weighted_deviation_terms : plain_terms {
  template <element T>
  using inputs = types<centred_input<T, Bits>, T>;
  static constexpr int sums = 2;
  static constexpr bool centred = true;

  template <class Block, class V>
  GUARDIV_HOST_INLINE static state<V, sums> of(const Block& b, int i, const V& centre) {
    const V w = b.template input<1>(i);
    return {{opaque(w * deviation<Bits>(b.value(i), centre)), w}};
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
