#pragma once

#include <guardiv/cpu/panel.hpp>

// One pass of an accumulator over a group, in the order of plan/order.hpp. Nothing here depends on
// types.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The size of a state, in memory that has a row for each field.
struct state_size {
  std::int64_t field;
  int fields;

  /// Room for `count` states.
  GUARDIV_HOST_INLINE plane take(scratch& room, std::int64_t count) const {
    const std::int64_t row = (count * field + 63) & -64;
    return {room.take(fields * row), row, field};
  }
};

/// An accumulator with its types erased.
struct fold_kernels {
  kernel along;
  kernel across;
  /// The first takes the states of blocks into totals, and the second other totals.
  kernel absorb;
  kernel merge;
  const void* parameters;
  state_size block_state;
  state_size total;
  /// The lanes of a line, and the elements of a block.
  int lanes;
  int block;
  bool ordered;
};

/// Takes some elements of each output of a panel into their totals.
class fold_walk {
 public:
  fold_walk(const fold_kernels& kernels, const group& outputs, const source* inputs, int count,
            const plane& totals, scratch room)
      : k_(kernels),
        o_(outputs),
        inputs_(inputs),
        count_(count),
        totals_(totals),
        room_(room),
        planes_(room_.take<plane>(count)),
        offsets_(room_.take<std::int64_t>(count * leaves)) {}

  GUARDIV_NOINLINE void run(bool across, std::int64_t begin, std::int64_t end) {
    if (across && o_.size >= k_.lanes) return go_across(begin, end);
    for (std::int64_t n = 0; begin < end; begin += n, fresh_ = false) {
      n = take_tuples(begin, lesser(end - begin, o_.run_from(begin)));
      if (n == 0) n = go_along(begin, end);
    }
  }

  /// Takes `blocks` states, which are `pitch` bytes apart, into the total of each of `count`
  /// outputs.
  static void absorb(kernel work, const void* parameters, const plane& totals, std::int64_t count,
                     const plane& states, std::int64_t blocks, std::int64_t pitch, bool fresh) {
    const plane from[] = {states, {nullptr, pitch, 0}};
    work({blocks, count, &totals, from, parameters, traffic::cached, 0, fresh});
  }

 private:
  static constexpr int leaves = block_tree::most_leaves;
  /// A multiple of every block that has an order.
  static constexpr std::int64_t unit = 256;

  /// Takes in a piece from `begin` on, and says how long it was. It ends where a block does, so a
  /// block that the end of a run cuts is staged.
  std::int64_t go_along(std::int64_t begin, std::int64_t end) {
    const std::int64_t block = lesser<std::int64_t>(k_.block, unit);
    std::int64_t n = lesser(end - begin, o_.run_from(begin));
    if (begin + n < end) n -= n % block;
    if (o_.run_from(0) < lesser(2 * unit, o_.count)) n = end - begin;
    n = n == 0 ? lesser(block, end - begin) : n;
    // A piece shorter than a line has nothing to step back over.
    const auto in_place = [&](const source& x) {
      return n >= k_.lanes && o_.lies_in_place(x, {0, begin, o_.size, n}, false);
    };
    std::int64_t bytes = 0;
    for (int k = 0; k < count_; ++k)
      bytes += inputs_[k].how->per_row || in_place(inputs_[k])
                   ? 0
                   : greater(inputs_[k].how->held, inputs_[k].how->stored);
    std::int64_t height = o_.size;
    if (bytes > 0) {
      // A transposition needs several outputs at a time, to use whole cache lines.
      const std::int64_t capacity = lesser(2 * stage_bytes, room_.left() / 2) / bytes;
      const bool turns = stride_order(inputs_->at.row) < stride_order(inputs_->at.column);
      n = lesser(n, greater(capacity / (turns ? lesser<std::int64_t>(o_.size, 8) : 1) / unit * unit,
                            block));
      height = greater<std::int64_t>(capacity / n, 1);
      if (height > 4) height -= height % 4;
    }
    for (std::int64_t top = 0; top < o_.size; top += height) {
      const area part{top, begin, lesser(height, o_.size - top), n};
      scratch room = room_;
      for (int k = 0; k < count_; ++k) {
        const source& x = inputs_[k];
        planes_[k] = x.how->per_row ? x.at.from(top, 0)
                     : in_place(x)  ? o_.fetch(x, part, false, room)
                                    : o_.gather(x, part, false, room);
      }
      const plane to = totals_.from(0, top);
      k_.along({part.rows, n, &to, planes_, k_.parameters, traffic::cached, 0, fresh_});
    }
    return n;
  }

