#pragma once

#include <guardiv/array/operand.hpp>

// Loop planning: any number of arrays walked together, in as few and as well ordered loops as their
// strides allow.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Orders strides by size, with 0 last: an axis that stands still belongs outside.
inline std::uint64_t stride_order(std::int64_t stride) { return unsigned_abs(stride) - 1; }

/// Level 0 is the innermost loop, and levels past the depth run once. A step is one turn of a loop,
/// counted through all the loops outside it too.
class loop_nest {
 public:
  /// The numbers that a nest keeps for each array of a shape.
  static constexpr int room_for(int rank) { return greater(rank, 2) + 1; }

  /// Loops over those `axes` of `shape`, to which all `count` arrays broadcast. They are ordered by
  /// the strides of the first array that is not null, and if `upward` walk it from its lowest
  /// address. Neighbours become one loop where every array allows.
  GUARDIV_NOINLINE loop_nest(const dims& shape, const strided* const* arrays, int count,
                             std::int64_t* room, axis_set axes = ~axis_set{0}, bool upward = true)
      : table_(room), pitch_(room_for(shape.size())), count_(count) {
    const int rank = shape.size();
    const strided& leader = *arrays[arrays[0] != nullptr ? 0 : 1];
    int order[max_axes];
    int levels = 0;
    for (int axis = rank - 1; axis >= 0; --axis) {
      if (!contains(axes, axis) || shape[axis] == 1) continue;
      const std::uint64_t distance = stride_order(broadcast_stride(leader, axis, rank));
      int i = levels++;
      for (; i > 0 && distance < stride_order(broadcast_stride(leader, order[i - 1], rank)); --i)
        order[i] = order[i - 1];
      order[i] = axis;
    }
    const std::int64_t pitch = pitch_;
    GUARDIV_NO_UNROLL
    for (int k = 0; k < count; ++k) room[k * pitch] = room[k * pitch + 1] = room[k * pitch + 2] = 0;
    int depth = 0;
    extents_[0] = extents_[1] = 1;
    for (int i = 0; i < levels; ++i) {
      const int axis = order[i];
      const std::int64_t extent = shape[axis], inner = extents_[greater(depth - 1, 0)];
      const bool backward = upward && extent > 0 && broadcast_stride(leader, axis, rank) < 0;
      bool continues = depth > 0;
      std::int64_t* own = room;
      for (int k = 0; k < count; ++k, own += pitch) {
        std::int64_t bytes = arrays[k] == nullptr ? 0
                                                  : broadcast_stride(*arrays[k], axis, rank) *
                                                        arrays[k]->element_size;
        if (__builtin_expect(backward, 0)) own[0] += (extent - 1) * bytes, bytes = -bytes;
        continues &= bytes == own[depth] * inner;
        own[depth + 1] = bytes;
      }
      extents_[continues ? depth - 1 : depth++] = continues ? inner * extent : extent;
    }
    depth_ = depth;
  }

  [[nodiscard]] int depth() const { return depth_; }
  /// For a level of 0 or 1, or below the depth.
  [[nodiscard]] std::int64_t extent(int level) const { return extents_[level]; }

  /// The number of steps of the loop at `level`.
  [[nodiscard]] std::int64_t steps(int level = 0) const {
    std::int64_t count = 1;
    GUARDIV_NO_UNROLL
    for (int i = level; i < depth_; ++i) count *= extents_[i];
    return count;
  }

  /// How many bytes a turn of each loop moves in array `k`, for the same levels.
  [[nodiscard]] const std::int64_t* strides(int k) const { return table_ + k * pitch_ + 1; }

  /// How many bytes from its first element an array with these `strides` is at a step.
  [[nodiscard]] std::int64_t offset(const std::int64_t* strides, std::int64_t step) const {
    std::int64_t bytes = strides[-1];
    for (const std::int64_t* extent = extents_; step != 0; ++extent, ++strides) {
      // Most steps are within one loop, and need no division.
      if (step < *extent) return bytes + step * *strides;
      const std::int64_t outer = step / *extent;
      bytes += (step - outer * *extent) * *strides, step = outer;
    }
    return bytes;
  }

  /// Whether all steps are evenly spaced in array `k`.
  [[nodiscard]] bool is_even(int k) const {
    int level = 1;
    while (level < depth_ && strides(k)[level] == strides(k)[level - 1] * extent(level - 1))
      ++level;
    return level >= depth_;
  }

  /// Calls `run(step, length)` for each stretch of the innermost loop in steps [begin, end).
  template <class Run>
  void for_each_run(std::int64_t begin, std::int64_t end, const Run& run) const {
    for (std::int64_t length = 0; begin < end; begin += length) {
      length = lesser(extent(0) - (begin == 0 ? 0 : begin % extent(0)), end - begin);
      run(begin, length);
    }
  }

  /// Calls `visit()` at each step of level 2, and between them `move(level, turns)`.
  template <class Visit, class Move>
  void for_each_plane(const Visit& visit, const Move& move) const {
    std::int64_t done[max_axes];
    for (int level = 2; level < depth_; ++level) done[level] = 0;
    for (int level = 2;; level = 2) {
      visit();
      for (; level < depth_ && ++done[level] == extent(level); done[level++] = 0)
        move(level, 1 - extent(level));
      if (level >= depth_) return;
      move(level, 1);
    }
  }

  /// Moves the longest of the loops from `level` outward to `level`. A loop counts as longer than
  /// another only if it is more than so many `times` as long.
  void bring_longest_to(int level, std::int64_t times = 1) {
    for (int i = level + 1; i < depth_; ++i) {
      if (extent(i) > times * extent(level)) swap(i, level);
    }
  }

  /// Orders the loops by their strides in array `k`.
  void follow(int k) {
    for (int level = 0; level < depth_; ++level) {
      for (int i = level + 1; i < depth_; ++i) {
        if (stride_order(strides(k)[i]) < stride_order(strides(k)[level])) swap(i, level);
      }
    }
  }

  GUARDIV_NOINLINE void swap(int a, int b) {
    const auto exchange = [a, b](std::int64_t* numbers) {
      const std::int64_t old = numbers[a];
      numbers[a] = numbers[b], numbers[b] = old;
    };
    exchange(extents_);
    for (int k = 0; k < count_; ++k) exchange(table_ + k * pitch_ + 1);
  }

  /// Leaves one loop only so many turns.
  void shorten(int level, std::int64_t length) { extents_[level] = length; }

 private:
  // Clearing the levels that are not used would cost a small call a third of its time.
  std::int64_t extents_[max_axes];
  /// For each array, the offset of step 0 and then the strides.
  std::int64_t* table_;
  std::int64_t pitch_;
  int count_;
  int depth_;
};

/// A nest with room of its own.
template <int Count>
struct own_nest : loop_nest {
  own_nest(const dims& shape, const strided* const (&arrays)[Count])
      : loop_nest(shape, arrays, Count, room) {}

  std::int64_t room[Count * room_for(max_axes)];
};

/// The axes of a shape of this rank that `l` broadcasts to, from its smallest stride to its
/// largest.
inline dims axes_outward(const layout& l, int rank) {
  const auto distance = [&](std::int64_t axis) {
    return stride_order(broadcast_stride(l, static_cast<int>(axis), rank));
  };
  dims order;
  for (int axis = rank - 1; axis >= 0; --axis) {
    int i = order.size();
    order.push_back(axis);
    for (; i > 0 && distance(axis) < distance(order[i - 1]); --i) order[i] = order[i - 1];
    order[i] = axis;
  }
  return order;
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
