#pragma once

#include <guardiv/cpu/scratch.hpp>
#include <guardiv/cpu/source.hpp>

// Inputs that are channels of the same pixels, as in a formula of red, green and blue, are staged
// together. Nothing here depends on types.

namespace guardiv::detail::inline GUARDIV_ABI {

inline constexpr int most_channels = 4;

/// Some channels of pixels that have 2, 3 or 4.
class channels {
 public:
  channels() = default;

  /// Those among some inputs that are of the same pixels as the first such.
  GUARDIV_NOINLINE channels(const source* inputs, int count) {
    for (const source* x = inputs; x < inputs + lesser(count, 32); ++x) {
      const std::int64_t size = x->how->stored, step = x->at.column;
      if (!x->is_plain() || !x->how->reads_gaps || !is_parted_quickly(step, size)) continue;
      if (members_ == 0) pixels_ = x->at, how_ = x->how, span_ = size;
      const std::int64_t offset = offset_of(*x), before = greater<std::int64_t>(-offset, 0);
      const std::int64_t span = before + greater(span_, offset + size);
      if (size != how_->stored || step != pixels_.column || x->at.row != pixels_.row ||
          span > step || (offset & (size - 1)) != 0)
        continue;
      pixels_.data -= before, span_ = span, members_ |= 1U << (x - inputs);
    }
    if (!has_several(members_)) members_ = 0;
  }

  [[nodiscard]] bool empty() const { return members_ == 0; }
  [[nodiscard]] bool has(int input) const { return input < 32 && (members_ >> input & 1) != 0; }

  /// Parts the pixels from a row and a column on into a dense plane for each channel.
  GUARDIV_NOINLINE void part(std::int64_t r, std::int64_t c, std::int64_t rows,
                             std::int64_t columns, scratch& room) {
    const std::int64_t size = how_->stored;
    planes_ = room.take(rows * columns * span_), rows_ = rows, columns_ = columns;
    for (std::int64_t i = 0; i < rows; ++i) {
      run_kernel(how_->copy(), nullptr, span_ / size, columns,
                 dense(planes_ + i * columns * size, rows * columns, size),
                 {pixels_.at(r + i, c), size, pixels_.column});
    }
  }

  /// Where that left an input.
  [[nodiscard]] plane plane_of(const source& x) const {
    return dense(planes_ + offset_of(x) * rows_ * columns_, columns_, how_->stored);
  }

 private:
  /// SSE2 lacks the shuffles for all three channels of a triple.
  static bool is_parted_quickly(std::int64_t pixel, std::int64_t size) {
    return pixel == 2 * size || pixel == 4 * size ||
           (pixel == 3 * size && (shuffles_freely<std::uint8_t> || dispatch_level() > 1));
  }

  [[nodiscard]] std::int64_t offset_of(const source& x) const {
    return reinterpret_cast<std::intptr_t>(x.at.data) -
           reinterpret_cast<std::intptr_t>(pixels_.data);
  }

  /// Bit k stands for input k.
  unsigned members_ = 0;
  /// From the first channel that is an input, and the bytes from there to the end of the last.
  plane pixels_{};
  std::int64_t span_ = 0;
  const storage* how_ = nullptr;
  std::byte* planes_ = nullptr;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
