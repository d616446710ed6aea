#pragma once

#include <guardiv/engine/reduce.hpp>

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
/// into `row_values`, and the member `map` takes the elements and then those values. If a row can
/// be other than ordinary, `careful(summary, x)` gives each of its results. It may have `refuses`,
/// as a reduction may.
template <class D>
concept row_description = summarizes<typename D::reduction> && has_prepare<D> && has_map<D>;

template <row_description D, element Out, element In>
class row_executor {
  using M = decltype(D::map);
  using C = typename M::compute;
  static constexpr int count = M::inputs::count - 1;

 public:
  /// The values of each row, and whether it is ordinary.
  static constexpr std::int64_t bytes_per_row = count * sizeof(C) + 1;

  static void run(const void* self, group& g) {
    const D& d = *static_cast<const D*>(self);
    const auto summaries = summarize<In>(static_cast<const typename D::reduction&>(d), g);
    const plane values = take_states(g.room, g.size, count, sizeof(C));
    bool* const ordinary = g.room.take<bool>(g.size);
    for (std::int64_t i = 0; i < g.size; ++i) {
      const row_values<C, count> row = d.prepare(summaries[i]);
      for (int k = 0; k < count; ++k) write(values.at(k, i), row.values[k]);
      ordinary[i] = row.ordinary;
    }
    for (std::int64_t first = 0, end = 0; first < g.size; first = end + 1) {
      for (end = first; end < g.size && ordinary[end];) ++end;
      if (end > first)
        map_rows(d.map, g.part(first, end - first), values.from(0, first),
                 std::make_integer_sequence<int, count>{});
      if constexpr (requires(In x) { d.careful(summaries[end], x); }) {
        if (end < g.size) map_carefully(d, summaries[end], {g, end});
      }
    }
  }

 private:
  template <int... K>
  static void map_rows(const M& map, const group& g, const plane& values,
                       std::integer_sequence<int, K...> /*inputs*/) {
    const auto out = g.slab<Out>(*g.arrays->out);
    const auto in = g.slab<In>(g.arrays->values());
    layout each_row{reduced_shape(in.shape, ~axis_set{1}, true), in.shape};
    each_row.strides[0] = 1;
    const operand<C> columns[] = {{values.at(K), each_row}...};
    bound_map<M> job(map, out, in, columns[K]...);
    job.memory = traffic_into(*g.arrays->out, in.data == out.data);
    job.threads = *g.threads;
    walk(job, in.shape, g.room);
  }

  template <class Summary>
  GUARDIV_NOINLINE static void map_carefully(const D& d, const Summary& summary,
                                             const elements& all) {
    all.for_each_run([&](const auto& row, std::int64_t length) {
      const plane in = row(all.input(0));
      const plane out = row(*all.owner.arrays->out);
      for (std::int64_t j = 0; j < length; ++j)
        write(out.at(0, j), convert<Out>(d.careful(summary, read<In>(in.at(0, j)))));
    });
  }
};

template <row_description D, element In, element Out>
void run_rows(const D& description, const arguments<In, Out>& call) {
  using executor = row_executor<D, Out, In>;
  if (!call.has_outputs()) return;
  const strided* values = &call.values;
  group_job job = job_for<typename D::reduction, In>(description, call.function,
                                                     {&values, 1, &call.out, nullptr, nullptr},
                                                     call.axes, call.threads, &executor::run);
  job.bytes_per_output += executor::bytes_per_row;
  if (!endangers(call.out, call.values)) return run_groups(job);
  const heap_array copy(input_as<In, In>(call.values));
  values = &copy;
  run_groups(job);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
