#pragma once

#include <guardiv/kernel/accumulator.hpp>
#include <guardiv/kernel/terms.hpp>
#include <guardiv/scalar/running_sum.hpp>

// The sums of a sliding window, with no subtraction, so that nothing leaves a trace. The row is cut
// into stretches as long as the window. A window is then the end of one stretch and the start of
// the next, whose sums are one backward and one forward scan (van Herk, 1992; Gil and Werman,
// 1993).

namespace guardiv::detail::inline GUARDIV_ABI {

/// A sum, and if `Counted`, the number of its terms.
template <class V, bool Wide, bool Counted>
struct window_sum {
  running_sum<V, Wide> total;

  GUARDIV_LOOP_INLINE window_sum operator+(const window_sum& other) const {
    return {total + other.total};
  }
};

template <class V, bool Wide>
struct window_sum<V, Wide, true> {
  running_sum<V, Wide> total;
  V count;

  GUARDIV_LOOP_INLINE window_sum operator+(const window_sum& other) const {
    return {total + other.total, count + other.count};
  }
};

/// The scans of one row, or of as many as `V` has lanes.
template <element In, bool Wide, presence P, class V>
struct window_scan {
  using sum = window_sum<V, Wide, drops_some(P)>;

  /// `window + 2` of them, which start as zeros. Up to the place in the stretch they are its terms,
  /// and from there on the sums to the end of the stretch before. Then come a zero, and the forward
  /// sum.
  sum* cells;
  std::int64_t window;

  /// Takes in `n` rows of `x` from this place in a stretch on, and calls `emit(row, sum)` with the
  /// sum of each window.
  template <class Emit>
  GUARDIV_LOOP_INLINE void run(std::int64_t place, std::int64_t n, const plane x, const plane mask,
                               const Emit& emit) const {
    sum* const at = cells;
    sum forward = at[window + 1];
    for (std::int64_t i = 0; i < n; place = 0) {
      for (const std::int64_t end = lesser(n, i + window - place); i < end; ++i, ++place) {
        const sum term = term_of(x.at(i), mask.at(i));
        forward = forward + term;
        emit(i, forward + at[place + 1]);
        at[place] = term;
      }
      if (place < window) break;
      sum backward = forward = at[window];
      for (std::int64_t j = window - 1; j > 0; --j) at[j] = backward = backward + at[j];
    }
    at[window + 1] = forward;
  }

 private:
  GUARDIV_LOOP_INLINE static sum term_of(const std::byte* from, const std::byte* mask) {
    const auto address = [=](int k, int /*i*/) GUARDIV_LOOP { return k == 0 ? from : mask; };
    const block<V,
                inputs_under<P, centred_input<std::conditional_t<long_integer<In>, double, In>,
                                              centring_t<In>>>,
                1, decltype(address)>
        b{address, 1, V(0), {}};
    const V given = b.value(0);
    const V x = b.template if_present<P>(0, given, given);
    sum term{};
    if constexpr (long_integer<In>) {
      // Each half of the integer is exact.
      using U = uint_lanes<V>;
      const V high =
          reinterpret<double>(reinterpret<std::uint64_t>(x) & U(~std::uint64_t{0xFFFFFFFF}));
      term.total = term.total.of(deviation<In>(high, V(0))) + term.total.of(deviation<In>(x, high));
    } else {
      term.total = term.total.of(x);
    }
    if constexpr (drops_some(P)) term.count = b.template if_present<P>(0, given, V(1));
    return term;
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
