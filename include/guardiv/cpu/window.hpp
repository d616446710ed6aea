#pragma once

#include <guardiv/cpu/states.hpp>
#include <guardiv/scalar/running_sum.hpp>

// The sums of a sliding window, with no subtraction, so that nothing leaves a trace. The row is cut
// into stretches as long as the window. A window is then the end of one stretch and the start of
// the next, whose sums are one backward and one forward scan (van Herk, 1992; Gil and Werman,
// 1993). The backward scan is made one block at a time, from the elements as they were given, so a
// long window takes little more memory than they do.

namespace guardiv::detail::inline GUARDIV_ABI {

/// A sum, and if `Counted`, the number of its terms.
template <class V, class Total, bool Counted>
struct window_sum {
  Total total;

  GUARDIV_LOOP_INLINE window_sum operator+(const window_sum& other) const {
    return {total + other.total};
  }
};

template <class V, class Total>
struct window_sum<V, Total, true> {
  Total total;
  V count;

  GUARDIV_LOOP_INLINE window_sum operator+(const window_sum& other) const {
    return {total + other.total, count + other.count};
  }
};

/// The scans of one row, or of as many as `V` has lanes. Only the first takes huge doubles.
template <element In, bool Wide, presence P, class V>
class window_scan {
 public:
  static constexpr bool scales = std::same_as<In, double> && element<V>;
  using sum =
      window_sum<V, std::conditional_t<scales, scaled_sum, running_sum<V, Wide>>, drops_some(P)>;

  static constexpr std::int64_t block_size = 64;
  static constexpr std::int64_t x_bytes = lane_traits<V>::size * std::int64_t{sizeof(In)};
  static constexpr std::int64_t mask_bytes = has_mask(P) ? lane_traits<V>::size : 0;

  /// For rows of `count` elements.
  window_scan(std::int64_t window, std::int64_t count)
      : window_(window),
        kept_(window < count ? window : 0),
        blocks_(kept_ > block_size ? (window - 1) / block_size + 1 : 0),
        sums_(lesser(window, block_size) + blocks_ + 4) {}

  /// The memory of one scan. Its first `cleared_bytes` start as zeros.
  [[nodiscard]] std::int64_t bytes() const {
    return (cleared_bytes() + kept_ * (x_bytes + mask_bytes) + 63) & -64;
  }
  [[nodiscard]] std::int64_t cleared_bytes() const { return sums_ * std::int64_t{sizeof(sum)}; }

  /// Whether `n` rows of `x` have an element that these scans do not take. Below 2^959 no sum can
  /// overflow.
  GUARDIV_LOOP_INLINE static bool has_huge(std::int64_t n, std::int64_t columns, const plane x,
                                           const plane mask) {
    if constexpr (std::same_as<In, double> && !scales) {
      using I = int_lanes<V>;
      // Adding the least normal value wraps infinity and NaN around to the negative integers.
      const uint_lanes<V> least(double_format::min_normal);
      I most(0);
      for (std::int64_t c = 0; c < columns; c += lane_traits<V>::size) {
        for (std::int64_t i = 0; i < n; ++i) {
          const V term = unmasked(load<V, In>(x.at(i, c)), mask.at(i, c));
          most = maximum<std::int32_t>(
              most, reinterpret<std::int64_t>(reinterpret<std::uint64_t>(absolute(term)) + least));
        }
      }
      return any_lane(most > magnitude_key(V(0x1p960)));
    }
    return false;
  }

  /// Takes in `n` rows of `x` from this position on, and calls `emit(row, sum)` with the sum of
  /// each window.
  template <class Emit>
  GUARDIV_LOOP_INLINE void run(std::byte* memory, std::int64_t position, std::int64_t n,
                               const plane x, const plane mask, const Emit& emit) const {
    const window_scan self = *this;
    auto* const sums = reinterpret_cast<sum*>(memory);
    // The sum of this block so far, and of the blocks before it in its stretch.
    sum forward = sums[0];
    sum& before = sums[1];
    // Up to this block, the sum of each block. After it, the sums to the end of the stretch before.
    sum* const totals = sums + 2;
    // For each place in this block, the rest of its window.
    sum* const rest = totals + self.blocks_ + 1;
    std::byte* const old = memory + self.cleared_bytes();
    std::byte* const old_mask = old + self.kept_ * x_bytes;

    std::int64_t place = position % self.window_;
    for (std::int64_t i = 0; i < n;) {
      const std::int64_t start = place & -block_size;
      const std::int64_t stop = lesser(start + block_size, self.window_);
      if (place == start) {
        sum backward = forward = sum{};
        if (self.window_ > block_size)
          backward = before + totals[lesser(start / block_size + 1, self.blocks_)];
        const bool has_old = position + i >= self.window_;
        rest[stop - start - 1] = backward;
        for (std::int64_t j = stop - 1; j > start; --j) {
          if (has_old) backward = backward + term_of(old + j * x_bytes, old_mask + j * mask_bytes);
          rest[j - start - 1] = backward;
        }
      }
      const std::int64_t begin = i;
      for (const std::int64_t end = lesser(n, i + stop - place); i < end; ++i, ++place) {
        forward = forward + term_of(x.at(i), mask.at(i));
        if (self.kept_ > 0) {
          write(old + place * x_bytes, read<raw<std::uint8_t, x_bytes>>(x.at(i)));
          if constexpr (has_mask(P))
            __builtin_memcpy(old_mask + place * mask_bytes, mask.at(i), mask_bytes);
        }
        if constexpr (emits_later) rest[place - start] = forward + rest[place - start];
        if constexpr (!emits_later) emit(i, forward + rest[place - start]);
      }
      for (std::int64_t k = begin; emits_later && k < i; ++k)
        emit(k, rest[place - start - (i - k)]);
      if (place == stop && self.window_ > block_size) {
        if (self.blocks_ > 0) totals[start / block_size] = forward;
        before = place < self.window_ ? before + forward : sum{};
        for (std::int64_t b = place < self.window_ ? 0 : self.blocks_; b-- > 1;)
          totals[b] = totals[b + 1] + totals[b];
      }
      if (place == self.window_) place = 0;
    }
    sums[0] = forward;
  }

 private:
  /// The way from an element to its wide mean is too long for the processor to overlap many.
  static constexpr bool emits_later = Wide && !element<V>;

  GUARDIV_LOOP_INLINE static V unmasked(const V& x, const std::byte* mask) {
    if constexpr (has_mask(P))
      return only_where(load<int_lanes<V>, std::uint8_t>(mask) > int_lanes<V>(0), x);
    return x;
  }

  GUARDIV_LOOP_INLINE static sum term_of(const std::byte* from, const std::byte* mask) {
    const V given = load<V, loaded_t<centred_input<In, double>>>(from);
    const auto present = [&](V x) GUARDIV_LOOP {
      if constexpr (drops_nan(P)) x = only_where(number_lanes(given), x);
      return unmasked(x, mask);
    };
    const V x = present(given);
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
    if constexpr (drops_some(P)) term.count = present(V(1));
    return term;
  }

  std::int64_t window_;
  /// How many elements are kept for the next stretch: none, if there is no other.
  std::int64_t kept_;
  std::int64_t blocks_;
  std::int64_t sums_;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
