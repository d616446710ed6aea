#pragma once

#include <guardiv/cpu/across.hpp>
#include <guardiv/cpu/across_inputs.hpp>

// Brings a group to the kernel whose lanes have an output each. Nothing here depends on types.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Reads a byte of each line. Unlike a prefetch, that has the processor run ahead.
inline void bring_near(const std::byte* data, std::int64_t bytes) {
  for (std::int64_t at = 0; at < bytes; at += line_bytes)
    __asm__ volatile("" : : "r"(read<std::uint8_t>(data + at)));
}

/// The fewest outputs that the kernel takes.
inline std::int64_t narrowest(const fold_kernels& k) {
  return k.lanes * register_bytes() / line_bytes;
}

/// Runs the turns of each block, for as many outputs at a time as their states have room.
class across_walk : across_inputs {
 public:
  across_walk(const pass& given, scratch room)
      : across_inputs(given, room),
        k_(given.kernels),
        skips_(k_.across_unmasked != nullptr && p_.inputs[p_.count - 1].repeats()) {}

  GUARDIV_NOINLINE void run(std::int64_t begin, std::int64_t end) {
    const std::int64_t block = lesser(p_.block(), end - begin);
    const auto plan = [&](std::int64_t count, const std::uint8_t* mask) {
      tree_.plan(static_cast<int>(count), k_.ordered ? k_.lanes : 0, mask);
      return tree_.levels;
    };
    // Holes can make a tree deeper, and so can a block that is not whole.
    const std::int64_t rest_of_blocks = block == end - begin ? 0 : (end - begin) % block;
    int levels = skips_               ? bit_width(static_cast<unsigned>(block - 1))
                 : rest_of_blocks > 0 ? plan(rest_of_blocks, nullptr)
                                      : 0;
    if (!skips_) levels = greater(levels, plan(block, nullptr));
    const std::int64_t most = most_outputs(block, greater(levels, 1));
    const bool fresh = p_.fresh;
    for (std::int64_t first = 0, n = 0, planned = skips_ ? 0 : block; first < g_.size; first += n) {
      // A strip is whole layers, or part of one. The last takes what would be too narrow for
      // another.
      const std::int64_t rest = width_ - (first < width_ ? first : first % width_);
      n = most >= width_ ? lesser(most, g_.size - first) : rest < most + k_.lanes ? rest : most;
      for (std::int64_t e = begin; e < end; e += block) {
        p_.fresh = fresh && e == begin;
        area part{first, e, n, lesser(block, end - e)};
        scratch room = room_;
        const std::uint8_t* mask = skips_ ? shared_mask(part, room) : nullptr;
        if (mask != nullptr || part.columns != planned) plan(part.columns, mask);
        planned = mask == nullptr ? part.columns : 0;
        take_block(part, room);
      }
    }
  }

