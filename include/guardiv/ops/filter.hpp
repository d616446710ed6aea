#pragma once

#include <guardiv/filter/separable.hpp>
#include <guardiv/filter/weight_table.hpp>
#include <guardiv/ops/call_forms.hpp>
#include <guardiv/ops/evaluate.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <std::floating_point C, element In, reading Which>
inline constexpr storage read_without_nan{
    copier<In>, &kernel_for<map_kernel<without_nan<C, In, Which>>>, sizeof(In), sizeof(C)};

/// Stands for the extent of an output that has no elements.
inline constexpr std::int64_t no_outputs = -1;

/// Applies `table_for(k, inputs, outputs, made)` along the k-th of the axes. It may build its
/// weights in `made`, and may return null where `outputs` is `no_outputs`.
template <array_like X, class Out, class TableFor, policy... Ps>
void weigh_axes(const char* function, const X& x, const axes& list, Out& out,
                const TableFor& table_for, const Ps&... policies) {
  require_like_items<const X, Out>();
  const axis_set set = item_axes(function, x, list);
  const int rank = borrow_view(x).rank();
  const bool extra_axis = rank == 0 || components_of<item_t<const X>> != 0;
  const auto from = operand_of(x, extra_axis);
  const auto to = operand_of(out, extra_axis);
  using In = element_t<const X>;
  using Result = element_t<Out>;
  using C = compute_t<In, Result>;
  separable_job job{source_of(from, read_as<C, In>),
                    source_of(to, written_as<C, Result>),
                    {},
                    kernel_for<weigh_kernel<C, C>>(),
                    &read_as<C>,
                    kernel_for<map_kernel<conversion<C, C>>>(),
                    kernel_for<weigh_kernel<C, In>>()};
  bool fits = to.shape.size() == from.shape.size();
  for (int i = 0; fits && i < to.shape.size(); ++i)
    fits = contains(set, i) || to.shape[i] == from.shape[i];
  if (!fits) {
    fail<shape_error>(function, "out has shape ", to.shape, ", which differs from ", from.shape,
                      " outside axes ", list.list());
  }
  dims shape = to.shape;
  const bool empty = element_count(shape) == 0;
  axis_weights made[max_rank];
  bool normalized = true;
  for (int k = 0; k < list.list().size(); ++k) {
    const int axis = resolve_axis(function, list.list()[k], rank, from.shape);
    const axis_weights* table =
        table_for(k, from.shape[axis], empty ? no_outputs : to.shape[axis], made[k]);
    if (table == nullptr) continue;
    if (table->inputs != from.shape[axis]) {
      fail<shape_error>(function, "a table of ", table->inputs, " inputs does not fit axis ",
                        list.list()[k], " of shape ", from.shape);
    }
    job.weights[axis] = table;
    shape[axis] = table->outputs;
    normalized = normalized && table->normalized;
  }
  check_output(function, to, shape);

  // Only a normalized convolution ends in a division.
  constexpr bool skips = floating<In> && has<kind::missing, Ps...>;
  const auto g = pick<std::conditional_t<skips, kind::guard, void>>(mark_nan{}, policies...);
  static_assert(!std::derived_from<decltype(g), checked>,
                "guardiv: a filter that skips NaN cannot check its mask first, so give it a guard "
                "other than checked.");
  auto rule = bind_guard<C, C, Result>(g);
  const division_map<C, C, decltype(rule)> parameters{{rule, {}}};
  if constexpr (skips) {
    job.readings[0] = &read_without_nan<C, In, reading::values>;
    job.readings[1] = &read_without_nan<C, In, reading::present>;
    job.readings[2] = &read_without_nan<C, In, reading::holes>;
    if (normalized) job.divide = kernel_for<map_kernel<division_map<C, C, decltype(rule)>>>();
    job.divide_parameters = &parameters;
  }
  if (empty) return;
  if constexpr (skips && integer<Result> && !has<kind::guard, Ps...>) {
    // An integer has no NaN for a window with nothing present, so the results are looked at first.
    const heap_array results(to.shape, sizeof(C));
    job.out = source_of(results, read_as<C>);
    run_separable(job, workers_for(policies...));
    for (std::int64_t i = 0; i < element_count(to.shape); ++i) {
      if (is_nan(reinterpret_cast<const C*>(results.data)[i])) refuse_division(function, i, false);
    }
    return run_map(conversion<C, C>{}, {}, to.shape, to, operand<C>(results.data, results));
  }
  if (!may_overlap(from, to)) return run_separable(job, workers_for(policies...));
  const heap_array copy(job.in);
  job.in.array = &copy;
  run_separable(job, workers_for(policies...));
}

/// A window reads each element several times, so a formula is stored first.
template <formula X, class Out, class TableFor, policy... Ps>
void weigh_axes(const char* function, const X& x, const axes& list, Out& out,
                const TableFor& table_for, const Ps&... policies) {
  tensor<computed_t<X, Out>> values(for_overwrite{function}, shape_of(function, x));
  evaluate(x, values);
  weigh_axes(function, values, list, out, table_for, policies...);
}

