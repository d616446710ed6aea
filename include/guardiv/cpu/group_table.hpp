#pragma once

#include <guardiv/cpu/elements.hpp>

// Adds each element to the cell of its label, in their order. cpu/group_cells.hpp has the cells.

namespace guardiv::detail::inline GUARDIV_ABI {

/// It takes one `Weight` or none.
template <element In, element Label, presence P, class Cell, element... Weight>
struct group_table {
  const char* function;
  std::int64_t groups;
  /// The cells from one group to the next.
  std::int64_t pitch;

  /// The outputs are the columns, and the elements of the second input their labels.
  void run(const group& g) const {
    if (pitch > 1) return add_rows(g);
    elements{g, g.arrays, 0}.for_each_piece<In, Label, Weight...>(
        [&](std::int64_t /*r*/, std::int64_t n, const std::uint8_t* mask, const In* x,
            const Label* labels, const Weight*... w) {
          // A copy, since a count could otherwise be part of it.
          group_table table = *this;
          Cell* const cells = reinterpret_cast<Cell*>(g.out().at.data);
          for (std::int64_t i = 0; i < n; i += run_length) {
            const auto count = static_cast<int>(lesser<std::int64_t>(n - i, run_length));
            table.add_run(cells, count, has_mask(P) ? mask + i : nullptr, x + i, labels + i,
                          w + i...);
          }
        });
  }

  /// The elements whose labels and presence are looked at together.
  static constexpr int run_length = 32;

  /// A processor could not foresee which of some mixed labels count, so no loop branches on that.
  GUARDIV_HOST_INLINE void add_run(Cell* cells, int n, const std::uint8_t* mask, const In* x,
                                   const Label* labels, const Weight*... w) const {
    const auto cell_of = [&](int i) GUARDIV_ALWAYS {
      return cells + static_cast<std::int64_t>(labels[i]);
    };
    const auto add = [&](int i) GUARDIV_ALWAYS { cell_of(i)->add(x[i], w[i]...); };
    const auto is_there = [&](int i) GUARDIV_ALWAYS { return is_present(x, mask, i, w...); };
    if (n == run_length) {
      int present = 0;
      for (int i = 0; i < run_length; ++i) present += is_there(i) ? 1 : 0;
      if (present == 0) return;
      if (are_equal(labels)) {
        if (!admits(*labels)) return;
        // A register gives the same bits, without the wait for each store.
        Cell cell = *cell_of(0);
        for (int i = 0; i < run_length; ++i) {
          if (is_there(i)) cell.template add<true>(x[i], w[i]...);
        }
        *cell_of(0) = cell;
        return;
      }
      if (present == run_length && all_name_groups(labels)) {
        for (int i = 0; i < run_length; i += 4) add(i), add(i + 1), add(i + 2), add(i + 3);
        return;
      }
    }
    // Otherwise those that count are listed first. The place of any other is overwritten.
    std::uint8_t taken[run_length];
    std::uint8_t* end = taken;
    for (int i = 0; i < n; ++i) {
      *end = static_cast<std::uint8_t>(i);
      end += int{is_there(i)} & int{!is_negative(labels[i])};
    }
    for (const std::uint8_t* i = taken; i < end; ++i) {
      if (admits(labels[*i])) add(*i);
    }
  }

  GUARDIV_HOST_INLINE static bool are_equal(const Label* run) {
    return *run == run[run_length - 1] &&
           __builtin_memcmp(run, run + 1, (run_length - 1) * sizeof(Label)) == 0;
  }

  /// SSE2 cannot compare 64 bits, so this looks at the sign of each label and of `last - label`.
  [[nodiscard]] GUARDIV_HOST_INLINE bool all_name_groups(const Label* run) const {
    using Word = std::conditional_t<sizeof(Label) < 8, std::uint32_t, std::uint64_t>;
    constexpr Word most = limits<Word>::max() / 2;
    const auto last = static_cast<Word>(lesser<std::int64_t>(groups - 1, most));
    Word signs = 0;
    for (int i = 0; i < run_length; ++i)
      signs |= static_cast<Word>(run[i]) | (last - static_cast<Word>(run[i]));
    return signs <= most;
  }