  /// The same for the whole blocks of short tuples that follow each other, such as pixels. A line
  /// of each output is then one contiguous row, which the kernel across takes for `lanes` times as
  /// many outputs.
  std::int64_t take_tuples(std::int64_t begin, std::int64_t n) {
    const std::int64_t length =
        k_.ordered ? k_.block : lesser<std::int64_t>(k_.block, n - n % unit);
    bool tuples = o_.size > 1 && k_.lanes > 1 && length > 0 && n >= length;
    for (int k = 0; k < count_; ++k) {
      const source& x = inputs_[k];
      tuples = tuples && x.is_plain() && x.at.row == x.how->held &&
               (x.how->per_row || x.at.column == o_.size * x.at.row);
    }
    if (!tuples) return 0;
    const std::int64_t columns = k_.lanes * o_.size;
    const std::int64_t pitch = columns * k_.block_state.field;
    // The kernel skips through its blocks, so it takes only as many as the processor fetches ahead
    // anyway.
    const std::int64_t most = lesser(stage_bytes / (pitch * k_.block_state.fields),
                                     4 * stage_bytes / (length * inputs_->at.column) + 1);
    const std::int64_t blocks = lesser(n / length, most);
    if (blocks == 0) return 0;
    scratch room = room_;
    const plane states = k_.block_state.take(room, blocks * columns + k_.lanes);
    for (int f = 0; f < k_.block_state.fields; ++f)
      __builtin_memset(states.at(f, blocks * columns), 0,
                       static_cast<std::size_t>(k_.lanes * states.column));
    for (int k = 0; k < count_; ++k) {
      const plane& at = inputs_[k].at;
      planes_[k] = {at.data + o_.offset(inputs_[k], begin), length * at.column, at.row};
      for (int i = 0; i < leaves; ++i) offsets_[k * leaves + i] = i * k_.lanes * at.column;
      if (!inputs_[k].how->per_row) continue;
      planes_[k].data = room.take(columns * at.row);
      __builtin_memcpy(planes_[k].data, at.data, static_cast<std::size_t>(o_.size * at.row));
      repeat_bytes(planes_[k].data, o_.size * at.row, columns * at.row);
    }
    plane stack[] = {states, states, states};
    turn work{0, 0, pitch, offsets_};
    tile t{blocks, columns, stack, planes_, k_.parameters, traffic::cached, 0, false, &work};
    for (std::int64_t left = length / k_.lanes; left > 0; left -= 8, work.merges = 1) {
      work.present = (1U << lesser<std::int64_t>(left, 8)) - 1;
      k_.across(t);
      for (int k = 0; k < count_; ++k) planes_[k].data += 8 * k_.lanes * inputs_[k].at.column;
    }
    work = {0, 2, pitch, offsets_};
    for (std::int64_t half = columns / 2; half >= o_.size; half /= 2) {
      stack[2] = states.from(0, half);
      t.columns = (half + k_.lanes - 1) & -k_.lanes;
      k_.across(t);
    }
    absorb(k_.absorb, k_.parameters, totals_, o_.size, states, blocks, pitch, fresh_);
    return blocks * length;
  }

