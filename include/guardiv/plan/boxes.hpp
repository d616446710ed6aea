#pragma once

#include <guardiv/plan/loop_nest.hpp>

// The order in which the terms of a broadcast operand's gradient are added: a box of positions at a
// time, and the boxes one after the other.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Where rows share their denominators, this many of their terms are added before one division.
inline constexpr std::int64_t gradient_rows = 8;

/// Whether so few terms are worth blocks of twice that: caches follow more rows than memory does.
inline bool deep_gradient_blocks(std::int64_t terms) { return terms < 1 << 21; }

/// Rows that are staged come in blocks of this size, and no block of terms spans two.
inline constexpr std::int64_t gradient_stage_bytes = 8192;

struct box {
  dims start;
  dims extents;

  /// The part of `x`, which broadcasts to the whole shape, that the box covers.
  [[nodiscard]] strided cut(const strided& x) const {
    strided part{{extents, extents}, x.data, x.element_size};
    for (int i = 0; i < extents.size(); ++i) {
      part.strides[i] = broadcast_stride(x, i, extents.size());
      if (part.strides[i] == 0) part.shape[i] = 1;
      part.data += start[i] * part.strides[i] * x.element_size;
    }
    return part;
  }
};

struct box_plan {
  /// The terms of a box stay in the second cache of any processor.
  static constexpr std::int64_t most_terms = 1 << 14;

  /// Boxes are longest where `leader` is contiguous, but have several rows, so that those are added
  /// to each other before they meet a total.
  box_plan(const dims& whole, const layout& leader)
      : shape(whole), outward(axes_outward(leader, whole.size())), largest(whole) {
    std::int64_t room = most_terms;
    for (const std::int64_t axis : outward) {
      const bool row = axis == outward[0] && shape[axis] < element_count(shape) / gradient_rows;
      largest[axis] =
          greater<std::int64_t>(lesser(shape[axis], row ? room / gradient_rows : room), 1);
      room /= largest[axis];
    }
  }

  template <class Visit>
  void for_each_box(const Visit& visit) const {
    box b{shape, largest};
    for (int i = 0; i < shape.size(); ++i) b.start[i] = 0;
    for (bool more = element_count(shape) > 0; more;) {
      for (int i = 0; i < shape.size(); ++i)
        b.extents[i] = lesser(largest[i], shape[i] - b.start[i]);
      visit(b);
      more = false;
      for (int i = 0; i < shape.size() && !more; ++i) {
        const std::int64_t axis = outward[i];
        more = (b.start[axis] += largest[axis]) < shape[axis];
        if (!more) b.start[axis] = 0;
      }
    }
  }

  dims shape;
  /// The axes, from the innermost.
  dims outward;
  dims largest;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