  GUARDIV_HOST_INLINE static bool is_present(const In* x, const std::uint8_t* mask, std::int64_t i,
                                             const Weight*... w) {
    bool present = !has_mask(P) || mask[i] != 0;
    if constexpr (drops_nan(P) && floating<In>) present &= !is_nan(x[i]);
    if constexpr (drops_nan(P) && (floating<Weight> && ...)) ((present &= !is_nan(w[i])), ...);
    ((present &= magnitude_bits(convert<compute_t<Weight>>(w[i])) != 0), ...);
    return present;
  }

  [[nodiscard]] GUARDIV_HOST_INLINE bool names_group(Label label) const {
    return static_cast<std::uint64_t>(label) < static_cast<std::uint64_t>(groups);
  }

  /// For the label of an element that is present.
  [[nodiscard]] GUARDIV_HOST_INLINE bool admits(Label label) const {
    if (__builtin_expect(names_group(label), 1)) return true;
    if (!is_negative(label)) refuse(function, unsigned_abs(label), groups);
    return false;
  }

  [[noreturn]] GUARDIV_NOINLINE static void refuse(const char* name, std::uint64_t label,
                                                   std::int64_t count) {
    const bool huge = !holds<std::int64_t>(label);
    fail<std::out_of_range>(name, huge ? "a label above " : "label ",
                            huge ? limits<std::int64_t>::max() : static_cast<std::int64_t>(label),
                            " is too large for ", count, " groups");
  }

  /// Calls `visit(group)` for each label that names one, with no look at the elements.
  template <class Visit>
  void for_each_label(const strided& labels, const Visit& visit) const {
    const own_nest nest(labels.shape, {&labels});
    nest.for_each_run(0, nest.steps(), [&](std::int64_t step, std::int64_t length) {
      const plane run{labels.data + nest.offset(nest.strides(0), step), 0, *nest.strides(0)};
      for (std::int64_t i = 0; i < length; ++i) {
        const auto label = read<Label>(run.at(0, i));
        if (admits(label)) visit(static_cast<std::int64_t>(label));
      }
    });
  }

  void add_rows(const group& g) const {
    const plane cells = g.out().at;
    const std::int64_t columns = g.size, step = cells.row / std::int64_t{sizeof(Cell)};
    const std::int64_t most = greater<std::int64_t>(
        stage_bytes / (g.size * std::int64_t{(sizeof(In) + ... + sizeof(Weight))}), 1);
    for (std::int64_t first = 0, n = 0; first < g.count; first += n) {
      scratch room = *g.room;
      n = lesser(lesser<std::int64_t>(most, 256), g.count - first);
      const auto* labels =
          reinterpret_cast<const Label*>(g.fetch(g.arrays[1], {0, first, 1, n}, false, room).data);
      const plane x = g.fetch(*g.arrays, {0, first, g.size, n}, true, room);
      [[maybe_unused]] const plane w =
          sizeof...(Weight) > 0 ? g.fetch(g.arrays[2], {0, first, g.size, n}, true, room) : plane{};
      const plane present =
          has_mask(P) ? g.fetch(*g.mask(), {0, first, g.size, n}, true, room) : plane{};
      for (std::int64_t i = 0; i < n; ++i) {
        const auto* row = reinterpret_cast<const In*>(x.at(0, i));
        const auto* row_mask = reinterpret_cast<const std::uint8_t*>(present.at(0, i));
        const auto is_there = [&](std::int64_t k) GUARDIV_ALWAYS {
          return is_present(row, row_mask, k, reinterpret_cast<const Weight*>(w.at(0, i))...);
        };
        if (!names_group(labels[i])) {
          for (std::int64_t k = 0; k < columns; ++k)
            static_cast<void>(is_there(k) && admits(labels[i]));
          continue;
        }
        Cell* const to =
            reinterpret_cast<Cell*>(cells.data) + static_cast<std::int64_t>(labels[i]) * pitch;
        if constexpr (drops_some(P) && sizeof...(Weight) == 0) {
          if (step == 1 && columns >= short_count / 2) {
            for (std::int64_t k = 0; k < columns; ++k) to[k].add_if(is_there(k), row[k]);
            continue;
          }
        }
        const auto add = [&](auto spacing) GUARDIV_ALWAYS {
          for (std::int64_t k = 0; k < columns; ++k) {
            if (is_there(k)) to[k * spacing].add(row[k], read<Weight>(w.at(k, i))...);
          }
        };
        // Compilers vectorize the loop over cells that they know to be neighbours.
        step == 1 ? add(constant<1>{}) : add(step);
      }
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