  /// Takes blocks of tuples that follow each other, such as pixels or short rows, and says how many
  /// elements that was. A line of each output is then one contiguous row, which the kernel takes
  /// for `lanes` times as many outputs. If the `n` elements end the pass, so may a short block.
  GUARDIV_NOINLINE std::int64_t take_tuples(std::int64_t begin, std::int64_t n, bool ends) {
    const std::int64_t lanes = k_.lanes;
    const std::int64_t length =
        k_.ordered
            ? (ends && g_.size >= narrowest(k_) ? lesser<std::int64_t>(n, k_.block) : k_.block)
            : lesser(lesser<std::int64_t>(k_.block, pass::unit * lanes), n - n % pass::unit);
    const std::int64_t columns = lanes * g_.size, pitch = columns * k_.block_state.field;
    std::int64_t bytes = pitch * k_.block_state.fields;
    for (int k = 0; k < p_.count; ++k) bytes += p_.inputs[k].how->per_row ? pitch : 0;
    if (length > n || length < 4 * lanes ||
        bytes > lesser(2 * stage_bytes, room_.left() - (2 << 10)))
      return 0;
    // The kernel skips through its blocks, so it takes only as many as the processor fetches ahead
    // anyway. From main memory, it fetches nothing for lines of less than a page.
    const bool fetches =
        g_.memory != traffic::cached && length % lanes == 0 && lanes * p_.inputs->at.column < 4096;
    const std::int64_t most = greater<std::int64_t>(
        lesser(
            stage_bytes / bytes,
            (fetches ? folded_group_bytes : 4 * stage_bytes) / (length * p_.inputs->at.column) + 1),
        1);
    const plane states = k_.block_state.take(room_, most * columns + lanes);
    // The first columns of a short block have one line more than the others.
    const std::int64_t lines = length / lanes, longer = (length - lines * lanes) * g_.size;
    plan_lines(lines + (longer > 0 ? 1 : 0));
    for (int k = 0; k < p_.count; ++k) {
      const plane& at = p_.inputs[k].at;
      planes_[k] = {at.data + g_.offset(p_.inputs[k], begin), length * at.column, at.row};
      offsets_[k] = spaced(k, lanes * at.column, room_);
      if (!p_.inputs[k].how->per_row) continue;
      planes_[k].data = room_.take(columns * at.row);
      __builtin_memcpy(planes_[k].data, at.data, static_cast<std::size_t>(g_.size * at.row));
      repeat_bytes(planes_[k].data, g_.size * at.row, columns * at.row);
    }
    // Every column has room for its own state, so the turns can wait in the output.
    const auto take = [&](std::int64_t blocks, std::int64_t count, const plane& to,
                          across_work work) {
      work.stack = to;
      k_.across({blocks, count, &to, planes_, k_.parameters, traffic::cached, 0, false, &work});
    };
    across_work work = all_turns({}, g_.size);
    if (longer > 0) {
      take(1, longer, states, all_turns({}, longer));
      for (int k = 0; k < p_.count; ++k) planes_[k].data += longer * planes_[k].column;
      plan_lines(lines);
      take(1, columns - longer, states.from(0, longer), all_turns({}, columns));
      work.turns = work.end;
    }
    for (std::int64_t left = n / length, blocks = 0; left > 0; left -= blocks, p_.fresh = false) {
      blocks = lesser(left, most);
      for (int f = 0; f < k_.block_state.fields; ++f)
        __builtin_memset(states.at(f, blocks * columns), 0,
                         static_cast<std::size_t>(lanes * states.column));
      for (int k = 0; fetches && k < p_.count; ++k)
        bring_near(planes_[k].data, blocks * planes_[k].row);
      take(blocks, columns, states, work);
      p_.absorb(k_.absorb, 0, g_.size, states, blocks, pitch);
      for (int k = 0; k < p_.count; ++k) planes_[k].data += blocks * planes_[k].row;
    }
    return n - n % length;
  }

 private:
  void plan_lines(std::int64_t count) {
    tree_.plan(static_cast<int>(count), k_.ordered ? 1 : 0, nullptr);
  }

  /// Also chooses the width of the kernel's rows.
  std::int64_t most_outputs(std::int64_t block, int levels) {
    width_ = g_.size > g_.width && g_.width >= narrowest(k_) ? g_.width : g_.size;
    std::int64_t staged = 0;
    for (int k = 0; k < p_.count; ++k)
      staged += way_of(k) == way::staged ? p_.inputs[k].how->held : 0;
    const std::int64_t states = levels * k_.block_state.field * k_.block_state.fields;
    const std::int64_t bytes = states + lesser<std::int64_t>(turn::most_leaves, block) * staged;
    const std::int64_t room = greater<std::int64_t>(
        room_.left() - (1 << 10) - spare() - 8 * block * lesser(p_.count, 4), 1);
    // Each layer is staged by itself, so more than fit whole would only cut its tiles smaller.
    const std::int64_t layer = width_ * (states + block * staged);
    // The kernel skips through its rows, as it does through the blocks of tuples.
    if (width_ < g_.size && 2 * layer <= room)
      return width_ *
             lesser(room / layer, 4 * stage_bytes / (width_ * block * p_.inputs->how->held) + 1);
    if (width_ * bytes <= room) return width_;
    const std::int64_t lines = width_ / (width_ * bytes / room + 1) / k_.lanes;
    return lesser(greater<std::int64_t>(lines, 1) * k_.lanes, width_);
  }

