#pragma once

#include <guardiv/cpu/panel.hpp>
#include <guardiv/simd/columns.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// Where the lines of some whole blocks of an input that lies along are, in bytes from the start of
/// an output. A line that spans two runs is a **joint**, and only those are copied.
class line_list {
 public:
  /// The scratch that a block of an input takes.
  static std::int64_t bytes_per_block(const panel& g, const source& x, std::int64_t lanes) {
    const std::int64_t block = block_lines * lanes, list = block_lines * 8;
    if (x.runs == nullptr || g.runs->extent(0) % lanes == 0) return list;
    const std::int64_t each_joint = 2 * lanes * x.how->held + std::int64_t{sizeof(joint)};
    return list + block * each_joint / g.runs->extent(0) + 1;
  }

  /// For the columns of an area. Each run has at least a line.
  GUARDIV_NOINLINE line_list(const panel& g, const source& x, const area& part, std::int64_t lanes,
                             scratch& room)
      : offsets_(room.take<std::int64_t>(part.columns / lanes + at_once)),
        line_(lanes * x.how->held) {
    const std::int64_t size = x.how->held, bytes = part.columns * size, line = line_;
    const int shift = __builtin_ctzll(static_cast<std::uint64_t>(line));
    static constexpr std::int64_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
    const V steps = lanes_in<V>(numbers, 0) << shift, stride(at_once * line);
    std::int64_t* next = offsets_;
    // The place of the next line, and the bytes that are left of the area.
    std::int64_t at = g.offset(x, part.c), left = bytes;
    const auto add_lines = [&](std::int64_t count) GUARDIV_ALWAYS {
      std::int64_t* to = next;
      V some = steps + V(at);
      next += count;
      do store_in(to, 0, some), some = some + stride, to += at_once;
      while (to < next);
    };
    if (x.runs != nullptr) {
      const std::int64_t length = g.runs->extent(0) * size, gap = x.runs[1] - length;
      const std::int64_t before = part.c * size / length;
      const std::int64_t most = (length & (line - 1)) == 0 ? 0 : bytes / length + 1;
      joint* added = joints_ = room.take<joint>(most);
      copies_ = room.take(most * 2 * line);
      // The bytes that are left of the run, and the runs until an outer loop turns.
      std::int64_t own = (before + 1) * length - part.c * size;
      std::int64_t turns = g.runs->extent(1) - before % g.runs->extent(1);
      while (own < left) {
        add_lines(own >> shift);
        const std::int64_t end = at + own, lacking = -own & (line - 1);
        left -= own, at = end + gap;
        if (--turns == 0)
          at = g.offset(x, part.c + (bytes - left) / size), turns = g.runs->extent(1);
        if (lacking != 0) *added++ = {next++, end - line, at, lacking};
        at += lacking, own = length - lacking, left -= lacking;
      }
      end_ = added;
    }
    add_lines(left >> shift);
  }

  [[nodiscard]] const std::int64_t* offsets() const { return offsets_; }
  [[nodiscard]] bool has_joints() const { return end_ != joints_; }

  /// Makes the joints of the output that starts there. The list then serves that one alone.
  void join(const std::byte* start) const {
    // Copies of a size that is known take no call.
    line_ == line_bytes ? join(start, line_bytes) : join(start, line_);
  }

 private:
  /// The lines `before` the end of a run and `after` it are copied side by side, and the joint is
  /// so many bytes `into` those.
  struct joint {
    std::int64_t* offset;
    std::int64_t before;
    std::int64_t after;
    std::int64_t into;
  };

  /// So many offsets are written at a time, and so past the end of the list.
  static constexpr int at_once = GUARDIV_SIMD ? 8 : 1;
  using V = std::conditional_t<GUARDIV_SIMD, pack<std::int64_t, 8, native_arch>, std::int64_t>;

  GUARDIV_HOST_INLINE void join(const std::byte* start, std::int64_t line) const {
    std::byte* to = copies_;
    for (const joint *j = joints_, *end = end_; j != end; ++j, to += 2 * line) {
      __builtin_memcpy(to, start + j->before, static_cast<std::size_t>(line));
      __builtin_memcpy(to + line, start + j->after, static_cast<std::size_t>(line));
      *j->offset =
          reinterpret_cast<std::intptr_t>(to + j->into) - reinterpret_cast<std::intptr_t>(start);
    }
  }

  std::int64_t* offsets_;
  std::int64_t line_;
  joint* joints_ = nullptr;
  joint* end_ = nullptr;
  std::byte* copies_ = nullptr;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
