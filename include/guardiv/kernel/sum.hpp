#pragma once

#include <guardiv/kernel/map.hpp>
#include <guardiv/kernel/terms.hpp>
#include <guardiv/scalar/compensated.hpp>

// Sums. A plain loop adds each element to one total, whose error grows with the length. Here a
// block of 32 is added in the compute type, which costs at most 7 roundings, and only the block's
// sum meets the total, which is carried with twice the digits.

namespace guardiv::detail::inline GUARDIV_ABI {

/// A running sum of `C` values with twice their digits, in the fields of a state from `f` on.
template <std::floating_point C>
struct wide_total {
  static constexpr int fields = sizeof(C) == 8 ? 2 : 1;

  template <class S, class V>
  GUARDIV_HOST_INLINE static void add(S& s, int f, const V& x) {
    if constexpr (fields == 1) {
      s[f] = s[f] + x;
    } else {
      const auto total = compensated<V>{s[f], s[f + 1]} + x;
      s[f] = total.sum;
      s[f + 1] = total.lost;
    }
  }

  template <class S>
  GUARDIV_HOST_INLINE static void merge(S& s, int f, const S& other) {
    if constexpr (fields == 2) s[f + 1] = s[f + 1] + other[f + 1];
    add(s, f, other[f]);
  }

  template <class S>
  GUARDIV_HOST_INLINE static auto value(const S& s) {
    if constexpr (fields == 2) return compensated<typename S::lanes>{s[0], s[1]}.value();
    return s[0];
  }
};

/// The value of each `wide_total<double>`.
struct settle_map {
  using compute = double;
  using inputs = types<double, double>;
  using outputs = types<double>;

  template <class V>
  GUARDIV_HOST_INLINE V operator()(const V& sum, const V& lost) const {
    return compensated<V>{sum, lost}.value();
  }
};

template <floating In, std::floating_point C, class Terms>
struct floating_sum : accumulator_defaults {
  using inputs = typename Terms::template inputs<In>;
  using compute = C;
  using terms = Terms;
  using field = double;
  using total = wide_total<C>;
  static constexpr int carried = Terms::centred ? 1 : 0;
  static constexpr int fields = Terms::sums * total::fields + carried;

  /// Unlike +0, -0 leaves every value as it is.
  GUARDIV_HOST_INLINE static state<field, fields> identity() {
    state<field, fields> s;
    for_each_index<fields>([&](int f) GUARDIV_ALWAYS { s[f] = -0.0; });
    return s;
  }

  template <class S, class Block>
  GUARDIV_HOST_INLINE static S step(S s, const Block& b) {
    using V = typename Block::lanes;
    const V centre = narrowed_to(s[fields - 1], static_cast<V*>(nullptr));
    state<V, Terms::sums> sums;
    for_each_index<Terms::sums>([&](int k) GUARDIV_ALWAYS { sums[k] = V(-C{0}); });
    sums = b.fold(
        sums, [&](int i) GUARDIV_ALWAYS { return Terms::of(b, i, centre); }, plus{});
    for_each_index<Terms::sums>(
        [&](int k) GUARDIV_ALWAYS { total::add(s, k * total::fields, widened<double>(sums[k])); });
    return s;
  }

  template <class S>
  GUARDIV_HOST_INLINE static S merge(S s, const S& other) {
    for_each_index<Terms::sums>([&](int k)
                                    GUARDIV_ALWAYS { total::merge(s, k * total::fields, other); });
    return s;
  }
};

/// Exact. A block is added in lanes of twice the width, and totals have 64 bits for narrow elements
/// and 128, as a low and a high field, for the others.
template <integer In>
struct integer_sum : accumulator_defaults {
  using inputs = types<In>;
  using compute = int_like<uint_of_size<lesser<std::size_t>(2 * sizeof(In), 8)>>;
  using field = std::uint64_t;
  using total = std::conditional_t<sizeof(In) <= 2, std::int64_t, int128>;
  static constexpr int fields = sizeof(total) / 8;
  static constexpr int depth = 64;

  GUARDIV_HOST_INLINE static state<field, fields> identity() { return {}; }

  template <class S, class Block>
  GUARDIV_HOST_INLINE static S step(S s, const Block& b) {
    using W = typename S::lanes;
    if constexpr (sizeof(In) < 8) {
      const auto sum = b.fold(
          typename Block::lanes(0), [&](int i) GUARDIV_ALWAYS { return b.value(i); }, plus{});
      return merge(s, extend<S>(reinterpret<field>(widened<std::int64_t>(sum))));
    } else {
      // The halves of each value are added apart. A signed one is first raised by 2^63.
      constexpr field bias = std::is_signed_v<In> ? field{1} << 63 : 0;
      const S halves = b.fold(
          S{{W(0), W(0)}},
          [&](int i) GUARDIV_ALWAYS {
            const W x = reinterpret<field>(b.value(i)) ^ W(bias);
            return S{{x & W(0xFFFFFFFF), x >> 32}};
          },
          plus{});
      const W upper = halves[1] - W((bias >> 32) * static_cast<field>(b.count));
      const S shifted{{upper << 32, (upper >> 32) - ((upper >> 63) << 32)}};
      return merge(merge(s, shifted), S{{halves[0], W(0)}});
    }
  }

  template <class S>
  GUARDIV_HOST_INLINE static S merge(const S& s, const S& other) {
    S sum = plus{}(s, other);
    using W = typename S::lanes;
    if constexpr (fields == 2) sum[1] = sum[1] + select(s[0] > sum[0], W(1), W(0));
    return sum;
  }

  GUARDIV_HOST_INLINE static total value(const state<field, fields>& s) {
    if constexpr (fields == 1) return static_cast<total>(s[0]);
    return static_cast<total>(uint128{s[fields - 1]} << 64 | s[0]);
  }

 private:
  template <class S, class W>
  GUARDIV_HOST_INLINE static S extend(const W& low) {
    if constexpr (fields == 1) {
      return {{low}};
    } else {
      return {{low, W(0) - (low >> 63)}};
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
