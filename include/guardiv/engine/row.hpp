#pragma once

#include <guardiv/engine/lone_row.hpp>
#include <guardiv/engine/reduce.hpp>
#include <guardiv/engine/walk_map.hpp>

// The executor of row operations: a group of rows is reduced, and then mapped while it is still in
// the cache. A row is the elements of one output, along whichever axes.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The `per_row` inputs of a map for one row. One that is not `ordinary` cannot be mapped with
/// them.
template <class C, int Count>
struct row_values {
  state<C, Count> values;
  bool ordinary = true;
};

template <class D>
concept has_prepare = requires(const D& d, group& g) {
  d.prepare(summary_in(static_cast<const typename D::reduction&>(d), g)).values;
};

template <class D>
concept has_map = map_description<decltype(D::map)>;

/// It derives from its `reduction`, which needs no finish. `prepare(summary)` turns what that found
/// into `row_values`, and the member `map` takes the elements, those values, and any further arrays
/// of the call. Besides:
///
/// - If a row can be other than ordinary, `careful(summary, x, further...)` gives each of its
///   results.
/// - For speed, `prepare_all(summaries, size, values)` may fill the arrays of a whole group from
///   vectors, and says whether all its rows were ordinary.
/// - One whose reduction leaves a step of the result in the output says `maps_output`, and its map
///   reads that in place of the elements.
/// - `note(summaries, group)` may store a second output. `second_result(summary)` gives that of a
///   lone row.
/// - It may have `refuses`, as a reduction may; and `absent`, which is what a masked element
///   becomes in place of 0.
template <class D>
concept row_description = summarizes<typename D::reduction> && has_prepare<D> && has_map<D>;

/// Maps the elements of a group into the array at `to`. The inputs of the map are the array at
/// `from`, then `values`, and then the further inputs of the job.
template <element Out, element In, element... More, map_description M, class C, int Count>
void map_group(const M& map, const group& g, const site& to, const site& from,
               const state<C*, Count>& values, traffic memory) {
  using inputs = typename M::inputs;
  row_operand operands[1 + inputs::count];
  operands[0] = {output_as<nth<0, typename M::outputs>, Out>(*to.array), &to};
  operands[1] = {input_as<nth<0, inputs>, In>(*from.array), &from};
  for (int k = 0; k < Count; ++k)
    operands[2 + k] = {{nullptr, copier<C>(), nullptr, sizeof(C)}, nullptr, as_bytes(values[k])};
  [&]<int... K>(std::integer_sequence<int, K...>) {
    // An input after the last of the job's is the mask.
    [[maybe_unused]] const auto at = [&](int k) {
      return k < int{sizeof...(More)} ? &g.sites[1 + k] : &g.other(reduction_loops::mask);
    };
    ((operands[2 + Count + K] = {input_as<nth<1 + Count + K, inputs>,
                                          nth<K, types<More..., std::uint8_t>>>(*at(K)->array),
                                 at(K)}),
     ...);
  }
  (std::make_integer_sequence<int, inputs::count - 1 - Count>{});
  map_elements({kernel_for<map_kernel<M>>(), kernel_for<map_kernel<M, true>>(), &map, operands,
                1 + inputs::count, memory},
               g);
}

/// How to treat the memory of a row operation's output.
inline traffic traffic_of_rows(const group& g) {
  return g.memory == traffic::cached ? g.memory
                                     : traffic_into(*g.out().array, g.sites->data == g.out().data);
}

template <row_description D, bool Masked, element Out, element In, element... More>
class row_executor {
  using M = decltype(D::map);
  using C = typename M::compute;
  static constexpr int count = M::inputs::count - 1 - int{sizeof...(More)};

 public:
  static constexpr std::int64_t bytes_per_row = count * sizeof(C);

  static void run(const void* self, group& g) {
    const D& d = *static_cast<const D*>(self);
    const auto summaries = summarize<In>(static_cast<const typename D::reduction&>(d), g);
    state<C*, count> values;
    for (C*& each : values.field) each = g.room.take<C>(g.size);
    if constexpr (requires { d.note(summaries, g); }) d.note(summaries, g);
    if constexpr (requires { d.prepare_all(summaries, g.size, values); }) {
      if (d.prepare_all(summaries, g.size, values)) return map_rows(d, g, values);
    }
    map_one_by_one(d, summaries, g, values);
  }

 private:
  static C absent() {
    if constexpr (requires { D::absent; }) return D::absent;
    return 0;
  }

  static void map_rows(const D& d, const group& g, const state<C*, count>& values) {
    if constexpr (requires { requires D::maps_output; }) {
      map_group<Out, Out>(d.map, g, g.out(), g.out(), values, traffic::cached);
    } else if constexpr (Masked) {
      map_group<Out, In, More...>(masked_map<M>{d.map, absent()}, g, g.out(), *g.sites, values,
                                  traffic_of_rows(g));
    } else {
      map_group<Out, In, More...>(d.map, g, g.out(), *g.sites, values, traffic_of_rows(g));
    }
  }

