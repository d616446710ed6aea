#pragma once

#include <guardiv/cpu/channels.hpp>

// The one walker of maps, and the one stager. Each calls the other for a formula. Nothing here
// depends on types.

namespace guardiv::detail::inline GUARDIV_ABI {

/// `rows` by `columns` of a plane, from a row and a column on.
struct area {
  std::int64_t r;
  std::int64_t c;
  std::int64_t rows;
  std::int64_t columns;
};

inline bool is_dense(const plane& p, std::int64_t rows, std::int64_t columns, std::int64_t size) {
  return (p.column == size || columns == 1) && (p.row == columns * size || rows == 1);
}

/// Moves a block between its array and contiguous rows of the kernel's type, in the direction that
/// `how` has. Where the array's side is scattered, it goes by way of `spare`.
GUARDIV_NOINLINE inline void transfer(const storage& how, bool to_array, plane to, plane from,
                                      std::int64_t rows, std::int64_t columns, scratch spare) {
  if (how.convert == nullptr) return run_kernel(how.copy(), nullptr, rows, columns, to, from);
  plane& array_side = to_array ? to : from;
  const plane in_array = array_side;
  // A conversion of short rows would be all tail.
  const bool scattered = in_array.column != how.stored ||
                         (columns < short_count && !is_dense(in_array, rows, columns, how.stored));
  if (scattered) array_side = dense(spare.take(rows * columns * how.stored), columns, how.stored);
  if (scattered && !to_array) run_kernel(how.copy(), nullptr, rows, columns, from, in_array);
  const bool flat = to.row == columns * to.column && from.row == columns * from.column;
  run_kernel(how.convert(), nullptr, flat ? 1 : rows, flat ? rows * columns : columns, to, from);
  if (scattered && to_array) run_kernel(how.copy(), nullptr, rows, columns, in_array, to);
}

inline void stage(const source& x, const area& part, const plane& to, scratch spare);

/// Runs a map over planes of any strides, in blocks that fit its stages.
class walker {
 public:
  /// It refers to the sources, whose data may move between runs.
  GUARDIV_NOINLINE walker(const recipe& map, const source* outputs, const source* inputs,
                          std::int64_t rows, std::int64_t columns, traffic memory, scratch room)
      : map_(map),
        count_(map.outputs + map.inputs),
        rows_(rows),
        columns_(columns),
        memory_(memory),
        room_(room),
        ports_(room_.take<port>(count_)),
        planes_(room_.take<plane>(count_)) {
    choose_kernel(outputs, inputs);
    bool stages = false;
    for (int k = 0; k < count_; ++k) stages |= ports_[k].staged = is_staged(k);
    if (stages) choose_blocks();
    in_place_ = !stages && !flat_;
  }

  /// The inputs are taken from this row and column on. `ahead` is for the tile.
  GUARDIV_NOINLINE void run(std::int64_t top = 0, std::int64_t left = 0, std::int64_t ahead = 0) {
    if (in_place_) {
      for (int k = 0, count = count_; k < count; ++k) planes_[k] = copy_of(ports_[k].x->at);
      for (int k = map_.outputs; (top | left) != 0 && k < count_; ++k)
        planes_[k].data = planes_[k].at(top, left);
      return loop()(
          {rows_, columns_, planes_, planes_ + map_.outputs, map_.parameters, memory_, ahead});
    }
    const std::int64_t blocks = periodic_ ? rows_ / block_rows_ : 0;
    if (blocks > 0) run_block({0, 0, block_rows_, columns_}, top, left, blocks, ahead);
    for (std::int64_t r = blocks * block_rows_; r < rows_; r += block_rows_) {
      for (std::int64_t c = 0; c < columns_; c += block_columns_)
        run_block({r, c, lesser(block_rows_, rows_ - r), lesser(block_columns_, columns_ - c)}, top,
                  left, 1, ahead);
    }
  }

 private:
  /// The way of one operand to the kernel. A buffer remembers what it holds, so a broadcast block
  /// is staged once.
  struct port {
    const source* x;
    bool staged;
    std::byte* buffer;
    const std::byte* from;
    std::int64_t rows;
    std::int64_t columns;
  };

  /// A multiple of this many elements leaves no kernel a tail.
  static constexpr std::int64_t whole_registers = 32;
  /// So few short rows are quicker to map one by one than to repeat their shared row for.
  static constexpr std::int64_t rows_without_pattern = 32;

