#pragma once

#include <guardiv/cpu/pass.hpp>

// Finds or stages the inputs of the kernel whose lanes have an output each. It reads each from a
// plane, at an offset for each leaf of a tree. Nothing here depends on types.

namespace guardiv::detail::inline GUARDIV_ABI {

class across_inputs {
 protected:
  across_inputs(const pass& given, scratch room)
      : p_(given),
        g_(given.g),
        room_(room),
        planes_(room_.take<plane>(p_.count)),
        offsets_(room_.take<const std::int64_t*>(p_.count)),
        tree_(*room_.take<block_tree>(1)) {}

  /// An input is `shared` if all outputs have the same element, as with one weight for each token.
  enum class way { direct, shared, staged };

  [[nodiscard]] way way_of(int k) const {
    const source& x = p_.inputs[k];
    if (x.lies_across(p_.kernels.takes_every_other) && (x.gap == 0 || width_ <= g_.width))
      return way::direct;
    return k > 0 && x.repeats() ? way::shared : way::staged;
  }

  /// The scratch that an input takes for this many elements.
  [[nodiscard]] std::int64_t bytes_of(int k, std::int64_t outputs, std::int64_t elements) const {
    const source& x = p_.inputs[k];
    const way how = way_of(k);
    if (how == way::direct) return elements * (x.runs != nullptr ? 16 : x.how->per_row ? 0 : 8);
    const std::int64_t size = x.how->held + (x.how->convert != nullptr ? x.how->stored : 0);
    return elements * (16 + (how == way::shared ? line_bytes : outputs * size));
  }

  /// What staging takes while it works, which is more for formulas.
  [[nodiscard]] std::int64_t spare() const {
    std::int64_t bytes = 1 << 9;
    for (int k = 0; k < p_.count; ++k) bytes = p_.inputs[k].made != nullptr ? 8 << 10 : bytes;
    return bytes;
  }

  /// The offsets of the leaves of input `k`, if its elements are so far apart. The first input
  /// shares its own.
  const std::int64_t* spaced(int k, std::int64_t stride, scratch& room) {
    if (k > 0 && (stride == first_stride_ || p_.inputs[k].how->per_row)) return *offsets_;
    if (k == 0) first_stride_ = stride;
    // Scratch comes in whole lines.
    auto* const offsets = room.take<std::int64_t>(tree_.leaf_count);
    const std::uint8_t* const elements = tree_.elements;
    for (std::int64_t i = 0, n = tree_.leaf_count; i < n; i += 8)
      for_each_index<8>([&](int j)
                            GUARDIV_ALWAYS { offsets[i + j] = apart(elements[i + j] * stride); });
    return offsets;
  }

  /// Finds or stages the elements of one input, and says how far apart they are.
  GUARDIV_NOINLINE std::int64_t place(int k, const source& x, const area& part, scratch& room) {
    const std::int64_t size = x.how->held;
    const way how = way_of(k);
    if (how == way::direct) {
      planes_[k] = {g_.address(x, part.r, part.c), width_ * x.at.row + x.gap, x.at.row};
      return x.runs == nullptr ? x.at.column : uneven;
    }
    if (how == way::staged) {
      const plane staged = g_.gather(x, part, true, room);
      planes_[k] = {staged.data, width_ * size, size};
      return staged.column;
    }
    planes_[k] = {room.take(part.columns * line_bytes), 0, 0};
    scratch spare = room;
    const plane own = g_.fetch(x, {0, part.c, 1, part.columns}, false, spare);
    for (std::int64_t e = 0; e < part.columns; ++e)
      fill_line(planes_[k].data + e * line_bytes, own.data + e * size, size);
    return line_bytes;
  }

  const std::int64_t* offsets_of(int k, const area& part, std::int64_t stride, scratch& room) {
    if (stride != uneven) return spaced(k, stride, room);
    if (k == 0) first_stride_ = uneven;
    const source& x = p_.inputs[k];
    auto* const offsets = room.take<std::int64_t>(tree_.leaf_count);
    auto* const in_order = scratch(room).take<std::int64_t>(part.columns);
    const std::int64_t origin = g_.offset(x, part.c);
    g_.runs->for_each_run(part.c, part.c + part.columns, [&](std::int64_t e, std::int64_t n) {
      const std::int64_t start = g_.offset(x, e) - origin;
      for (std::int64_t i = 0; i < n; ++i)
        in_order[e - part.c + i] = apart(start + i * x.at.column);
    });
    for (int i = 0; i < tree_.leaf_count; ++i) offsets[i] = apart(in_order[tree_.elements[i]]);
    return offsets;
  }

  /// `x` with only every 2^`shift`-th element of a run, from one on.
  GUARDIV_NOINLINE source thinned(source x, std::int64_t from, int shift, scratch& room) const {
    x.at = {advanced(x.at.data, g_.offset(x, from)), x.at.row, x.at.column * (1 << shift)};
    x.runs = nullptr;
    if (x.made == nullptr) return x;
    source* const leaves = room.take<source>(x.made->inputs);
    for (int k = 0; k < x.made->inputs; ++k) leaves[k] = thinned(x.leaves[k], from, shift, room);
    x.leaves = leaves;
    return x;
  }

  /// Places an input for the leaves of a branch, a run at a time, and gives their offsets.
  GUARDIV_NOINLINE const std::int64_t* place_leaves(int k, const area& part,
                                                    const std::uint8_t* elements,
                                                    const branch& some, scratch& room) {
    std::int64_t address[block_tree::most_elements];
    const auto place_from = [&](std::int64_t e, std::int64_t last) {
      const std::int64_t n = (lesser(last - e, g_.run_from(part.c + e) - 1) >> some.shift) + 1;
      const source x = thinned(p_.inputs[k], part.c + e, some.shift, room);
      const std::int64_t stride = place(k, x, {part.r, 0, part.rows, n}, room);
      for (std::int64_t i = 0; i < n; ++i, e += 1 << some.shift)
        address[e] = reinterpret_cast<std::intptr_t>(planes_[k].data) + i * stride;
      return e;
    };
    if (some.is_sparse) {
      for (int i = 0; i < some.leaves; ++i) place_from(elements[i], elements[i]);
    } else {
      for (std::int64_t e = some.first; e <= some.last;) e = place_from(e, some.last);
    }
    auto* const offsets = room.take<std::int64_t>(some.leaves);
    for (int i = 0; i < some.leaves; ++i)
      offsets[i] = apart(address[elements[i]] - reinterpret_cast<std::intptr_t>(planes_[k].data));
    return offsets;
  }

  pass p_;
  const group& g_;
  scratch room_;
  plane* planes_;
  const std::int64_t** offsets_;
  block_tree& tree_;
  /// The outputs in a row of the kernel.
  std::int64_t width_ = 0;

 private:
  static constexpr std::int64_t uneven = limits<std::int64_t>::lowest();
  std::int64_t first_stride_ = uneven;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
