#pragma once

#include <guardiv/array/operand.hpp>

// Loop planning: any number of arrays walked together, in as few and as well ordered loops as their
// strides allow.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Orders strides by size, with 0 last: an axis that stands still belongs outside.
inline std::uint64_t stride_order(std::int64_t stride) { return unsigned_abs(stride) - 1; }

/// Level 0 is the innermost loop, and levels past the depth run once. A step is one turn of a loop,
/// counted through all the loops outside it too. The nest knows only axes, so it is asked about one
/// array at a time.
class loop_nest {
 public:
  /// Loops over those `axes` of `shape`, to which all `count` arrays broadcast. They are ordered by
  /// the strides of the first array, and if `upward` walk it from its lowest address. Neighbours
  /// become one loop where every array allows. Null arrays are passed over.
  GUARDIV_NOINLINE loop_nest(const dims& shape, const strided* const* arrays, int count,
                             axis_set axes = ~axis_set{0}, bool upward = true)
      : rank_(shape.size()) {
    for (int axis = rank_ - 1; axis >= 0; --axis) {
      if (contains(axes, axis) && shape[axis] != 1) insert({shape[axis], 0, axis}, *arrays[0]);
    }
    if (!upward) reversed_ = 0;
    int last = 0;
    for (int level = 1; level < depth_; ++level) {
      bool continues = true;
      for (int k = 0; continues && k < count; ++k) {
        continues = arrays[k] == nullptr ||
                    stride(*arrays[k], level) == stride(*arrays[k], last) * extent(last);
      }
      if (continues) {
        loops_[last].extent *= extent(level);
      } else {
        loops_[++last] = loops_[level];
      }
    }
    depth_ = lesser(depth_, last + 1);
  }

  [[nodiscard]] int depth() const { return depth_; }
  [[nodiscard]] std::int64_t extent(int level) const {
    return level < depth_ ? loops_[level].extent : 1;
  }

  /// The number of steps of the loop at `level`.
  [[nodiscard]] std::int64_t steps(int level = 0) const {
    std::int64_t count = 1;
    for (int i = level; i < depth_; ++i) count *= loops_[i].extent;
    return count;
  }

  /// How many bytes a turn of one loop moves in `x`.
  [[nodiscard]] GUARDIV_NOINLINE std::int64_t stride(const strided& x, int level) const {
    if (level >= depth_) return 0;
    const int axis = loops_[level].axis;
    const std::int64_t bytes = broadcast_stride(x, axis, rank_) * x.element_size;
    return contains(reversed_, axis) ? -bytes : bytes;
  }

  /// How many bytes from its first element `x` is at a step of the loop at `level`.
  [[nodiscard]] GUARDIV_NOINLINE std::int64_t offset(const strided& x, std::int64_t step,
                                                     int level = 0) const {
    std::int64_t bytes = 0;
    for (int own = 0; reversed_ != 0 && own < x.shape.size(); ++own) {
      if (contains(reversed_, own + rank_ - x.shape.size()))
        bytes += (x.shape[own] - 1) * x.strides[own] * x.element_size;
    }
    for (int i = 0; i < depth_; ++i) {
      std::int64_t turn = loops_[i].first;
      if (i >= level && step != 0) {
        // Most steps are within one loop, and need no division.
        const bool within = step < loops_[i].extent;
        turn += within ? step : step % loops_[i].extent;
        step = within ? 0 : step / loops_[i].extent;
      }
      if (turn != 0) bytes += turn * stride(x, i);
    }
    return bytes;
  }

  /// Calls `run(step, length)` for each stretch of the innermost loop in steps [begin, end).
  template <class Run>
  void for_each_run(std::int64_t begin, std::int64_t end, const Run& run) const {
    for (std::int64_t length = 0; begin < end; begin += length) {
      length = lesser(extent(0) - (begin == 0 ? 0 : begin % extent(0)), end - begin);
      run(begin, length);
    }
  }

  /// Moves the longest of the loops from `level` outward to `level`.
  void bring_longest_to(int level) {
    for (int i = level + 1; i < depth_; ++i) {
      if (extent(i) > extent(level)) swap(i, level);
    }
  }

  void swap(int a, int b) {
    const loop old = loops_[a];
    loops_[a] = loops_[b];
    loops_[b] = old;
  }

  /// With only `length` turns of one loop, from `first`.
  [[nodiscard]] loop_nest narrowed(int level, std::int64_t first, std::int64_t length) const {
    loop_nest part = *this;
    part.loops_[level] = {length, first, loops_[level].axis};
    return part;
  }

 private:
  struct loop {
    std::int64_t extent;
    std::int64_t first;
    /// The innermost of the axes that it walks.
    int axis;
  };

  void insert(const loop& next, const strided& leader) {
    const std::int64_t given = broadcast_stride(leader, next.axis, rank_);
    if (given < 0 && next.extent > 0) reversed_ |= axis_set{1} << next.axis;
    int level = depth_++;
    for (; level > 0; --level) {
      const loop& inner = loops_[level - 1];
      if (stride_order(given) >= stride_order(broadcast_stride(leader, inner.axis, rank_))) break;
      loops_[level] = inner;
    }
    loops_[level] = next;
  }

  // Clearing the levels that are not used would cost a small call a third of its time.
  loop loops_[max_axes];
  int depth_ = 0;
  int rank_;
  axis_set reversed_ = 0;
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
