#pragma once

#include <guardiv/math/accumulator.hpp>
#include <guardiv/scalar/compensated.hpp>

// The first pass of an exact sum: a sum with about twice the digits, and a rigorous bound on its
// error.
//
// A rounded addition is off by at most 2^-53 of its result, so the bound is kept as the sum of the
// magnitudes of all results that may have been rounded. That also proves exactness. Every number
// here is a multiple of the last place of the smallest element, and such a multiple below 2^53
// places is never rounded.

namespace guardiv::detail::inline GUARDIV_ABI {

template <std::floating_point In, presence P = presence::all>
struct certified_sum : accumulator_defaults {
  using inputs = inputs_under<P, In>;
  using compute = In;
  using field = double;
  enum { high, low, rounded, smallest, present };
  static constexpr int fields = drops_some(P) ? 5 : 4;
  static constexpr int depth = sizeof(In) == 4 ? 128 : 32;

  GUARDIV_MATH static state<field, fields> identity() { return {{0, 0, 0, limits<double>::max()}}; }

  template <class S, class Block>
  GUARDIV_MATH static S step(const S& s, const Block& b) {
    using V = typename Block::lanes;
    using D = typename S::lanes;
    using U = uint_lanes<V>;
    // The leading 32 bits of each magnitude bound it well enough, and those lanes have a maximum
    // everywhere. Doubling drops the sign, and taking 1 away makes a zero the largest.
    U most(0);
    U least(limits<uint_like<In>>::max());
    V count(0);
    const auto take = [&](int i) GUARDIV_LOOP {
      const V given = b.value(i);
      const V x = if_present<P>(b, i, given, given, V(0));
      if constexpr (drops_some(P)) count = count + if_present<P>(b, i, given, V(1), V(0));
      const U twice = reinterpret<uint_like<In>>(x) + reinterpret<uint_like<In>>(x);
      most = maximum<std::uint32_t>(most, twice);
      least = minimum<std::uint32_t>(least, twice - U(1));
      return x;
    };
    const auto magnitude = [](const U& twice) GUARDIV_LOOP { return reinterpret<In>(twice >> 1); };
    constexpr auto low_word = static_cast<uint_like<In>>(sizeof(In) == 8 ? 0xFFFFFFFF : 0);

    S block;
    if constexpr (sizeof(In) == 4) {
      // One after the other: a tree of doubles would not fit the registers.
      D sum(0);
      b.for_each([&](int i) GUARDIV_LOOP {
        const V x = take(i);
        sum = sum + (drops_some(P) ? widened<double>(x) : b.template input<0, D>(i));
      });
      block[high] = sum;
      block[low] = D(0);
      block[rounded] = opaque(widened<double>(magnitude(most)) * D(0.5 * b.count * (b.count + 1)));
    } else {
      b.for_each(take);
      // A sum that starts far above every element stays there, so what each addition loses is found
      // in two steps, not five (Dekker's two-sum).
      const D start = opaque((magnitude(most) + D(limits<double>::min())) * D(4 * depth));
      D sum = start;
      D lost(0);
      GUARDIV_NO_UNROLL
      for (int i = 0; i < b.count; ++i) {
        const D given = b.value(i);
        const D x = if_present<P>(b, i, given, given, D(0));
        const D next = sum + x;
        lost = lost + (x - (next - sum));
        sum = next;
      }
      block[high] = sum - start;
      block[low] = lost;
      block[rounded] = opaque(magnitude(most) * D(0x1p-35));
    }
    const U floor = least & U(~low_word);
    const U cap = reinterpret<uint_like<In>>(V(limits<In>::max())) << 1;
    block[smallest] = widened<double>(reinterpret<In>(select(floor > cap, cap, floor) >> 1));
    if constexpr (drops_some(P)) block[present] = widened<double>(count);
    return merge(s, block);
  }

  template <class S>
  GUARDIV_MATH static S merge(const S& s, const S& other) {
    S both;
    using total = compensated<typename S::lanes>;
    const total sum = total{s[high], s[low]} + total{other[high], other[low]};
    both[high] = sum.sum;
    both[low] = sum.lost;
    const auto lows = s[low] + other[low];
    both[rounded] = (s[rounded] + other[rounded]) + (absolute(lows) + absolute(both[low]));
    both[smallest] = select(s[smallest] > other[smallest], other[smallest], s[smallest]);
    if constexpr (drops_some(P)) both[present] = s[present] + other[present];
    return both;
  }

  /// How far high + low may be from the exact sum. The factors of 2 cover the rounding of the
  /// bound.
  GUARDIV_MATH static double error(double rounded_results, double least_element) {
    constexpr double room = sizeof(In) == 4 ? 0x1p29 : 1;
    if (rounded_results * 2 < least_element * room || rounded_results < limits<double>::min())
      return 0;
    return rounded_results * 0x1p-52 + limits<double>::denorm_min();
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
