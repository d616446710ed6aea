#pragma once

#include <guardiv/engine/pass.hpp>

// A pass over one row of outputs, each of which has many elements.

namespace guardiv::detail::inline GUARDIV_ABI {

class along_walk {
 public:
  along_walk(pass& work, const outputs& o) : pass_(work), kernels_(work.kernels), o_(o) {}

  /// Takes in elements [begin, end), a piece at a time. A piece ends where a block does, so one
  /// that is cut by the end of a run is staged.
  GUARDIV_NOINLINE void run(std::int64_t begin, std::int64_t end) {
    bool contiguous = true;
    bool tuples = o_.size > 1 && kernels_.lanes > 1 && !kernels_.uses_positions;
    for (int k = 0; k < pass_.inputs; ++k) {
      const site& at = pass_.site_of(o_, k);
      const std::int64_t size = pass_.feeds[k].size;
      contiguous = contiguous && lies_in_place(k);
      tuples = tuples && pass_.is_direct(k) && at.output == size && at.element == o_.size * size;
    }
    const bool any_cut = kernels_.uses_positions || (!kernels_.ordered && kernels_.lanes > 1);
    const bool long_runs =
        kernels_.uses_positions || o_.run_from(0) >= lesser<std::int64_t>(o_.count(), 2 * unit);
    for (std::int64_t n = 0; begin < end; begin += n, pass_.fresh = false) {
      n = lesser(end - begin, o_.run_from(begin));
      if (begin + n < end && !any_cut) n -= n % kernels_.block;
      const bool within_run = long_runs && n > 0;
      if (!within_run)
        n = long_runs ? lesser<std::int64_t>(end - begin, kernels_.block) : end - begin;
      if (const std::int64_t done = tuples && within_run ? take_tuples(begin, n) : 0) {
        n = done;
      } else {
        within_run_ = within_run && n >= kernels_.lanes;
        n = take_rows(begin, n, contiguous && within_run_);
      }
    }
  }

 private:
  /// A multiple of every block that has an order.
  static constexpr std::int64_t unit = 256;

  [[nodiscard]] bool lies_in_place(int k) const {
    return pass_.is_direct(k) && pass_.site_of(o_, k).element == pass_.feeds[k].size;
  }

  /// Takes in the start of a piece, and says how many elements that was.
  std::int64_t take_rows(std::int64_t begin, std::int64_t n, bool direct) {
    scratch room = o_.room;
    const std::int64_t most_states =
        block_state_bytes >>
        bit_width(static_cast<std::uint64_t>(kernels_.block_state.bytes() - 1));
    const plane states = kernels_.block_state.take(room, most_states);
    auto* const inputs = room.take<plane>(pass_.inputs + 1);
    n = lesser(n, most_states * kernels_.block);
    std::int64_t height = o_.size;
    const bool in_turn = direct && interleaves(o_.memory) && o_.size > 1 &&
                         !kernels_.uses_positions && most_states >= interleaved_places &&
                         n * pass_.feeds->size >= page_bytes;
    if (in_turn) {
      height = lesser(height, interleaved_places);
      n = lesser(n, most_states / interleaved_places * kernels_.block);
    } else if (!direct) {
      const std::int64_t capacity =
          lesser(2 * stage_bytes, o_.usable(room)) / pass_.staging_bytes();
      // A transposition needs several outputs at a time, to use whole cache lines.
      const site& values = pass_.site_of(o_, 0);
      const bool turns = stride_order(values.output) < stride_order(values.element);
      n = lesser(n, greater(capacity / (turns ? lesser<std::int64_t>(o_.size, 8) : 1) / unit * unit,
                            kernels_.ordered ? kernels_.block : unit));
      height = greater<std::int64_t>(capacity / n, 1);
      if (height > 4) height -= height % 4;
    }
    const std::int64_t blocks =
        ((n - 1) >> __builtin_ctz(static_cast<unsigned>(kernels_.block))) + 1;
    const bool absorbs = kernels_.absorb != nullptr;
    if (absorbs && height * blocks > most_states) height = lesser(height, most_states / blocks);
    for (std::int64_t top = 0; top < o_.size; top += height) {
      const std::int64_t rows = lesser(height, o_.size - top);
      outputs some = o_;
      some.room = room;
      if (!direct) some = some.part(top, rows);
      for (int k = 0; k < pass_.inputs; ++k) {
        const site& at = pass_.site_of(o_, k);
        inputs[k] =
            direct || (within_run_ && lies_in_place(k))
                ? plane{at.data + top * at.output + o_.offset(at, begin), at.output, at.element}
                : some.fetch(pass_.feeds[k], pass_.site_of(some, k), begin, n, false, some.room);
      }
      inputs[pass_.inputs] = pass_.centres_from(top, 1);
      const plane to = absorbs ? states : pass_.totals.from(0, top);
      kernels_.along({rows, n, &to, inputs, pass_.parameters, in_turn ? o_.memory : traffic::cached,
                      false, pass_.positions_from(o_, begin)});
      if (absorbs)
        pass_.absorb(top, rows, {states.data, states.row, (in_turn ? 1 : blocks) * states.column},
                     blocks, (in_turn ? rows : 1) * states.column, kernels_.absorb);
    }
    return n;
  }

