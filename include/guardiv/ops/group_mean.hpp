#pragma once

#include <guardiv/cpu/group_cells.hpp>
#include <guardiv/cpu/group_table.hpp>
#include <guardiv/ops/call_forms.hpp>

// Sums and means by label. The elements go into a table that is read only when all labels have
// passed, so an error leaves `out` as it was.

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <class Weights>
struct weights_policy {
  using policy_kind = kind::weights;
  Weights values;
};

/// The arrays of a call by label.
template <class Call, presence P, element Label, element Out>
struct labelled {
  using input = typename Call::input;
  using output = Out;
  static constexpr presence present = P;
  Call& call;
  const operand<Label>& labels;
  const operand<Out>& out;
  dims one_group = reduced_shape(call.shape(), call.axes, true);
  std::int64_t groups = out.shape[0];
  std::int64_t columns = element_count(one_group);
  std::int64_t size = groups * columns;

  /// A table with a cell for each result, which has taken in its elements.
  template <class Cell, class... Weights>
  [[nodiscard]] buffer add_up(const Weights&... weights) const {
    const group_table<input, Label, P, Cell, typename Weights::number...> job{call.function, groups,
                                                                              columns};
    if (columns == 0 && !has_mask(P) && sizeof...(weights) == 0)
      job.for_each_label(labels, [](std::int64_t /*group*/) {});
    if (columns == 0) return {};
    heap_array table({greater<std::int64_t>(groups, 1), columns}, sizeof(Cell));
    for (std::int64_t i = 0; i < size; ++i) table.memory.template get<Cell>()[i] = Cell{};
    const strided first{row_major(call.function, one_group, sizeof(Cell)), table.data,
                        sizeof(Cell)};
    static constexpr storage as_cells{nullptr, nullptr, sizeof(Cell), sizeof(Cell)};
    const view<const Label> names =
        view_access::make(reinterpret_cast<const Label*>(labels.data), labels);
    call.template visit<false>(job, state<source, 1>{{source_of(first, as_cells)}},
                               argument<view<const Label>, Label>(call.function, names),
                               weights...);
    return static_cast<buffer&&>(table.memory);
  }

  /// How many labels name each group.
  [[nodiscard]] buffer count_labels() const {
    buffer table(groups * 8);
    auto* const counts = table.get<std::int64_t>();
    for (std::int64_t g = 0; g < groups; ++g) counts[g] = 0;
    group_table<input, Label, P, std::int64_t>{call.function, groups, 1}.for_each_label(
        labels, [=](std::int64_t g) { ++counts[g]; });
    return table;
  }

  /// Stores each `result(i, group)`. None is larger than a cell, so they first take the place of
  /// the cells.
  template <class Result>
  void store(const buffer& table, const Result& result) const {
    for (std::int64_t g = 0, i = 0; i < size; ++g) {
      for (const std::int64_t end = i + columns; i < end; ++i)
        write<Out>(table.get() + i * std::int64_t{sizeof(Out)}, result(i, g));
    }
    if (size > 0)
      copy_array(copier<Out>(), out,
                 {row_major(call.function, out.shape, sizeof(Out)), table.get(), sizeof(Out)});
  }
};

/// Unless each cell `Counts`, the count of a mean is that of its label.
template <bool Mean, bool Wide, bool Counts = Mean, class Groups, class Finish, class Rounding>
void add_by_label(const Groups& groups, const Finish& divide, const Rounding& rounding) {
  // The columns of a long row that has all its elements share their count.
  if constexpr (Counts && !drops_some(Groups::present)) {
    if (groups.columns >= 8) return add_by_label<Mean, Wide, false>(groups, divide, rounding);
  }
  using In = typename Groups::input;
  using Cell = group_cell<In, Wide, Counts>;
  const char* const function = groups.call.function;
  const buffer table = groups.template add_up<Cell>();
  const buffer counts = Mean && !Counts ? groups.count_labels() : buffer();
  const Cell* const cells = table.get<Cell>();
  buffer again;
  if constexpr (std::same_as<In, double>) {
    for (std::int64_t i = 0; i < groups.size && again.get() == nullptr; ++i) {
      if (!is_finite(cells[i].total.sum)) again = groups.template add_up<scaled_cell<Counts>>();
    }
  }
  const Cell* const scaled = again.get() == nullptr ? cells : again.get<Cell>();
  groups.store(table, [&](std::int64_t i, [[maybe_unused]] std::int64_t group) {
    std::int64_t n = 1;
    if constexpr (Counts) n = static_cast<std::int64_t>(cells[i].count);
    if constexpr (Mean && !Counts) n = counts.get<std::int64_t>()[group];
    if (Mean && Finish::checks && divide.refuses(static_cast<double>(n)))
      refuse_division(function, i, false);
    return group_result<typename Groups::output, Mean>(function, cells[i], scaled[i], n, divide,
                                                       rounding);
  });
}