  /// The mask that all outputs share, if the tree is to leave out its holes. It ends `part` at the
  /// last element that is present, or else after one that is absent.
  const std::uint8_t* shared_mask(area& part, scratch& room) {
    const auto* const mask = reinterpret_cast<const std::uint8_t*>(
        g_.fetch(p_.inputs[p_.count - 1], {0, part.c, 1, part.columns}, false, room).data);
    while (part.columns > 8 && read<std::uint64_t>(as_bytes(mask + part.columns - 8)) == 0)
      part.columns -= 8;
    while (part.columns > 1 && mask[part.columns - 1] == 0) --part.columns;
    unmasked_ = mask[part.columns - 1] != 0;
    const bool has_holes =
        __builtin_memchr(mask, 0, static_cast<std::size_t>(part.columns - 1)) != nullptr;
    // For few outputs, a tree with holes takes longer to plan than to run under the mask.
    if (has_holes && k_.ordered && part.rows < 2 * k_.lanes + k_.lanes / 2) unmasked_ = false;
    return has_holes && unmasked_ ? mask : nullptr;
  }

  [[nodiscard]] across_work all_turns(const plane& stack, std::int64_t outputs) const {
    const turn* const end = tree_.turns + tree_.turn_count;
    return {tree_.turns, end, end - 1, offsets_, copy_of(stack), outputs, tree_.elements};
  }

  /// How many elements of a block have room, if `count` inputs take `each` bytes for one.
  [[nodiscard]] std::int64_t most_staged(const area& part, std::int64_t each, int count,
                                         const scratch& room) const {
    const std::int64_t bytes = room.left() - spare();
    if (g_.runs == nullptr) return bytes / each;
    // What is staged of each run has a line before it, and ends with a whole one. There are no more
    // such pieces than elements, or than runs.
    const std::int64_t piece = 2 * line_bytes * count, runs = part.columns / g_.run_from(0) + 2;
    return greater(bytes / (each + piece), (bytes - runs * piece) / each);
  }

  /// With no room to stage the whole block, it goes a few turns at a time.
  void take_block(const area& part, scratch room) {
    const std::int64_t columns = lesser(width_, part.rows);
    const std::int64_t rows = part.rows > width_ ? part.rows / width_ : 1;
    // States that are totals already need no second look.
    const bool are_totals = p_.fresh && k_.absorb == k_.merge;
    // Others may take the place of the first level.
    const state_size levels{k_.block_state.field, k_.block_state.fields * greater(tree_.levels, 1)};
    const plane stack = levels.take(room, part.rows);
    const plane states = are_totals ? copy_of(p_.totals).from(0, part.r) : copy_of(stack);
    across_work work = all_turns(stack, columns);
    tile t{rows, columns, &states, planes_, k_.parameters, g_.memory, 0, false, &work};
    g_.set_positions(t, part.c);
    const kernel loop = unmasked_ ? k_.across_unmasked : k_.across;
    const int count = p_.count - (unmasked_ ? 1 : 0);
    std::int64_t bytes = 0;
    for (int k = 0; k < count; ++k) bytes += bytes_of(k, part.rows, part.columns);
    if (bytes + spare() <= room.left()) {
      for (int k = 0; k < count; ++k)
        offsets_[k] = offsets_of(k, part, place(k, p_.inputs[k], part, room), room);
      loop(t);
    } else {
      const std::int64_t most = most_staged(part, bytes / part.columns, count, room);
      for (; work.turns <= work.last; work.turns = work.end) {
        scratch own = room;
        const branch some = tree_.next_branch(work.turns, work.elements, most);
        for (int k = 0; k < count; ++k)
          offsets_[k] = place_leaves(k, part, work.elements, some, own);
        work.end = work.turns + some.turns;
        loop(t);
        work.elements += some.leaves;
      }
    }
    if (unmasked_ && k_.copy_count != nullptr) {
      auto count_of_floats = static_cast<float>(tree_.leaf_count);
      double count_of_doubles = tree_.leaf_count;
      run_kernel(
          k_.copy_count, nullptr, 1, part.rows, states.from(1, 0),
          states.column == 4 ? dense(&count_of_floats, 0, 0) : dense(&count_of_doubles, 0, 0));
    }
    if (!are_totals) p_.absorb(k_.absorb, part.r, part.rows, states);
  }

