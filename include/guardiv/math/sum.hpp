#pragma once

#include <guardiv/math/program.hpp>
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

  GUARDIV_MATH static state<field, fields> identity() { return {}; }

  template <class V>
  GUARDIV_MATH static auto of(const state<V, Sums>& sums) {
    state<rebind_t<double, V>, fields> s;
    for_each_index<Sums>([&](int k) GUARDIV_LOOP {
      s[k * pitch] = widened<double>(sums[k]);
      if constexpr (pitch == 2) s[2 * k + 1] = V(-0.0);
    });
    return s;
  }

  template <class S>
  GUARDIV_MATH static S merge(S s, const S& other) {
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
  GUARDIV_MATH static auto value(const S& s, int k = 0) {
    if constexpr (pitch == 2) return compensated<typename S::lanes>{s[2 * k], s[2 * k + 1]}.value();
    return s[k];
  }
};

/// Adds `Terms::of(block, i)`, which are `Terms::sums` terms for each element. Products among them
/// are opaque, so that no compiler fuses them into the sum on one instruction set and not on
/// another.
template <element In, std::floating_point C, class Terms>
struct floating_sum : accumulator_defaults {
  using inputs = typename Terms::template inputs<In, C>;
  using compute = C;
  using field = C;
  using total = wide_total<C, Terms::sums>;
  static constexpr int fields = Terms::sums;
  static constexpr bool ordered = true;

  /// Unlike +0, -0 leaves every value as it is.
  GUARDIV_MATH static state<field, fields> identity() {
    state<field, fields> s;
    for_each_index<fields>([&](int f) GUARDIV_LOOP { s[f] = -C{0}; });
    return s;
  }

  template <class S, class Block>
  GUARDIV_MATH static S step(const S& s, const Block& b) {
    return b.fold(
        s, [&](int i) GUARDIV_LOOP { return Terms::of(b, i); }, plus{});
  }

  template <class S>
  GUARDIV_MATH static S merge(const S& s, const S& other) {
    return plus{}(s, other);
  }
};

/// What terms need not say.
template <presence P, int Sums = 1>
struct plain_terms {
  static constexpr int sums = Sums;
  template <element In, element C>
  using inputs = inputs_under<P, In>;
};

struct value_terms : plain_terms<presence::all> {
  template <class Block, class V = typename Block::lanes>
  GUARDIV_MATH static state<V, 1> of(const Block& b, int i) {
    return {{b.value(i)}};
  }
};

/// The sum of the elements that are present, and their count.
template <element In, std::floating_point C, presence P>
struct counted_sum : floating_sum<In, C, plain_terms<P, 2>> {
  /// Its first field alone, for an executor that leaves out and counts what the mask has absent.
  using uncounted = std::conditional_t<drops_nan(P), void, floating_sum<In, C, value_terms>>;

  template <class S, class Block>
  GUARDIV_MATH static S step(const S& s, const Block& b) {
    using V = typename Block::lanes;
    using I = int_lanes<V>;
    // Counting in the last bits of this number takes one instruction and no tree.
    const V whole(power_of_two<C>(format_t<C>::fraction_bits));
    I count = reinterpret<int_like<C>>(whole);
    const auto term = [&](int i) GUARDIV_LOOP {
      const V x = b.value(i);
      count = count - if_present<P>(b, i, x, I(-1));
      return state<V, 1>{{if_present<P>(b, i, x, x, V(-0.0))}};
    };
    const V sum = b.fold(state<V, 1>{{s[0]}}, term, plus{})[0];
    return {{sum, s[1] + opaque(reinterpret<C>(count) - whole)}};
  }
};

template <element In, std::floating_point C, presence P>
using plain_sum =
    std::conditional_t<drops_some(P), counted_sum<In, C, P>, floating_sum<In, C, value_terms>>;

/// |x| to the power 1 or 2.
template <int Power, presence P = presence::all>
struct power_terms : plain_terms<P> {
  template <class Block, class V = typename Block::lanes>
  GUARDIV_MATH static state<V, 1> of(const Block& b, int i) {
    const V x = b.value(i);
    return {{if_present<P>(b, i, x, Power == 1 ? absolute(x) : opaque(x * x))}};
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