template <bool Mean, bool Wide, class Groups, class Finish, class Weights>
void weigh_by_label(const Groups& groups, const Finish& divide, const Weights& weights) {
  using Out = typename Groups::output;
  const buffer table = groups.template add_up<weighted_cell<Wide>>(weights);
  buffer again;
  groups.store(table, [&](std::int64_t i, std::int64_t /*group*/) {
    const auto& cell = table.get<weighted_cell<Wide>>()[i];
    const auto check = [&](double d) {
      if (Mean && Finish::checks && divide.refuses(d))
        refuse_division(groups.call.function, i, false);
    };
    if constexpr (std::same_as<typename Groups::input, double> ||
                  std::same_as<typename Weights::number, double>) {
      if (cell.left_range()) {
        if (again.get() == nullptr) again = groups.template add_up<unbounded_cell>(weights);
        const unbounded_weighted_sums& sums = again.get<unbounded_cell>()[i].sums;
        check(sums.weights.value());
        return Mean ? sums.mean<Out>(divide) : convert<Out>(sums.products.value());
      }
    }
    const double top = cell.products.value(), bottom = cell.weights.value();
    check(bottom);
    return Mean ? convert<Out>(divide(top, bottom)) : convert<Out>(top);
  });
}

template <bool Mean, class X, class Labels, class Out, policy... Ps>
void reduce_groups(const char* function, const X& x, const Labels& labels, Out& out,
                   const Ps&... policies) {
  require_like_items<const X, Out>();
  static_assert(integer<item_t<const Labels>>, "guardiv: labels must be integers.");
  using In = input_t<X, Out>;
  using Result = element_t<Out>;
  constexpr bool integers = integer<In> && integer<Result>;
  constexpr bool weighted = has<kind::weights, Ps...>;
  static_assert(!weighted || floating<Result>, "guardiv: with gd::weights, out must be floating.");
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
  // `reduce(wide)` has 64 bits to a sum, or twice that. Up to so many `narrow` elements, 64 have
  // the digits to spare.
  const auto in_width = [&]<bool Narrow>(std::bool_constant<Narrow>, const auto& reduce) {
    if constexpr (Narrow) {
      if (given.count() <= 1 << 28) return reduce(std::false_type{});
    }
    reduce(std::true_type{});
  };
  if constexpr (weighted) {
    const auto& factors = refer_to<kind::weights>(no_mask_policy, policies...).values;
    using Factors = std::remove_cvref_t<decltype(factors)>;
    using Weight = weight_t<Factors, Out>;
    const argument<Factors, Weight, has_vectors<X>> w(function, factors);
    const guarded_finish<Result, std::conditional_t<floating<Weight>, Weight, double>, decltype(g)>
        divide(g);
    const labelled<decltype(given),
                   presence_for<std::conditional_t<floating<Weight>, Weight, In>, Ps...>,
                   element_t<const Labels>, Result>
        groups{given, names, to};
    in_width(std::bool_constant < sizeof(compute_t<In, Weight>) < 8 && sizeof(Result) < 8 > {},
             [&](auto wide) { weigh_by_label<Mean, decltype(wide)::value>(groups, divide, w); });
  } else {
    const finish_by_count<Result, decltype(g)> divide(g);
    const auto rounding = pick<kind::rounding>(rounding::nearest, policies...);
    const labelled<decltype(given), presence_for<In, Ps...>, element_t<const Labels>, Result>
        groups{given, names, to};
    constexpr bool narrow =
        sizeof(In) < 8 && (integer<In> || sizeof(Result) < 8 || integer<Result>);
    in_width(std::bool_constant<narrow>{}, [&](auto wide) {
      add_by_label<Mean, decltype(wide)::value>(groups, divide, rounding);
    });
  }
}

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// A policy of `group_sum` and `group_mean`, with the rules of `weighted_mean`. It refers to the
/// memory of the weights.
template <detail::array_or_formula Weights>
[[nodiscard]] auto weights(Weights&& w) {
  using namespace detail;
  using Held = std::remove_cvref_t<Weights>;
  if constexpr (!array_like<const Held>) {
    return weights_policy<Held>{w};
  } else {
    static_assert(!owning_temporary<Weights>,
                  "guardiv: weights would outlive this temporary, so give that a name first.");
    return weights_policy<view<const item_t<const Held>>>{borrow_view(static_cast<const Held&>(w))};
  }
}

/// out[g] is the sum of the elements with label g. `labels` has the leading axes of `x`, and `out`
/// the groups and then the other axes. A negative label is absent, and one that is too large throws
/// `std::out_of_range`.
template <detail::array_or_formula X, array_like Labels, array_like Out, policy... Ps>
void group_sum(const X& x, const Labels& labels, Out&& out, const Ps&... policies) {
  detail::accepts<kind::weights, kind::missing, kind::mask, kind::execution>::check<Ps...>();
  detail::reduce_groups<false>("group_sum", x, labels, out, policies...);
}

/// Likewise their mean. That of an empty group is 0 / 0 under the guard.
template <detail::array_or_formula X, array_like Labels, array_like Out, policy... Ps>
void group_mean(const X& x, const Labels& labels, Out&& out, const Ps&... policies) {
  detail::accepts<kind::guard, kind::rounding, kind::weights, kind::missing, kind::mask,
                  kind::execution>::check<Ps...>();
  detail::reduce_groups<true>("group_mean", x, labels, out, policies...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
