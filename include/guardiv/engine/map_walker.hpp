#pragma once

#include <guardiv/engine/feed.hpp>
#include <guardiv/engine/workers.hpp>

// Walks the kernel of a map over arrays of any layout. Nothing here depends on their types.

namespace guardiv::detail::inline GUARDIV_ABI {

struct map_job {
  /// The outputs, then the inputs.
  feed* feeds;
  int outputs;
  int count;
  kernel general;
  const void* parameters = nullptr;
  /// If not null, it takes one value for each row of the `per_row` inputs, where they allow.
  kernel by_rows = nullptr;
  workers threads = {};
  traffic memory = traffic::cached;

  /// The array whose strides order the loops: the first output, or else the first input.
  [[nodiscard]] const strided& leader() const {
    return *feeds[feeds[0].array != nullptr ? 0 : outputs].array;
  }

  /// The loops over `shape`, which every array broadcasts to.
  [[nodiscard]] loop_nest loops(const dims& shape, scratch room) const {
    auto* arrays = room.take<const strided*>(count + 1);
    arrays[0] = &leader();
    for (int k = 0; k < count; ++k) arrays[k + 1] = feeds[k].array;
    return {shape, arrays, count + 1};
  }
};

/// Runs a job over the two innermost loops of a nest at a time, in blocks that fit its stages.
class map_walker {
 public:
  /// A contiguous row of this length and of the kernel's type is never staged.
  static constexpr std::int64_t long_row = 64;

  map_walker(const map_job& job, const loop_nest& nest, scratch room)
      : job_(job),
        nest_(nest),
        ports_(room.take<port>(job.count)),
        planes_(room.take<plane>(job.count)) {
    const bool transposed = arrange_loops();
    const std::int64_t rows = block_rows_ = nest_.extent(1);
    const std::int64_t columns = block_columns_ = nest_.extent(0);
    const strided& leader = job.leader();
    // Short rows would be all tail, so a block of them is run as one long row. If that takes a copy
    // of the leader too, only rows that fill no register are worth it.
    const bool packed = is_dense(inner_plane(nest_, leader, 0), rows, columns, leader.element_size);
    periodic_ = flat_ = rows > 1 && columns < (packed ? long_row : 8);
    by_rows_ = job.by_rows != nullptr;
    for (int k = 0; k < job.count; ++k) {
      const feed& x = job.feeds[k];
      ports_[k] = {x.array == nullptr ? plane{} : inner_plane(nest_, *x.array, 0), false, {}};
      const plane& p = ports_[k].whole;
      if (x.row_size != 0 && (p.column != 0 || (flat_ && p.row != 0))) by_rows_ = false;
    }
    int stages = 0;
    std::int64_t widest = 1;
    for (int k = 0; k < job.count; ++k) {
      const feed& x = job.feeds[k];
      if (x.array == nullptr) continue;
      const plane& p = ports_[k].whole;
      const bool direct =
          x.feeds_directly(p, columns) && (!flat_ || is_dense(p, 2, columns, x.size));
      ports_[k].staged = by_rows_ && x.row_size != 0 ? x.row_convert != nullptr : !direct;
      stages += ports_[k].staged ? 1 : 0;
      periodic_ = periodic_ && (!ports_[k].staged || p.row == 0);
      widest = greater(widest, greater(x.widest(), x.row_size));
    }
    if (stages == 0) return;
    const std::int64_t bytes =
        greater<std::int64_t>(lesser(stage_bytes, room.left() / (stages + 1) & -64), 8 * long_row);
    spare_ = room.take(bytes);
    for (int k = 0; k < job.count; ++k) {
      if (ports_[k].staged) ports_[k].buffer.memory = room.take(bytes);
    }
    choose_blocks(bytes / widest, transposed && !flat_);
  }

  void run() {
    const std::int64_t rows = nest_.extent(1);
    const std::int64_t columns = nest_.extent(0);
    for (std::int64_t step = 0, steps = nest_.steps(2); step < steps; ++step) {
      for (int k = 0; step > 0 && k < job_.count; ++k) {
        if (const strided* x = job_.feeds[k].array)
          ports_[k].whole.data = x->data + nest_.offset(*x, step, 2);
      }
      const std::int64_t blocks = periodic_ ? rows / block_rows_ : 0;
      if (blocks > 0) run_block(0, 0, block_rows_, columns, blocks);
      for (std::int64_t r = blocks * block_rows_; r < rows; r += block_rows_) {
        for (std::int64_t c = 0; c < columns; c += block_columns_)
          run_block(r, c, lesser(block_rows_, rows - r), lesser(block_columns_, columns - c), 1);
      }
    }
    if (job_.memory == traffic::stream) finish_streaming();
  }

