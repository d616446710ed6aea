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

  /// How many elements from this one on are in its run.
  [[nodiscard]] std::int64_t run_from(std::int64_t element) const {
    return runs == nullptr ? count - element : runs->extent(0) - element % runs->extent(0);
  }

  /// The bytes from an output's first element to another.
  [[nodiscard]] std::int64_t offset(const source& x, std::int64_t element) const {
    return runs == nullptr || x.array == nullptr ? element * x.at.column
                                                 : runs->offset(*x.array, element);
  }

  /// What the rows of a tile are: outputs, elements, or the runs of one output.
  enum class rows_are { outputs, elements, runs };

  /// `x` as a plane of a tile that starts at an output and an element.
  GUARDIV_NOINLINE source place(source x, std::int64_t output, std::int64_t element, rows_are how,
                                scratch& room) const {
    const plane at = x.at;
    x.at.data = advanced(at.data, output * at.row + offset(x, element));
    if (how == rows_are::elements) x.at = {x.at.data, at.column, at.row};
    if (how == rows_are::runs)
      x.at.row = x.array != nullptr ? runs->stride(*x.array, 1) : runs->extent(0) * at.column;
    if (x.made != nullptr) {
      source* const leaves = room.take<source>(x.made->inputs);
      for (int k = 0; k < x.made->inputs; ++k)
        leaves[k] = place(x.leaves[k], output, element, how, room);
      x.leaves = leaves;
    }
    return x;
  }

  /// Cuts an area into tiles that are evenly spaced, and calls `visit(place, rows, columns, room)`
  /// for each. `place(source)` gives its plane. If `turned`, a row is one element of every output.
  template <class Visit>
  void for_each_tile(const area& part, bool turned, scratch room, const Visit& visit) const {
    const auto one = [&](std::int64_t output, std::int64_t element, rows_are how, std::int64_t rows,
                         std::int64_t columns) {
      scratch own = room;
      visit([&](const source& x) { return place(x, output, element, how, own); }, rows, columns,
            own);
    };
    for (std::int64_t e = part.c, end = part.c + part.columns, n = 0; e < end; e += n) {
      n = lesser(run_from(e), end - e);
      const bool whole_run = runs != nullptr && n == runs->extent(0) && !turned;
      const std::int64_t together =
          whole_run ? lesser((end - e) / n, runs->extent(1) - e / n % runs->extent(1)) : 1;
      if (together > part.rows) {
        for (std::int64_t i = 0; i < part.rows; ++i)
          one(part.r + i, e, rows_are::runs, together, n);
        n *= together;
      } else {
        turned ? one(part.r, e, rows_are::elements, n, part.rows)
               : one(part.r, e, rows_are::outputs, part.rows, n);
      }
    }
  }

  /// Whether a kernel can read an area where it is, along the elements or if `turned` along the
  /// outputs.
  [[nodiscard]] bool lies_in_place(const source& x, const area& part, bool turned) const {
    return x.is_plain() &&
           ((turned ? x.at.row : x.at.column) == x.how->held ||
            (turned ? part.rows : part.columns) == 1) &&
           (x.array == nullptr || part.columns <= run_from(part.c));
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
    for_each_tile(part, turned, room,
                  [&](const auto& place, std::int64_t rows, std::int64_t columns, scratch& spare) {
                    const source from = place(x);
                    stage(from, {0, 0, rows, columns}, place(target).at, spare);
                  });
    fill_line(data - line_bytes, data, size_of);
    return to;
  }

  /// An area that a kernel can read: where it is, or else gathered.
  plane fetch(const source& x, const area& part, bool turned, scratch& room) const {
    if (!lies_in_place(x, part, turned)) return gather(x, part, turned, room);
    return {x.at.data + part.r * x.at.row + offset(x, part.c), x.at.row, x.at.column};
  }
};

/// Kernels that take the arrays of a call's formulas in place of their values.
struct fused_kernels {
  /// Along and across. The second pair may be null, and takes only half of the arrays, where the
  /// others are the same again.
  kernel each[2];
  kernel twice[2];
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
  traffic memory = traffic::cached;
  /// For its passes, if the outputs themselves are not shared out.
  const workers* threads;
  scratch* room;
  /// If not null, they run the first pass.
  const fused_kernels* fused = nullptr;
  /// In a trial nothing is stored, and this is lowered to the number of each output that is
  /// refused.
  std::int64_t* refused = nullptr;
  const source* numbers;
  /// The scratch that the values of an output take, or a guess for a few. A group of no outputs
  /// adds it up.
  mutable std::int64_t bytes_per_output = 256;

  [[nodiscard]] const source& out(int k = 0) const { return arrays[inputs + k]; }
  [[nodiscard]] const source* mask() const { return masked ? arrays + inputs - 1 : nullptr; }

  /// The row-major number of an output, in a trial.
  [[nodiscard]] std::int64_t number_of(std::int64_t i) const {
    return reinterpret_cast<std::intptr_t>(numbers->at.data) + i * numbers->at.row;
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
