#pragma once

#include <guardiv/cpu/series.hpp>

// The sums of a sliding window, with no subtraction, so that nothing leaves a trace. The row is cut
// into stretches as long as the window. A window is then the end of one stretch and the start of
// the next, whose sums are one backward and one forward scan (van Herk, 1992; Gil and Werman,
// 1993). The backward scan is made one block at a time, from the elements as they were given, so a
// long window takes little more memory than they do.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The scans of one row, or of as many as `V` has lanes, with a `Sum` of math/moving.hpp.
template <element In, presence P, class V, class Sum, bool Wide>
class window_scan {
 public:
  using sum = Sum;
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
        // This element is in every window that ends in its block.
        const V first = term_at<In, P, V>(x.at(i), mask.at(i)).x;
        sum backward = forward = sum{}.around(first);
        if (self.window_ > block_size)
          backward = (before + totals[lesser(start / block_size + 1, self.blocks_)]).around(first);
        const bool has_old = position + i >= self.window_;
        rest[stop - start - 1] = backward;
        for (std::int64_t j = stop - 1; j > start; --j) {
          if (has_old) backward = with(backward, old + j * x_bytes, old_mask + j * mask_bytes);
          rest[j - start - 1] = backward;
        }
      }
      const std::int64_t begin = i;
      for (const std::int64_t end = lesser(n, i + stop - place); i < end; ++i, ++place) {
        forward = with(forward, x.at(i), mask.at(i));
        if (self.kept_ > 0) {
          write(old + place * x_bytes, read<raw<std::uint8_t, x_bytes>>(x.at(i)));
          if constexpr (has_mask(P))
            __builtin_memcpy(old_mask + place * mask_bytes, mask.at(i), mask_bytes);
        }
        if constexpr (emits_later) rest[place - start] = forward.beside(rest[place - start]);
        if constexpr (!emits_later) emit(i, forward.beside(rest[place - start]));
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

  GUARDIV_LOOP_INLINE static sum with(const sum& s, const std::byte* from, const std::byte* mask) {
    const auto term = term_at<In, P, V>(from, mask);
    return s.with(term.x, term.one);
  }

  std::int64_t window_;
  /// How many elements are kept for the next stretch: none, if there is no other.
  std::int64_t kept_;
  std::int64_t blocks_;
  std::int64_t sums_;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