 private:
  /// Where one operand is in its array, and its way to the kernel.
  struct port {
    plane whole;
    bool staged;
    stage buffer;
  };

  /// A multiple of this many elements leaves no kernel a tail.
  static constexpr std::int64_t whole_registers = 32;

  /// Chooses the second loop, and says whether some operand is contiguous along it and not the
  /// first.
  bool arrange_loops() {
    for (int k = 1; k < job_.count && nest_.depth() >= 2; ++k) {
      const strided* x = job_.feeds[k].array;
      const std::int64_t column = x == nullptr ? 0 : nest_.stride(*x, 0);
      for (int level = 1; column != 0 && level < nest_.depth(); ++level) {
        if (nest_.stride(*x, level) != x->element_size ||
            stride_order(column) <= stride_order(x->element_size))
          continue;
        nest_.swap(1, level);
        return true;
      }
    }
    // A smaller tile takes less time than setting it up does.
    constexpr std::int64_t small_tile = 256;
    if (nest_.extent(0) * nest_.extent(1) < small_tile) nest_.bring_longest_to(1);
    return false;
  }

  /// A block for a transposition is kept nearly square, so that both sides use whole cache lines.
  void choose_blocks(std::int64_t capacity, bool square) {
    const std::int64_t side =
        greater<std::int64_t>(capacity / lesser(block_rows_, whole_registers) / 16 * 16, 16);
    block_columns_ = lesser(block_columns_, square ? side : capacity);
    block_rows_ = capacity / block_columns_;
    if (block_rows_ > whole_registers) block_rows_ -= block_rows_ % whole_registers;
    // A short pattern is soon made, but only long rows stream well.
    if (periodic_ && job_.memory == traffic::cached)
      block_rows_ = lesser(block_rows_, 4 * whole_registers);
  }

  GUARDIV_NOINLINE void run_block(std::int64_t r, std::int64_t c, std::int64_t rows,
                                  std::int64_t columns, std::int64_t blocks) {
    tile t{flat_ ? blocks : rows,
           flat_ ? rows * columns : columns,
           planes_,
           planes_ + job_.outputs,
           job_.parameters,
           job_.memory};
    for (int k = 0; k < job_.count; ++k) {
      const feed& x = job_.feeds[k];
      port& at = ports_[k];
      plane& p = planes_[k] = at.whole.from(r, c);
      if (at.staged && k < job_.outputs) {
        p = dense(at.buffer.memory, columns, x.size);
        t.memory = lesser(t.memory, traffic::prefetch);
      } else if (at.staged && by_rows_ && x.row_size != 0) {
        p = {at.buffer.fetch(x.by_row(), {p.data, 0, p.row}, 1, flat_ ? 1 : rows, spare_).data,
             x.row_size, 0};
      } else if (at.staged) {
        p = at.buffer.fetch(x, p, rows, columns, spare_);
      }
      if (flat_) p.row *= at.staged ? 0 : rows;
    }
    (by_rows_ ? job_.by_rows : job_.general)(t);
    for (int k = 0; k < job_.outputs; ++k) {
      const feed& x = job_.feeds[k];
      if (!ports_[k].staged) continue;
      transfer(x, true, ports_[k].whole.from(r, c), dense(planes_[k].data, columns, x.size), rows,
               columns, spare_);
    }
  }

  const map_job& job_;
  loop_nest nest_;
  port* ports_;
  plane* planes_;
  std::byte* spare_ = nullptr;
  std::int64_t block_rows_;
  std::int64_t block_columns_;
  bool flat_;
  bool by_rows_;
  /// All that is staged is the same in every block, so one call takes all the blocks as its rows.
  bool periodic_;
};

/// Runs a job over `shape`, which is not empty and which every array broadcasts to.
GUARDIV_NOINLINE inline void walk(const map_job& job, const dims& shape, scratch room) {
  std::int64_t bytes = 0;
  for (int k = 0; k < job.count; ++k) bytes += job.feeds[k].size;
  const loop_nest nest = job.loops(shape, room);
  // Threads share the outermost loop that is long enough to share evenly, or else the longest.
  constexpr std::int64_t even = 64;
  int level = 0;
  for (int i = 1; i < nest.depth(); ++i) {
    if (nest.extent(i) >= lesser(nest.extent(level), even)) level = i;
  }
  const int pieces = job.threads.pieces_for(lesser(nest.steps(), std::int64_t{1} << 50) * bytes,
                                            nest.extent(level));
  job.threads.share(
      pieces, nest.extent(level), room, [&](std::int64_t begin, std::int64_t end, scratch own) {
        map_walker(job, pieces == 1 ? nest : nest.narrowed(level, begin, end - begin), own).run();
      });
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
