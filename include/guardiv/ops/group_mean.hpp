#pragma once

#include <guardiv/math/guarded_finish.hpp>
#include <guardiv/ops/call.hpp>
#include <guardiv/scalar/exact_integer.hpp>
#include <guardiv/scalar/running_sum.hpp>

// Sums and means by label. Each group adds its elements in their order, into a table that is read
// only when all labels have passed, so an error leaves `out` as it was.

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// The total of one group in one column, and if it `Counts`, the number of its elements. Integers
/// are exact, and floats are taken times a scale.
template <element In, bool Wide, bool Counts>
struct alignas(16) group_cell {
  /// A count that is a double like its total shares one addition with it.
  using number = std::conditional_t<floating<In> && !Wide, double, std::int64_t>;

  std::conditional_t<integer<In>, std::conditional_t<Wide, int128, std::int64_t>,
                     std::conditional_t<Wide, compensated<double>, double>>
      total;
  [[no_unique_address]] std::conditional_t<Counts, number, no_mask> count;

  template <bool InRegister = false>
  GUARDIV_HOST_INLINE void add(In x, double scale) {
    if constexpr (integer<In>) {
      total += x;
    } else if constexpr (!Wide && Counts) {
      const auto both = raw<double, 2>{total, count} + raw<double, 2>{convert<double>(x), 1};
      total = both[0], count = both[1];
      return;
    } else if constexpr (!Wide) {
      total += convert<double>(x);
    } else {
      const auto next =
          total + (sizeof(In) == 8 ? product(convert<double>(x), scale) : convert<double>(x));
      // Stored in one piece with what is lost, the sum would make the next one wait for that too.
      total.sum = next.sum;
      if constexpr (!InRegister) __asm__("" : : "m"(total));
      total.lost = next.lost;
    }
    if constexpr (Counts) ++count;
  }
};

template <element In, element Label, presence P, class Cell>
struct group_table {
  const char* function;
  std::int64_t groups;
  /// The cells from one group to the next.
  std::int64_t pitch;
  double scale;

  /// The outputs are the columns, and the elements of the second input their labels.
  void run(const group& g) const {
    if (g.size > 1) return add_rows(g);
    elements{g, g.arrays, 0}.for_each_piece<In, Label>([&](std::int64_t /*first*/, std::int64_t n,
                                                           const std::uint8_t* mask, const In* x,
                                                           const Label* labels) {
      // Copies, since a count could otherwise be one of them.
      group_table table = *this;
      plane cells{g.out().at.data, pitch * std::int64_t{sizeof(Cell)}, 0};
      const auto cell_of = [&](Label label) GUARDIV_ALWAYS {
        return reinterpret_cast<Cell*>(cells.at(static_cast<std::int64_t>(label)));
      };
      constexpr std::int64_t run = 32;
      for (std::int64_t i = 0; i < n;) {
        const std::int64_t end = lesser(n, i + run);
        // A run of one label is added in a register, for the same bits without the wait for each
        // store.
        if (end == i + run && labels[i] == labels[end - 1] &&
            __builtin_memcmp(labels + i, labels + i + 1, (run - 1) * sizeof(Label)) == 0 &&
            table.names_group(labels[i])) {
          Cell& stored = *cell_of(labels[i]);
          Cell cell = stored;
          for (; i < end; ++i) {
            if (is_present(x, mask, i)) cell.template add<true>(x[i], table.scale);
          }
          stored = cell;
        }
        for (; i < end; ++i) {
          if (is_present(x, mask, i) && table.admits(labels[i]))
            cell_of(labels[i])->add(x[i], table.scale);
        }
      }
    });
  }