  /// Runs the turns of each block on a stack of states, for as many outputs at a time as those have
  /// room.
  void go_across(std::int64_t begin, std::int64_t end) {
    const std::int64_t block = lesser<std::int64_t>(k_.block, unit);
    const int turns = block_tree(static_cast<int>(lesser(block, end - begin)), k_.lanes).turns();
    levels_ = k_.ordered ? bit_width(static_cast<unsigned>(turns)) : 2;
    std::int64_t bytes = levels_ * k_.block_state.field * k_.block_state.fields;
    for (int k = 0; k < count_; ++k)
      bytes += way_of(k) == way::staged
                   ? lesser<std::int64_t>(leaves, 2 * o_.count) * inputs_[k].how->held
                   : 0;
    // Even strips of whole lines. The last takes what would be too narrow for another.
    const std::int64_t room = room_.left() - (2 << 10);
    std::int64_t width = o_.size;
    if (width * bytes > room)
      width = greater<std::int64_t>(
                  o_.size / (o_.size * bytes / greater<std::int64_t>(room, 1) + 1) / k_.lanes, 1) *
              k_.lanes;
    for (std::int64_t first = 0, n = 0; first < o_.size; first += n) {
      n = o_.size - first < width + k_.lanes ? o_.size - first : width;
      scratch own = room_;
      for (int i = 0; i < levels_; ++i) stack_[i] = k_.block_state.take(own, n);
      for (std::int64_t e = begin; e < end; e += block) {
        const plane states = take_block({first, e, n, lesser(block, end - e)}, own);
        absorb(k_.absorb, k_.parameters, totals_.from(0, first), n, states, 1, 0, e == begin);
      }
    }
  }

  /// An input is `shared` if all outputs have the same element, as with one weight for each token.
  enum class way { direct, shared, staged };

  [[nodiscard]] way way_of(int k) const {
    const source& x = inputs_[k];
    return x.is_plain() && x.at.row == x.how->held ? way::direct
           : x.repeats()                           ? way::shared
                                                   : way::staged;
  }

  /// Gives the states of a block.
  plane take_block(const area& part, scratch room) {
    const auto n = static_cast<int>(part.columns);
    const block_tree tree(n, k_.lanes);
    const int some = k_.ordered ? tree.leaves() : 8;
    int index[leaves];
    for (int i = 0; i < leaves; ++i) index[i] = i >= some ? n : k_.ordered ? tree.index(i) : i;
    plane* const shared = room.take<plane>(count_);
    bool even = o_.runs == nullptr;
    for (int k = 0; k < count_; ++k) {
      if (way_of(k) == way::shared)
        shared[k] = o_.fetch(inputs_[k], {0, part.c, 1, n}, false, room);
      even = even && way_of(k) == way::direct;
      for (int i = 0; i < leaves; ++i) offsets_[k * leaves + i] = index[i] * inputs_[k].at.column;
    }
    plane states[levels_at_most];
    const auto first_of = [&](int t) { return k_.ordered ? tree.index(t * some) : t * some; };
    for (int t = 0, turns = k_.ordered ? tree.turns() : (n - 1) / some + 1; t < turns; ++t) {
      const int first = first_of(t);
      turn work{0, k_.ordered ? __builtin_ctz(~static_cast<unsigned>(t)) : lesser(t, 1), 0,
                offsets_};
      work.present = (1U << some) - 1;
      for (int i = 0; first + index[some - 1] >= n && i < some; ++i)
        work.present ^= (first + index[i] < n ? 0U : 1U) << i;
      scratch own = room;
      for (int k = 0; k < count_; ++k) {
        const plane& at = inputs_[k].at;
        planes_[k] = {advanced(at.data, part.r * at.row + (part.c + first) * at.column), 0, at.row};
        if (!even && !inputs_[k].how->per_row)
          place_leaves(k, part, first, index, work.present, shared[k], own);
      }
      // A tree waits on a level for each turn that is complete. Other states go back and forth
      // between two.
      states[0] = stack_[k_.ordered ? work.merges : t % 2];
      for (int m = 0; m < work.merges; ++m) states[m + 1] = stack_[k_.ordered ? m : 1 - t % 2];
      const int next = t + 1 < turns ? first_of(t + 1) : n;
      const std::int64_t ahead =
          even && o_.memory != traffic::cached ? (next - first) * inputs_->at.column : 0;
      k_.across(
          {1, part.rows, states, planes_, k_.parameters, traffic::cached, ahead, false, &work});
    }
    return states[0];
  }

