#pragma once

#include <guardiv/cpu/walker.hpp>
#include <guardiv/cpu/workers.hpp>

// The way to the elements of some outputs. Nothing here depends on their types.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Fills a line with an element of `size` bytes.
inline void fill_line(std::byte* to, const std::byte* element, std::int64_t size) {
  const std::uint64_t word = size == 1   ? read<std::uint8_t>(element) * 0x0101010101010101U
                             : size == 2 ? read<std::uint16_t>(element) * 0x0001000100010001U
                             : size == 4 ? read<std::uint32_t>(element) * 0x0000000100000001U
                                         : read<std::uint64_t>(element);
  for (int at = 0; at < line_bytes; at += 8) write(to + at, word);
}

/// Some outputs by their elements. In the plane of a source, a row is an output and a column an
/// element; and so in an `area`.
struct panel {
  std::int64_t size;
  std::int64_t count;
  /// Null if the elements of an output are evenly spaced. Otherwise they are the steps of these
  /// loops, and only those of one turn of the innermost, a run, are.
  const loop_nest* runs = nullptr;
  /// Likewise only the outputs of one layer, which has this many, are evenly spaced.
  std::int64_t width = limits<std::int64_t>::max();
  /// Null, or the number of elements of each output, of which `count` is the greatest. Such a panel
  /// is **ragged**: it has no runs or layers, and whatever it stages has `count` elements in each
  /// row. No row of it waits for the one before, as it would in a group of its own.
  const std::int64_t* ends = nullptr;
  /// Null if the elements come in the order of their positions, or if those do not matter. Else the
  /// strides of the positions in the `runs`.
  const std::int64_t* positions = nullptr;

  /// For a tile that starts at this element.
  void set_positions(tile& t, std::int64_t element) const {
    t.first_position = positions == nullptr ? element : runs->offset(positions, element);
    t.position_step = positions == nullptr ? 1 : *positions;
  }

  [[nodiscard]] std::int64_t count_of(std::int64_t output) const {
    return ends == nullptr ? count : ends[output];
  }

  /// How many elements from this one on are in its run.
  [[nodiscard]] std::int64_t run_from(std::int64_t element) const {
    return runs == nullptr ? count - element : runs->extent(0) - element % runs->extent(0);
  }

  /// Whether so many outputs are worth taking a run at a time, in a fold that must then stage the
  /// block at each end of one.
  [[nodiscard]] bool has_long_runs(std::int64_t outputs) const {
    constexpr std::int64_t block = block_tree::most_elements;
    return run_from(0) >= 2 * block && outputs * run_from(0) >= 6 * block;
  }

  /// Whether a fold whose order matters reads them where they lie, by a list of their lines.
  [[nodiscard]] bool has_listed_runs() const {
    constexpr std::int64_t block = block_tree::most_elements;
    return runs->extent(0) >= shortest_listed_run && count >= 2 * block &&
           size * count >= 16 * block;
  }

  /// Whether the runs of one output are many, and so long that folding the lanes of each is quicker
  /// than copying it.
  [[nodiscard]] bool has_many_long_runs(const source& x) const {
    return runs->extent(1) >= short_count / 2 && runs->extent(0) * x.how->held >= 6 * line_bytes;
  }

  /// The bytes from an output's first element to another.
  [[nodiscard]] std::int64_t offset(const source& x, std::int64_t element) const {
    return x.runs == nullptr ? element * x.at.column : runs->offset(x.runs, element);
  }

  [[nodiscard]] std::byte* address(const source& x, std::int64_t output,
                                   std::int64_t element) const {
    const std::int64_t gaps = output < width ? 0 : output / width * x.gap;
    return advanced(x.at.data, output * x.at.row + gaps + offset(x, element));
  }

  /// What the rows of a tile are. Beside columns of elements: outputs, or the runs of one output.
  /// Beside columns of outputs: elements, the layers of one element, or one element of each run.
  /// Elements that are evenly spaced have runs of any length.
  enum class rows_are { outputs, runs, elements, layers, one_of_runs };

  /// A tile that starts at an output and an element.
  struct piece : area {
    rows_are how;
    /// For runs: the loop that goes from one row to the next, and the elements that it passes.
    int level = 1;
    std::int64_t span = columns;
  };

  /// `x` as a plane of such a tile.
  GUARDIV_NOINLINE void place(const source& x, const piece& tile, source& to, scratch& room) const {
    const auto [data, row, column] = x.at;
    to.at.data = address(x, tile.r, tile.c);
    to.at.column = tile.how == rows_are::outputs || tile.how == rows_are::runs ? column : row;
    to.at.row = tile.how == rows_are::outputs    ? row
                : tile.how == rows_are::elements ? column
                : tile.how == rows_are::layers   ? width * row + x.gap
                : x.runs != nullptr              ? x.runs[tile.level]
                                                 : tile.span * column;
    to.how = x.how, to.array = x.array, to.made = x.made, to.gap = 0, to.runs = nullptr;
    if (x.made == nullptr) return;
    source* const leaves = room.take<source>(x.made->inputs);
    for (int k = 0; k < x.made->inputs; ++k) place(x.leaves[k], tile, leaves[k], room);
    to.leaves = leaves;
  }

