#pragma once

#include <guardiv/kernel/accumulator.hpp>
#include <guardiv/scalar/deviation.hpp>

// What a floating sum adds up for each element. Each of these gives `sums` terms, and may use the
// `centre` of its output. Products are opaque, so that no compiler fuses them into the sum on one
// instruction set and not on another.

namespace guardiv::detail::inline GUARDIV_ABI {

/// An input on its way to `deviation<Bits>`.
template <element T, class Bits>
using centred_input = bits_as<std::conditional_t<std::is_void_v<Bits>, T, Bits>, T>;

/// What terms need not say.
template <presence P>
struct plain_terms {
  static constexpr int sums = 1;
  static constexpr bool centred = false;
  template <element T>
  using inputs = inputs_under<P, T>;
};

/// x, and where some may be absent, a count of those that are there.
template <presence P = presence::all>
struct value_terms : plain_terms<P> {
  static constexpr int sums = drops_some(P) ? 2 : 1;

  template <class Block, class V = typename Block::lanes>
  GUARDIV_LOOP_INLINE static state<V, sums> of(const Block& b, int i) {
    const V x = b.value(i);
    if constexpr (drops_some(P)) {
      return {{b.template if_present<P>(i, x, x), b.template if_present<P>(i, x, V(1))}};
    } else {
      return {{x}};
    }
  }
};

/// |x| to the power 1 or 2.
template <int Power, presence P = presence::all>
struct power_terms : plain_terms<P> {
  template <class Block, class V = typename Block::lanes>
  GUARDIV_LOOP_INLINE static state<V, 1> of(const Block& b, int i) {
    const V x = b.value(i);
    return {{b.template if_present<P>(i, x, Power == 1 ? absolute(x) : opaque(x * x))}};
  }
};

/// (x - centre)² and x - centre.
template <presence P = presence::all, class Bits = void>
struct deviation_terms {
  template <element T>
  using inputs = inputs_under<P, centred_input<T, Bits>>;
  static constexpr int sums = 2;
  static constexpr bool centred = true;

  template <class Block, class V = typename Block::lanes>
  GUARDIV_LOOP_INLINE static state<V, sums> of(const Block& b, int i) {
    const V x = b.value(i);
    const V d = b.template if_present<P>(i, x, deviation<Bits>(x, b.centre));
    return {{opaque(d * d), d}};
  }
};

/// w·x and w, where w is not 0. For 64-bit integers, named by `Bits`, x is less the centre.
template <presence P = presence::all, class Bits = void>
struct weighted_terms {
  template <element T>
  using inputs = inputs_under<P, centred_input<T, Bits>, T>;
  static constexpr int sums = 2;
  static constexpr bool centred = !std::is_void_v<Bits>;

  template <class Block, class V = typename Block::lanes>
  GUARDIV_LOOP_INLINE static state<V, sums> of(const Block& b, int i) {
    const V x = centred ? deviation<Bits>(b.value(i), b.centre) : b.value(i);
    V w = b.template input<1>(i);
    if constexpr (drops_nan(P)) w = only_where(!nan_lanes(w), w);
    w = b.template if_present<P>(i, x, w);
    return {{opaque(w * select(magnitude_key(w) == int_lanes<V>(0), V(0), x)), w}};
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