/// The guard of the tables. Where NaN is skipped the caller's guard is for the mask, and with one,
/// weights that sum to 0 are left as they are.
template <class X, policy... Ps>
auto table_guard(const Ps&... policies) {
  accepts<kind::guard, kind::taps, kind::border, kind::missing, kind::execution>::check<Ps...>();
  if constexpr (floating<number_t<const X>> && has<kind::missing, Ps...> &&
                has<kind::guard, Ps...>) {
    return guard{0, 1};
  } else {
    return pick<kind::guard>(no_weight_guard{}, policies...);
  }
}

/// One row of taps for each axis.
template <class Taps>
concept taps_per_axis = requires(const Taps& taps) {
  { *taps.begin() } -> array_like;
  taps.size();
};

inline void require_one_per_axis(const char* function, const char* what, std::size_t count,
                                 const axes& list) {
  if (count != static_cast<std::size_t>(list.list().size())) {
    fail<shape_error>(function, "axes ", list.list(), " need ", what, " each, but there are ",
                      static_cast<std::int64_t>(count));
  }
}

struct filter_kernels {
  template <class T>
  using weigh = types<weigh_kernel<compute_t<T>, T>>;

  using list = joined<for_floats<weigh>, for_types<weigh, std::uint8_t, std::uint16_t>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Correlates each of the axes with `taps`, which is a row of numbers or a range of one row for
/// each axis. Each position's weights are multiplied by the guarded reciprocal of their sum, and
/// with no guard, weights that cancel are refused; `taps::raw` leaves them as given. With
/// `skip_nan`, the filtered values are divided by the filtered mask of those that are there, and
/// the guard is for that division.
template <detail::array_or_formula X, class Taps = detail::braced_taps, array_like Out,
          policy... Ps>
requires array_like<Taps>
void filter(const X& x, const axes& list, const Taps& taps, Out&& out, const Ps&... policies) {
  const auto g = detail::table_guard<X>(policies...);
  const auto edges = detail::pick<kind::taps>(taps::in_bounds, policies...);
  const auto beyond = detail::pick<kind::border>(detail::border_policy{}, policies...);
  if constexpr (detail::taps_per_axis<Taps>)
    detail::require_one_per_axis("filter", "a row of taps", taps.size(), list);
  const auto table_for = [&](int k, std::int64_t extent, std::int64_t, detail::axis_weights& made) {
    if constexpr (detail::taps_per_axis<Taps>) {
      return &(made = detail::filter_weights(extent, taps.begin()[k], g, edges, beyond));
    } else {
      return &(made = detail::filter_weights(extent, taps, g, edges, beyond));
    }
  };
  detail::weigh_axes("filter", x, list, out, table_for, policies...);
}

/// Resizes the axes to the extents of `out`, as Pillow does. It takes the policies of `filter`.
template <detail::array_or_formula X, array_like Out, resampling_kernel K, policy... Ps>
void resample(const X& x, const axes& list, Out&& out, const K& kernel, const Ps&... policies) {
  const auto g = detail::table_guard<X>(policies...);
  const auto edges = detail::pick<kind::taps>(taps::in_bounds, policies...);
  const auto beyond = detail::pick<kind::border>(detail::border_policy{}, policies...);
  const auto table_for = [&](int, std::int64_t inputs, std::int64_t outputs,
                             detail::axis_weights& made) {
    // With nothing to write, the kernel is checked but no weights are made.
    const bool wanted = outputs != detail::no_outputs;
    made = detail::builder_for("resample", inputs, wanted ? outputs : 0, g, edges, beyond)
               .resample(kernel);
    return wanted ? &made : nullptr;
  };
  detail::weigh_axes("resample", x, list, out, table_for, policies...);
}

/// Applies one table to each of the axes, in their order. A guard is only for the mask of
/// `skip_nan`.
template <detail::array_or_formula X, std::convertible_to<std::span<const weight_table>> Tables,
          array_like Out, policy... Ps>
void apply_weights(const X& x, const axes& list, Tables&& each, Out&& out, const Ps&... policies) {
  detail::accepts<kind::guard, kind::missing, kind::execution>::check<Ps...>();
  static_assert(!detail::has<kind::guard, Ps...> || detail::has<kind::missing, Ps...>,
                "guardiv: the guard of the weights goes to the weight_table.");
  const auto tables = detail::bounds_of(each);
  detail::require_one_per_axis("apply_weights", "a table", tables.size, list);
  const auto table_for = [&](int k, std::int64_t, std::int64_t, detail::axis_weights&) {
    return &detail::table_access::weights(tables.data[k]);
  };
  detail::weigh_axes("apply_weights", x, list, out, table_for, policies...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