  /// Cuts an area into as few tiles as are evenly spaced, and calls `visit(piece, room)` for each.
  /// If `turned`, their columns are outputs.
  template <class Visit>
  void for_each_tile(const area& part, bool turned, scratch room, const Visit& visit) const {
    const auto erased = [](const void* self, const piece& tile, scratch own) {
      (*static_cast<const Visit*>(self))(tile, own);
    };
    cut_into_tiles(part, turned, room, erased, &visit);
  }

  GUARDIV_NOINLINE void cut_into_tiles(const area& part, bool turned, scratch room,
                                       void (*visit)(const void*, const piece&, scratch),
                                       const void* self) const {
    for (std::int64_t r = part.r, bottom = part.r + part.rows, m = 0; r < bottom; r += m) {
      m = lesser(bottom - r, width - (r < width ? r : r % width));
      if (const std::int64_t layers = turned && m == width ? (bottom - r) / m : 0;
          layers > lesser(part.columns, run_from(0))) {
        for (std::int64_t e = 0; e < part.columns; ++e)
          visit(self, {{r, part.c + e, layers, m}, rows_are::layers}, room);
        m *= layers;
        continue;
      }
      for (std::int64_t e = part.c, end = part.c + part.columns, n = 0; e < end; e += n) {
        n = lesser(run_from(e), end - e);
        piece most = turned ? piece{{r, e, n, m}, rows_are::elements}
                            : piece{{r, e, m, n}, rows_are::outputs};
        // The rows are the turns of whichever loop has most, if those are more than it has now.
        std::int64_t span = n, done = runs != nullptr && n == runs->extent(0) ? e / n : -1;
        for (int level = 1; done >= 0 && level < runs->depth() && span <= (end - e) / 2; ++level) {
          const std::int64_t extent = runs->extent(level), turn = done % extent;
          const std::int64_t turns = lesser((end - e) / span, extent - turn);
          if (turns > most.rows)
            most = {{r, e, turns, most.columns},
                    turned ? rows_are::one_of_runs : rows_are::runs,
                    level,
                    span};
          span *= extent, done = turn == 0 && most.rows < short_count ? done / extent : -1;
        }
        if (most.how == rows_are::outputs || most.how == rows_are::elements) {
          visit(self, most, room);
          continue;
        }
        for (most.r = r; most.r < r + m; most.r += turned ? m : 1) {
          for (most.c = e; most.c < e + most.span; most.c += turned ? 1 : n)
            visit(self, most, room);
        }
        n = most.rows * most.span;
      }
    }
  }

  /// Whether a kernel can read an area where it is, along the elements or if `turned` along the
  /// outputs.
  [[nodiscard]] bool lies_in_place(const source& x, const area& part, bool turned) const {
    return x.is_plain() &&
           ((turned ? x.at.row : x.at.column) == x.how->held ||
            (turned ? part.rows : part.columns) == 1) &&
           (x.runs == nullptr || part.columns <= run_from(part.c)) &&
           (x.gap == 0 || part.rows == 1 || part.r % width + part.rows <= width);
  }

  /// Copies an area into dense rows that are taken from `room`. The line before them repeats the
  /// first element, so that lanes which step back there raise no flag of their own.
  GUARDIV_NOINLINE plane gather(const source& x, area part, bool turned, scratch& room) const {
    const std::int64_t size_of = x.how->held;
    const bool once = !turned && x.repeats();
    if (once) part.rows = 1;
    std::byte* const data = room.take(part.rows * part.columns * size_of + line_bytes) + line_bytes;
    const plane to = turned ? plane{data, size_of, part.rows * size_of}
                            : plane{data, once ? 0 : part.columns * size_of, size_of};
    const source target{{advanced(data, -part.r * to.row - part.c * to.column), to.row, to.column},
                        x.how};
    const auto stage_tile = [&](const piece& tile, scratch spare) {
      source from, into;
      place(x, tile, from, spare), place(target, tile, into, spare);
      stage(from, {0, 0, tile.rows, tile.columns}, into.at, spare);
    };
    const bool is_one_tile = !turned && runs == nullptr && part.r + part.rows <= width;
    is_one_tile ? stage(x, part, to, room) : for_each_tile(part, turned, room, stage_tile);
    fill_line(data - line_bytes, data, size_of);
    return to;
  }

  /// An area that a kernel can read: where it is, or else gathered.
  plane fetch(const source& x, const area& part, bool turned, scratch& room) const {
    if (!lies_in_place(x, part, turned)) return gather(x, part, turned, room);
    return {address(x, part.r, part.c), x.at.row, x.at.column};
  }
};

/// Kernels that take the arrays of a call's formulas in place of their values.
struct fused_kernels {
  /// The `along` kernel of the accumulator that they stand for.
  kernel replaced;
  kernel along;
  kernel across;
  /// How many they take: only the first half, where the others are the same again.
  int arrays;
  const void* parameters;
};