  const fold_kernels& k_;
  /// Whether absent elements are left out of the tree, and so the mask out of the kernel.
  bool skips_;
  bool unmasked_ = false;
};

/// Whether the elements of all outputs are tuples that follow each other.
inline bool has_tuples(const pass& p) {
  bool tuples = p.kernels.lanes > 1 && !p.kernels.uses_positions;
  for (const source* x = p.inputs; tuples && x < p.inputs + p.count; ++x) {
    tuples = x->is_plain() && x->at.row == x->how->held && x->gap == 0 &&
             (x->how->per_row || x->at.column == p.g.size * x->at.row);
  }
  return tuples;
}

/// Whether the inputs are `packed` layers that do not fill a register.
inline bool has_narrow_layers(const pass& p) {
  const std::int64_t lanes = narrowest(p.kernels);
  bool narrow = p.g.packed && p.g.width < lanes && p.g.size >= 4 * lanes &&
                p.kernels.total.field % p.inputs->how->stored == 0;
  for (const source* x = p.inputs; narrow && x < p.inputs + p.count; ++x)
    narrow = x->is_plain() && x->gap != 0;
  return narrow;
}

/// Takes in all elements of such layers, as if each filled a register, and then drops the totals of
/// the other lanes. Those come after a layer's own, or near the end of the group, before them.
GUARDIV_NOINLINE inline void walk_narrow_layers(const pass& p, scratch room) {
  const group& g = p.g;
  const state_size total = p.kernels.total;
  const std::int64_t layers = g.size / g.width, others = narrowest(p.kernels) - g.width;
  group wide = g;
  wide.width += others;
  const std::int64_t pitch = wide.width * total.field, size = p.inputs->how->stored;
  // The outputs fill four registers, so a part of at most half has one of them before or after it.
  const std::int64_t most =
      lesser(layers / 2, greater<std::int64_t>(stage_bytes / 2 / (pitch * total.fields), 1));
  source* const inputs = room.take<source>(p.count);
  const pass all{p.kernels, wide, inputs, p.count, total.take(room, most * wide.width)};
  for (std::int64_t first = 0, n = 0; first < layers; first += n) {
    n = lesser(most, layers - first), wide.size = n * wide.width;
    const std::int64_t before = (layers - first - n) * g.width < others ? others : 0;
    for (int k = 0; k < p.count; ++k) {
      source& x = inputs[k] = p.inputs[k];
      x.at.data += first * (g.width * x.at.row + x.gap) - before * x.at.row;
      x.gap -= others * x.at.row;
    }
    across_walk(all, room).run(0, g.count);
    for (int f = 0; f < total.fields; ++f) {
      const std::int64_t columns = g.width * total.field / size;
      run_kernel(p.inputs->how->copy(), nullptr, n, columns,
                 dense(p.totals.at(f, first * g.width), columns, size),
                 {all.totals.at(f, before), pitch, size});
    }
  }
}

/// Takes in a piece from `begin` on, if lanes can have an output each, and says how long it was.
GUARDIV_ENGINE_ENTRY std::int64_t walk_across(const pass& p, std::int64_t begin, std::int64_t end,
                                              scratch room) {
  // Many short rows are turned for a fold in no order, since no kernel along rows takes them well.
  const bool turns_rows = !p.kernels.ordered && p.g.count < short_count && p.g.size >= short_count;
  const bool fills_lanes = (p.g.across || turns_rows) && p.g.size >= narrowest(p.kernels);
  const std::int64_t n = lesser(end - begin, p.g.run_from(begin));
  // With no order to keep, a walk reads rows as they lie anyway.
  if (n >= 4 * p.kernels.lanes && (p.kernels.ordered || p.g.size < p.kernels.lanes) &&
      has_tuples(p)) {
    if (const std::int64_t taken = across_walk(p, room).take_tuples(begin, n, begin + n == end))
      return taken;
  }
  if (fills_lanes && p.fresh && end - begin == p.g.count && has_narrow_layers(p)) {
    walk_narrow_layers(p, room);
  } else if (fills_lanes) {
    across_walk(p, room).run(begin, end);
  }
  return fills_lanes ? end - begin : 0;
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