  /// The same for short tuples that follow each other, such as pixels. A line of each output is
  /// then one contiguous row, which the kernel across takes for `lanes` times as many outputs, a
  /// few blocks at a time. It leaves a block that ends within a line.
  GUARDIV_NOINLINE std::int64_t take_tuples(std::int64_t begin, std::int64_t n) {
    const std::int64_t columns = kernels_.lanes * o_.size;
    const std::int64_t pitch = columns * kernels_.block_state.field;
    scratch room = o_.room;
    const std::int64_t most = lesser(o_.usable(room) - columns * kernels_.lane, stage_bytes) /
                              (pitch * kernels_.block_state.fields);
    const std::int64_t length = n >= kernels_.block ? kernels_.block
                                : kernels_.ordered  ? 0
                                                    : n - n % kernels_.lanes;
    if (length == 0 || most <= 0 || kernels_.absorb == nullptr) return 0;
    // The kernel skips through its blocks, so from far memory it takes only as many as are fetched
    // ahead anyway.
    const std::int64_t fetched = o_.memory == traffic::cached
                                     ? most
                                     : prefetch_bytes / (length * pass_.site_of(o_, 0).element) + 1;
    const std::int64_t blocks = lesser(n / length, lesser(most, fetched));
    const plane states = kernels_.block_state.take(room, blocks * columns);
    auto* const inputs = room.take<plane>(pass_.inputs + 1);
    auto* const offsets = room.take<std::int64_t>(pass_.inputs * most_leaves);
    if (pass_.centres != nullptr) {
      inputs[pass_.inputs] = {room.take(columns * kernels_.lane), 0, kernels_.lane};
      __builtin_memcpy(inputs[pass_.inputs].data, pass_.centres,
                       static_cast<std::size_t>(o_.size * kernels_.lane));
      repeat_bytes(inputs[pass_.inputs].data, o_.size * kernels_.lane, columns * kernels_.lane);
    }
    plane stack[] = {states, states, states};
    branch work{0, 0, pitch, offsets};
    tile t{blocks, columns, stack, inputs, pass_.parameters, o_.memory, false, {}, &work};
    for (std::int64_t line = 0, lines = length / kernels_.lanes; line < lines;
         line += work.leaves, work.merges = 1) {
      work.leaves =
          static_cast<int>(lesser<std::int64_t>(lines - line, kernels_.ordered ? most_leaves : 32));
      for (int k = 0; k < pass_.inputs; ++k) {
        const site& at = pass_.site_of(o_, k);
        inputs[k] = {at.data + o_.offset(at, begin), length * at.element, at.output};
        for (int i = 0; i < most_leaves; ++i)
          offsets[k * most_leaves + i] = (line + i) * kernels_.lanes * at.element;
      }
      kernels_.across(t);
    }
    work = {0, 2, pitch, offsets};
    for (std::int64_t half = columns / 2; half >= o_.size; half /= 2) {
      stack[2] = states.from(0, half);
      t.columns = (half + pass_.register_lanes() - 1) & -pass_.register_lanes();
      kernels_.across(t);
    }
    pass_.absorb(0, o_.size, states, blocks, pitch, kernels_.absorb);
    return blocks * length;
  }

  pass& pass_;
  const pass_kernels& kernels_;
  const outputs& o_;
  /// Whether the piece is in one run, and has a line for its last to step back over.
  bool within_run_ = false;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