  [[nodiscard]] kernel loop() const { return by_rows_ ? map_.by_rows : map_.general; }

  /// Short rows would be all tail, so a block of them is run as one long row. If that takes a copy
  /// of an array, or of a value for each row, only shorter ones are worth it. A row that all share
  /// must be written out as a pattern, which takes many rows to pay.
  void choose_kernel(const source* outputs, const source* inputs) {
    bool varies = false, shares_row = false, packed = true, by_rows = map_.by_rows != nullptr;
    for (int k = 0, count = count_; k < count; ++k) {
      const source& x = *(ports_[k].x = k < map_.outputs ? outputs + k : inputs + k - map_.outputs);
      if (x.how == nullptr) continue;
      if (x.how->per_row) by_rows &= x.at.column == 0;
      shares_row |= x.at.row == 0 && x.at.column != 0 && columns_ * x.how->held >= register_bytes();
      if (x.at.row == 0) continue;
      varies |= x.how->per_row;
      packed &= x.at.column != x.how->stored || x.at.row == columns_ * x.at.column;
    }
    const std::int64_t long_enough = !packed ? 8 : by_rows && varies ? short_count : 64;
    periodic_ = flat_ = columns_ < long_enough && rows_ > (shares_row ? rows_without_pattern : 1);
    by_rows_ = by_rows && !(flat_ && varies);
  }

  /// Whether an input has one number for each row, of which the kernel needs only a line.
  [[nodiscard]] bool is_spread(int k) const {
    const source& x = *ports_[k].x;
    return map_.spreads && k >= map_.outputs && x.at.column == 0 && x.made == nullptr &&
           !x.how->per_row && !flat_;
  }

  [[nodiscard]] bool is_staged(int k) const {
    const source& x = *ports_[k].x;
    if (x.how == nullptr) return false;
    if (!x.is_plain()) return true;
    if (by_rows_ && x.how->per_row) return false;
    const bool backward = map_.reverses && k == count_ - 1 && x.at.column == -x.how->held;
    return flat_ ? !is_dense(x.at, 2, columns_, x.how->held)
                 : x.at.column != x.how->held && columns_ > 1 && !backward;
  }

  /// The inputs move between runs, so this holds only for one.
  [[nodiscard]] channels find_channels() const { return {ports_[map_.outputs].x, map_.inputs}; }

  GUARDIV_NOINLINE void choose_blocks() {
    // A share of the room is left for what the stages need while they are filled.
    int stages = 0, spares = 1;
    std::int64_t widest = 1;
    bool transposed = false, all_spread = true;
    for (int k = 0; k < count_; ++k) {
      if (!ports_[k].staged) continue;
      const source& x = *ports_[k].x;
      ++stages;
      if (x.made != nullptr) spares = greater(spares, lesser(x.made->inputs + 1, 4));
      widest = greater(widest, greater(x.how->stored, x.how->held));
      periodic_ = periodic_ && x.repeats();
      spreads_ = spreads_ || is_spread(k), all_spread = all_spread && is_spread(k);
      transposed =
          transposed || (x.at.row == x.how->stored &&
                         stride_order(x.at.column) > stride_order(x.at.row) && x.at.column != 0);
    }
    parts_pixels_ =
        stages > 1 && !flat_ && !transposed && columns_ >= 64 && !find_channels().empty();
    if (parts_pixels_) spares += most_channels;
    const std::int64_t bytes =
        greater<std::int64_t>(lesser(stage_bytes, room_.left() / (stages + spares) & -64), 512);
    for (int k = 0; k < count_; ++k) {
      port& p = ports_[k];
      if (!p.staged) continue;
      const std::int64_t row_bytes = is_spread(k) ? line_bytes : columns_ * widest;
      p = {p.x, true, room_.take(lesser(bytes, rows_ * row_bytes)), nullptr, 0, 0};
    }
    // A block for a transposition is kept nearly square, so that both sides use whole cache lines.
    const std::int64_t capacity = bytes / widest;
    const std::int64_t side =
        greater<std::int64_t>(capacity / lesser(rows_, whole_registers) / 16 * 16, 16);
    if (!all_spread) {
      block_columns_ = lesser(columns_, transposed && !flat_ ? side : capacity);
      block_rows_ = capacity / block_columns_;
    }
    if (spreads_) block_rows_ = lesser(block_rows_, bytes / line_bytes);
    if (block_rows_ > whole_registers) block_rows_ -= block_rows_ % whole_registers;
    // A short pattern is soon made, but only long rows stream well.
    if (periodic_ && memory_ == traffic::cached)
      block_rows_ = lesser(block_rows_, 4 * whole_registers);
  }