  /// Maps each stretch of ordinary rows, and the others an element at a time.
  template <class Summaries>
  GUARDIV_NOINLINE static void map_one_by_one(const D& d, const Summaries& summaries,
                                              const group& g, const state<C*, count>& values) {
    for (std::int64_t first = 0, end = 0; first < g.size; first = end + 1) {
      for (end = first; end < g.size; ++end) {
        const row_values<C, count> row = d.prepare(summaries[end]);
        if (!row.ordinary) break;
        for (int k = 0; k < count; ++k) values[k][end] = row.values[k];
      }
      for (std::int64_t n = 0; first < end; first += n) {
        n = first == 0 && end == g.size ? end : lesser(end - first, g.width - first % g.width);
        state<C*, count> own = values;
        for (C*& each : own.field) each += first;
        map_rows(d, g.part(first, n), own);
      }
      if constexpr (requires(In x, More... more) { d.careful(summaries[end], x, more...); }) {
        if (end < g.size) map_carefully(d, summaries[end], g.part(end, 1));
      }
    }
  }

  template <class Summary>
  static void map_carefully(const D& d, const Summary& summary, const group& row) {
    elements{row, 0}.for_each_piece<In, More...>(
        [&](std::int64_t first, std::int64_t n, const std::uint8_t* mask, const auto*... inputs) {
          for (std::int64_t i = 0; i < n; ++i) {
            const double result =
                mask != nullptr && mask[i] == 0 ? absent() : d.careful(summary, inputs[i]...);
            write(row.out().data + row.offset(row.out(), first + i), convert<Out>(result));
          }
        });
  }
};

/// Runs a job as if its inputs were read first. Values that are where their results will be are
/// read just in time.
GUARDIV_NOINLINE inline void run_rows_into_output(const group_job& job, kernel copy) {
  const bool endangered = any_input(job, [&](const strided& x) { return endangers(*job.out, x); });
  endangered ? run_elsewhere(job, copy) : run_groups(job);
}

/// `inputs` are the values, and then the further inputs of the map, which broadcast to them.
template <presence P, element... More, row_description D, element In, element Out>
group_job row_job(const D& description, const arguments<In, Out>& call,
                  const strided* const* inputs) {
  using executor = row_executor<D, has_mask(P), Out, In, More...>;
  group_job job = job_for<typename D::reduction, In>(description, call, inputs, 1 + sizeof...(More),
                                                     &executor::run);
  job.bytes_per_output += executor::bytes_per_row;
  return job;
}

template <class D>
using summary_t =
    decltype(summary_in(std::declval<typename D::reduction>(), std::declval<group&>()));

/// Whether a lone row needs no staging and no trial.
template <class D, presence P, class In, class Out, class... More>
concept runs_alone = P == presence::all&& summarizes_alone<typename D::reduction, summary_t<D>>&&
                              std::same_as<In, typename decltype(D::map)::compute> &&
                     (std::same_as<More, In> && ...) &&
                     std::same_as<nth<0, typename decltype(D::map)::outputs>, Out> &&
                     !requires(const D& d, summary_t<D> summary, const elements& all) {
  d.refuses(summary, all);
};

/// Runs a call if it is one ordinary row, and says whether it was.
template <presence P, element... More, row_description D, element In, element Out>
bool run_alone(const D& d, const arguments<In, Out>& call, const strided* const* inputs,
               std::byte* second_out = nullptr) {
  if constexpr (runs_alone<D, P, In, Out, More...>) {
    const int axis = lone_axis(call);
    if (axis < 0) return false;
    for (int k = 0; k <= int{sizeof...(More)}; ++k) {
      if (!lies_beside(*inputs[k], call.result_array, axis)) return false;
    }
    const lone_row row{call.values.data, call.values.shape[axis], call.result_array.data};
    summary_t<D> summary{};
    if (!D::summarize_alone(row, summary)) return false;
    const auto prepared = d.prepare(summary);
    if (!prepared.ordinary) return false;
    constexpr bool maps_output = requires { requires D::maps_output; };
    constexpr int count = decltype(D::map)::inputs::count - 1 - int{sizeof...(More)};
    [&]<int... V, int... K>(std::integer_sequence<int, V...>, std::integer_sequence<int, K...>) {
      run_flat<true>(d.map, row.count, row.out, maps_output ? row.out : row.data,
                     &prepared.values[V]..., inputs[1 + K]->data...);
    }
    (std::make_integer_sequence<int, count>{}, std::make_integer_sequence<int, sizeof...(More)>{});
    if constexpr (requires { d.second_result(summary); })
      write(second_out, d.second_result(summary));
    return true;
  }
  return false;
}

template <presence P = presence::all, row_description D, element In, element Out, element... More>
void run_rows(const D& description, const arguments<In, Out>& call, const operand<More>&... more) {
  const strided* const inputs[] = {&call.values, &more...};
  if (!run_alone<P, More...>(description, call, inputs) && call.has_outputs())
    run_rows_into_output(row_job<P, More...>(description, call, inputs), copier<Out>());
}

/// What a row operation on an array returns.
template <element T>
using normalized_t = std::conditional_t<floating<T>, T, compute_t<T>>;

template <class... Ms>
using row_map_kernels = types<map_kernel<Ms>..., map_kernel<Ms, true>...>;

}  // namespace guardiv::detail::inline GUARDIV_ABI