  GUARDIV_HOST_INLINE static bool is_present(const In* x, const std::uint8_t* mask,
                                             std::int64_t i) {
    if constexpr (drops_nan(P)) {
      if (is_nan(x[i])) return false;
    }
    return !has_mask(P) || mask[i] != 0;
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

  /// For labels that have no elements to come with.
  void check(const strided& labels) const {
    const own_nest nest(labels.shape, {&labels});
    for (std::int64_t i = 0; i < nest.steps(); ++i)
      static_cast<void>(admits(read<Label>(labels.data + nest.offset(nest.strides(0), i))));
  }

  void add_rows(const group& g) const {
    const plane cells = g.out().at;
    const std::int64_t most =
        greater<std::int64_t>(stage_bytes / (g.size * std::int64_t{sizeof(In)}), 1);
    for (std::int64_t first = 0, n = 0; first < g.count; first += n) {
      scratch room = *g.room;
      n = lesser(lesser<std::int64_t>(most, 256), g.count - first);
      const auto* labels =
          reinterpret_cast<const Label*>(g.fetch(g.arrays[1], {0, first, 1, n}, false, room).data);
      const plane x = g.fetch(*g.arrays, {0, first, g.size, n}, true, room);
      const plane present =
          has_mask(P) ? g.fetch(*g.mask(), {0, first, g.size, n}, true, room) : plane{};
      for (std::int64_t i = 0; i < n; ++i) {
        const auto* row = reinterpret_cast<const In*>(x.at(0, i));
        const auto* row_mask = reinterpret_cast<const std::uint8_t*>(present.at(0, i));
        for (std::int64_t k = 0; k < g.size; ++k) {
          if (is_present(row, row_mask, k) && admits(labels[i]))
            reinterpret_cast<Cell*>(cells.at(k))[static_cast<std::int64_t>(labels[i]) * pitch].add(
                row[k], scale);
        }
      }
    }
  }
};

/// `scaled` is the same cell of a second try, if there was one.
template <element Out, element In, bool Wide, bool Mean, class Finish, class Rounding>
Out group_result(const char* function, const group_cell<In, Wide, Mean>& cell,
                 const group_cell<In, Wide, Mean>& scaled, const Finish& divide,
                 const Rounding& rounding) {
  std::int64_t n = 1;
  if constexpr (Mean) n = static_cast<std::int64_t>(cell.count);
  const auto count = static_cast<double>(n);
  if constexpr (integer<In>) {
    const exact_integer total(cell.total);
    if constexpr (!Mean) return total.template as<Out>(function).or_throw();
    if (!divide.keeps(count)) return divide.guarded(total.template over<double>(1), count);
    return total.template mean<Out>(function, n, rounding).or_throw();
  } else {
    std::conditional_t<Wide, scaled_sum, running_sum<double, false>> total;
    if constexpr (Wide) total = {cell.total, scaled.total};
    if constexpr (!Wide) total = {cell.total};
    if constexpr (!Mean) return convert<Out>(total.value());
    return divide.keeps(count) ? convert<Out>(total.over(count))
                               : divide.guarded(total.value(), count);
  }
}

template <bool Mean, bool Wide, element In, presence P, element Label, element Out, class Call,
          class Finish, class Rounding>
void reduce_by_label(Call& call, const operand<Label>& labels, const operand<Out>& out,
                     const Finish& divide, const Rounding& rounding) {
  using Cell = group_cell<In, Wide, Mean>;
  const std::int64_t groups = out.shape[0];
  const dims one_group = reduced_shape(call.shape(), call.axes, true);
  const std::int64_t columns = element_count(one_group);
  using job = group_table<In, Label, P, Cell>;
  job self{call.function, groups, columns, 1};
  if (columns == 0) return has_mask(P) ? void() : self.check(labels);
  const std::int64_t size = groups * columns;
  const view<const Label> names =
      view_access::make(reinterpret_cast<const Label*>(labels.data), labels);
  const auto add_up = [&]() -> buffer {
    heap_array table({greater<std::int64_t>(groups, 1), columns}, sizeof(Cell));
    __builtin_memset(table.data, 0, static_cast<std::size_t>(size) * sizeof(Cell));
    const strided first{row_major(call.function, one_group, sizeof(Cell)), table.data,
                        sizeof(Cell)};
    static constexpr storage as_cells{nullptr, nullptr, sizeof(Cell), sizeof(Cell)};
    call.template visit<false>(self, state<source, 1>{{source_of(first, as_cells)}},
                               argument<view<const Label>, Label>(call.function, names));
    return static_cast<buffer&&>(table.memory);
  };
  const buffer table = add_up();
  const Cell* const cells = table.get<Cell>();
  // A sum of doubles that is not finite may have overflowed on the way, which scaled down it
  // cannot.
  buffer again;
  for (std::int64_t i = 0; i < size; ++i) {
    if constexpr (Wide && floating<In> && sizeof(In) == 8) {
      if (self.scale == 1 && !is_finite(cells[i].total.sum)) self.scale = 0x1p-64, again = add_up();
    }
    if constexpr (Mean && Finish::checks) {
      if (divide.refuses(static_cast<double>(cells[i].count)))
        refuse_division(call.function, i, false);
    }
  }
  const Cell* const scaled = self.scale == 1 ? cells : again.get<Cell>();
  // A result is no larger than a cell, so the results take the place of the cells.
  for (std::int64_t i = 0; i < size; ++i)
    write(table.get() + i * std::int64_t{sizeof(Out)},
          group_result<Out>(call.function, cells[i], scaled[i], divide, rounding));
  if (size > 0)
    copy_array(copier<Out>(), out,
               {row_major(call.function, out.shape, sizeof(Out)), table.get(), sizeof(Out)});
}

template <bool Mean, class X, class Labels, class Out, policy... Ps>
void reduce_groups(const char* function, const X& x, const Labels& labels, Out& out,
                   const Ps&... policies) {
  require_like_items<const X, Out>();
  static_assert(integer<item_t<const Labels>>, "guardiv: labels must be integers.");
  using In = input_t<X, Out>;
  using Result = element_t<Out>;
  constexpr bool integers = integer<In> && integer<Result>;
  static_assert(integers || !has<kind::rounding, Ps...>,
                "guardiv: a mean takes a rounding only from integers into an integer out.");
  auto names = operand_of(labels);
  const dims shape = shape_of(function, x);
  dims leading;
  for (int i = 0; i < names.shape.size(); ++i) {
    if (i == shape.size() || names.shape[i] != shape[i])
      fail<shape_error>(function, "labels of shape ", names.shape,
                        " are not the leading axes of shape ", shape);
    leading.push_back(i);
  }
  auto given = call_without_result<In>(function, x, axes(leading), policies...);
  const auto to = operand_of(out);
  dims expected{to.shape.empty() ? 1 : to.shape[0]};
  for (int i = leading.size(); i < given.shape().size(); ++i) {
    expected.push_back(given.shape()[i]);
    static_cast<layout&>(names) = with_axis(names, i, 1, 0);
  }
  check_output(function, to, expected);

  auto g = guard_of_mean<In, std::conditional_t<Mean, Result, double>>(policies...);
  const finish_by_count<Result, decltype(g)> divide(g);
  const auto rounding = pick<kind::rounding>(rounding::nearest, policies...);
  constexpr presence p = presence_for<In, Ps...>;
  // Up to this many narrow elements, 64 bits have the digits to spare.
  constexpr std::int64_t most_narrow = 1 << 28;
  if constexpr (sizeof(In) < 8 && (integer<In> || sizeof(Result) < 8 || integer<Result>)) {
    if (given.count() <= most_narrow)
      return reduce_by_label<Mean, false, In, p>(given, names, to, divide, rounding);
  }
  reduce_by_label<Mean, true, In, p>(given, names, to, divide, rounding);
}

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// out[g] is the sum of the elements with label g. `labels` has the leading axes of `x`, and `out`
/// the groups and then the other axes. A negative label is absent, and one that is too large throws
/// `std::out_of_range`.
template <detail::array_or_formula X, array_like Labels, array_like Out, policy... Ps>
void group_sum(const X& x, const Labels& labels, Out&& out, const Ps&... policies) {
  detail::accepts<kind::missing, kind::mask, kind::execution>::check<Ps...>();
  detail::reduce_groups<false>("group_sum", x, labels, out, policies...);
}

/// Likewise their mean. That of an empty group is 0 / 0 under the guard.
template <detail::array_or_formula X, array_like Labels, array_like Out, policy... Ps>
void group_mean(const X& x, const Labels& labels, Out&& out, const Ps&... policies) {
  detail::accepts<kind::guard, kind::rounding, kind::missing, kind::mask,
                  kind::execution>::check<Ps...>();
  detail::reduce_groups<true>("group_mean", x, labels, out, policies...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