  plane fetch(int k, area part, scratch room) const {
    port& p = ports_[k];
    const source& x = *p.x;
    const bool one_row = !flat_ && x.repeats();
    const bool one_column = by_rows_ && x.how->per_row;
    if (one_row || (one_column && flat_)) part.rows = 1;
    if (is_spread(k)) part.columns = line_bytes / x.how->held;
    if (one_column) part.columns = 1;
    const plane to = dense(p.buffer, part.columns, x.how->held);
    const std::byte* const from = advanced(x.at.data, part.r * x.at.row + part.c * x.at.column);
    if (x.made != nullptr || p.rows < part.rows || p.columns != part.columns || p.from != from)
      stage(x, part, to, room);
    p = {p.x, true, p.buffer, from, part.rows, part.columns};
    return {to.data, one_row || flat_ ? 0 : to.row, is_spread(k) ? 0 : to.column};
  }

  GUARDIV_NOINLINE void run_block(const area& part, std::int64_t top, std::int64_t left,
                                  std::int64_t blocks, std::int64_t ahead) {
    tile t{flat_ ? blocks : part.rows,
           flat_ ? part.rows * part.columns : part.columns,
           planes_,
           planes_ + map_.outputs,
           map_.parameters,
           memory_,
           ports_[map_.outputs].staged ? 0 : ahead};
    scratch room = room_;
    channels pixels = parts_pixels_ ? find_channels() : channels();
    if (!pixels.empty()) pixels.part(top + part.r, left + part.c, part.rows, part.columns, room);
    for (int k = 0; k < count_; ++k) {
      port& p = ports_[k];
      const area own =
          k < map_.outputs ? part : area{top + part.r, left + part.c, part.rows, part.columns};
      if (!p.staged) {
        planes_[k] = p.x->at.from(own.r, own.c);
        if (flat_) planes_[k].row *= part.rows;
        // Rows of one column may have any column stride, which is not that of the long row.
        if (flat_ && p.x->how != nullptr) planes_[k].column = p.x->how->held;
      } else if (k < map_.outputs) {
        planes_[k] = dense(p.buffer, part.columns, p.x->how->held);
        t.memory = lesser(t.memory, t.ahead != 0 ? traffic::prefetch : traffic::cached);
      } else {
        planes_[k] = pixels.has(k - map_.outputs) ? pixels.plane_of(*p.x) : fetch(k, own, room);
      }
    }
    if (spreads_) t.memory = greater(t.memory, traffic::prefetch);
    loop()(t);
    for (int k = 0; k < map_.outputs; ++k) {
      const source& x = *ports_[k].x;
      if (ports_[k].staged)
        transfer(*x.how, true, x.at.from(part.r, part.c), planes_[k], part.rows, part.columns,
                 room_);
    }
  }

  const recipe& map_;
  int count_;
  std::int64_t rows_;
  std::int64_t columns_;
  traffic memory_;
  scratch room_;
  port* ports_;
  plane* planes_;
  std::int64_t block_rows_ = rows_;
  std::int64_t block_columns_ = columns_;
  bool in_place_ = false;
  bool flat_ = false;
  bool by_rows_ = false;
  bool spreads_ = false;
  bool parts_pixels_ = false;
  /// All that is staged is the same in every block, so one call takes all the blocks as its rows.
  bool periodic_ = false;
};

/// Writes part of a source to contiguous rows of the kernel's type.
inline void stage(const source& x, const area& part, const plane& to, scratch spare) {
  plane from{advanced(x.at.data, part.r * x.at.row + part.c * x.at.column), x.at.row, x.at.column};
  if (x.made != nullptr) {
    const std::int64_t size = x.how->stored;
    from = x.how->convert == nullptr
               ? to
               : dense(spare.take(part.rows * part.columns * size), part.columns, size);
    const storage own{x.how->copy, nullptr, size, size};
    const source out{from, &own};
    walker(*x.made, &out, x.leaves, part.rows, part.columns, traffic::cached, spare)
        .run(part.r, part.c);
    if (x.how->convert == nullptr) return;
  }
  transfer(*x.how, false, to, from, part.rows, part.columns, spare);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