/// Neighbouring outputs that are made together.
struct group : panel {
  GUARDIV_HOST_INLINE group(source* all, int input_count, bool has_mask, const workers& given)
      : arrays(all), inputs(input_count), masked(has_mask), threads(&given) {}

  /// The inputs, of which a mask is the last, and then the outputs.
  source* arrays;
  int inputs;
  bool masked;
  /// Whether the lanes have an output each.
  bool across = false;
  /// Whether its first output has all elements.
  bool maps = false;
  /// Whether its program is as a rule one pass, and whether that is in no order.
  bool is_one_pass = false;
  bool any_order = false;
  /// Whether its program asks for the positions of elements.
  bool uses_positions = false;
  /// Whether its program is one pass whose kernel `takes_every_other`.
  bool takes_every_other = false;
  /// Whether its program is one light pass over layers that are **packed**: in every array, their
  /// rows of outputs follow each other with nothing between. Lanes may then run past the end of
  /// such a row.
  bool packed = false;
  traffic memory = traffic::cached;
  /// The bytes to the first input's rows that come next, unless those follow its own.
  std::int64_t next_rows = 0;
  /// For its passes, if the outputs themselves are not shared out.
  const workers* threads;
  scratch* room;
  /// If not null, they run the passes of their accumulator over the given elements.
  const fused_kernels* fused = nullptr;
  /// In a trial this is lowered to the number of each output that is refused, and as a rule nothing
  /// is stored.
  std::int64_t* refused = nullptr;
  /// Whether a trial does store, in memory of the call's own, for as long as nothing is refused.
  bool stores_aside = false;
  const source* numbers;
  /// The scratch that the values of an output take, or a guess for a few. A group of no outputs
  /// adds it up.
  mutable std::int64_t bytes_per_output = 256;

  [[nodiscard]] const source& out(int k = 0) const { return arrays[inputs + k]; }
  [[nodiscard]] const source* mask() const { return masked ? arrays + inputs - 1 : nullptr; }

  /// Whether it uses its `fused` kernels. Short rows are quicker to stage, and so is a mask that
  /// all lanes share.
  [[nodiscard]] bool fuses() const {
    if (fused == nullptr || ends != nullptr || (packed && across)) return fused != nullptr;
    if (count < short_count && size >= short_count / 2) return false;
    if (across) return !masked || !mask()->repeats();
    return runs == nullptr || fuses_runs();
  }

  /// Where runs cut many blocks, a formula is staged sooner than all its arrays that have them.
  [[nodiscard]] GUARDIV_NOINLINE bool fuses_runs() const {
    bool lists = !any_order && has_listed_runs();
    int staged = 0;
    for (const source* x = arrays; x < arrays + inputs; ++x) {
      for (int k = 0; k < (x->made != nullptr ? x->made->inputs : 1); ++k) {
        const source& leaf = x->made != nullptr ? x->leaves[k] : *x;
        staged += leaf.runs == nullptr && leaf.lies_along() ? 0 : 1;
        lists = lists && leaf.lies_along();
      }
    }
    return lists || lesser(staged, fused->arrays) <= inputs || has_long_runs(size) ||
           (any_order && size * run_from(0) >= block_tree::most_elements);
  }

  /// Whether its pass is likely to read an input where it lies: a run of every output at a time, or
  /// the runs of one. Less than this is quicker to stage.
  [[nodiscard]] bool takes_runs(const source& x) const {
    if (runs == nullptr || across || !x.lies_along()) return false;
    if (!any_order) return is_one_pass && has_listed_runs();
    const std::int64_t bytes = runs->extent(0) * x.how->held;
    return (bytes >= 2 * line_bytes && size * bytes >= stage_bytes / 4) ||
           (!uses_positions && has_many_long_runs(x));
  }

  /// Whether an input has one number for each long row, which a map spreads sooner than it could be
  /// staged. Folds read a mask too.
  [[nodiscard]] bool leaves_to_map(const source& x) const {
    return maps && !across && count >= 2 * short_count && x.at.column == 0 && x.at.row != 0 &&
           x.made == nullptr && &x != mask();
  }

  /// The row-major number of an output, in a trial.
  [[nodiscard]] std::int64_t number_of(std::int64_t i) const {
    return reinterpret_cast<std::intptr_t>(address(*numbers, i, 0));
  }

  [[nodiscard]] GUARDIV_HOST_INLINE bool stores() const {
    return refused == nullptr || (stores_aside && __atomic_load_n(refused, __ATOMIC_RELAXED) ==
                                                      limits<std::int64_t>::max());
  }

  /// Lowers `refused`, which threads share.
  void refuse(std::int64_t number) const {
    std::int64_t seen = __atomic_load_n(refused, __ATOMIC_RELAXED);
    while (number < seen && !__atomic_compare_exchange_n(refused, &seen, number, true,
                                                         __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