  /// Finds or stages the leaves of one input for a turn.
  GUARDIV_NOINLINE void place_leaves(int k, const area& part, int first, const int* index,
                                     unsigned present, const plane& shared, scratch& room) {
    const source& x = inputs_[k];
    const way how = way_of(k);
    if (how == way::direct && (o_.runs == nullptr || x.array == nullptr)) return;
    const std::int64_t size = x.how->held;
    const std::int64_t pitch = how == way::shared ? line_bytes : part.rows * size;
    planes_[k] = how == way::direct ? plane{x.at.at(part.r), 0, size}
                                    : plane{room.take(__builtin_popcount(present) * pitch), 0,
                                            how == way::shared ? 0 : size};
    std::int64_t used = 0;
    for (int i = 0; i < leaves; ++i) {
      const int e = first + index[i];
      if (e >= part.columns) continue;
      offsets_[k * leaves + i] = how == way::direct ? o_.offset(x, part.c + e) : used;
      if (how == way::shared) fill_line(planes_[k].data + used, shared.data + e * size, size);
      if (how == way::staged) {
        scratch spare = room;
        const source row = o_.place(x, part.r, part.c + e, panel::rows_are::elements, spare);
        stage(row, {0, 0, 1, part.rows}, dense(planes_[k].data + used, part.rows, size), spare);
      }
      used += pitch;
    }
  }

  static constexpr int levels_at_most = 6;

  const fold_kernels& k_;
  const group& o_;
  const source* inputs_;
  int count_;
  plane totals_;
  scratch room_;
  plane* planes_;
  std::int64_t* offsets_;
  bool fresh_ = true;
  int levels_ = 0;
  plane stack_[levels_at_most];
};

/// Leaves in `totals` those after all elements, of which there is at least one. Threads share the
/// chunks.
GUARDIV_NOINLINE inline void fold_group(fold_kernels k, const group& g, const source* inputs,
                                        int count, bool fuses, const plane& totals) {
  scratch room = *g.room;
  if (fuses) {
    source* const leaves = room.take<source>(most_fused_arrays);
    int found = 0;
    for (const source* x = inputs; x < inputs + count; ++x) {
      for (int i = 0; i < (x->made != nullptr ? x->made->inputs : 1); ++i)
        leaves[found++] = x->made != nullptr ? x->leaves[i] : *x;
    }
    inputs = leaves, count = found;
    bool twice = g.fused->twice[0] != nullptr && g.runs == nullptr;
    for (const source *x = leaves, *y = x + count / 2; twice && y < leaves + count; ++x, ++y)
      twice = x->how == y->how && x->at.data == y->at.data && x->at.row == y->at.row &&
              x->at.column == y->at.column;
    const kernel* const loops = twice ? g.fused->twice : g.fused->each;
    k.along = loops[0], k.across = loops[1], k.parameters = g.fused->parameters;
    if (twice) count /= 2;
  }
  if (g.count <= threshold.chunk)
    return fold_walk(k, g, inputs, count, totals, room).run(g.across, 0, g.count);
  const std::int64_t length = chunk_length(g.count, threshold.chunk);
  const std::int64_t chunks = (g.count - 1) / length + 1;
  const int pieces = g.threads->pieces_for(g.count * g.size * inputs->how->held, chunks);
  // One thread merges each chunk at once. Several keep them all, to be merged in the same order.
  const plane first = k.total.take(room, g.size);
  const std::int64_t bytes = pieces == 1 ? 0 : first.row * k.total.fields;
  const buffer kept = pieces == 1 ? buffer() : buffer(chunks * bytes);
  const plane parts{pieces == 1 ? first.data : kept.get(), first.row, first.column};
  g.threads->share(pieces, chunks, room, [&](std::int64_t begin, std::int64_t end, scratch own) {
    for (std::int64_t i = begin; i < end; ++i) {
      fold_walk(k, g, inputs, count, {parts.data + i * bytes, parts.row, parts.column}, own)
          .run(g.across, i * length, lesser(g.count, (i + 1) * length));
      if (pieces == 1)
        fold_walk::absorb(k.merge, k.parameters, totals, g.size, parts, 1, 0, i == 0);
    }
  });
  if (pieces > 1)
    fold_walk::absorb(k.merge, k.parameters, totals, g.size, parts, chunks, bytes, true);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
