#pragma once

#include <guardiv/engine/map_walker.hpp>
#include <guardiv/plan/overlap.hpp>

// The executor of maps.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Stands for an output that is not wanted.
struct no_operand {};

template <class Form, bool Output, element T, bool Lone>
feed feed_for(const operand<T, Lone>& x) {
  if constexpr (Output) {
    return output_as<Form, T>(x);
  } else if constexpr (Lone && element<row_t<Form>>) {
    return input_as<per_row<row_t<Form>>, T>(x);
  } else {
    return input_as<Form, T>(x);
  }
}

/// An array of a formula, where that keeps it.
template <element T>
struct formula_array {
  const strided& array;
};

template <class Form, bool Output, element T>
feed feed_for(formula_array<T> x) {
  return input_as<Form, T>(x.array);
}

template <class Form, bool Output>
feed feed_for(no_operand /*x*/) {
  return {};
}

template <class Operand>
inline constexpr bool is_lone = false;
template <element T>
inline constexpr bool is_lone<operand<T, true>> = true;

/// The job of a map, which erases its types. It refers to the map and the operands.
template <map_description M>
class bound_map : public map_job {
  using forms = joined<typename M::outputs, typename M::inputs>;

 public:
  /// The outputs, then the inputs.
  template <class... Operands>
  explicit bound_map(const M& map, const Operands&... operands)
      : map_job{own_, M::outputs::count, forms::count, nullptr, &map} {
    bind(forms{}, std::make_integer_sequence<int, forms::count>{}, operands...);
  }

 private:
  template <class... Forms, int... K, class... Operands>
  void bind(types<Forms...> /*forms*/, std::integer_sequence<int, K...> /*numbers*/,
            const Operands&... operands) {
    ((own_[K] = feed_for<Forms, (K < M::outputs::count)>(operands)), ...);
    // A lone number is the same all along a row, so the general kernel would never run.
    constexpr bool has_rows = (element<row_t<Forms>> || ...);
    constexpr bool only_rows = has_rows && ((!element<row_t<Forms>> || is_lone<Operands>)&&...);
    if constexpr (has_rows) by_rows = kernel_for<map_kernel<M, true>>();
    if constexpr (!only_rows) general = kernel_for<map_kernel<M>>();
    own_[forms::count - 1].reverses = requires { map_kernel<M>::reverses_last; };
  }

  feed own_[forms::count];
};

/// Calls `run()` once each input from `k` on is safe: one that `endangered` says an output could
/// change before it is read is replaced by a copy.
template <class Endangered, class Run>
void with_safe_inputs(const map_job& job, int k, const Endangered& endangered, const Run& run) {
  while (k < job.count && !endangered(*job.feeds[k].array)) ++k;
  if (k == job.count) return run();
  const heap_array copy(job.feeds[k]);
  job.feeds[k].array = &copy;
  with_safe_inputs(job, k + 1, endangered, run);
}

/// Whether writing `out` element by element could change what is still to be read of `x`.
inline bool endangers(const strided& out, const strided& x) {
  return !coincides(x, out) && may_overlap(x, out);
}

GUARDIV_NOINLINE inline void run_job(const map_job& job, const dims& shape) {
  with_scratch(job.count - job.outputs, [&](scratch room) { walk(job, shape, room); });
}

/// How to treat memory in a map that fills `out`. What has just been read is in the cache already,
/// so streaming it back saves nothing.
inline traffic traffic_into(const strided& out, bool in_place) {
  const std::int64_t bytes = element_count(out.shape) * out.element_size;
  return traffic_for(bytes, in_place ? 0 : bytes);
}

/// Runs a job of one output, which is checked and not empty, as if its inputs were read first.
GUARDIV_NOINLINE inline void run_into_output(map_job& job) {
  const strided& out = job.leader();
  with_safe_inputs(
      job, 1, [&](const strided& x) { return endangers(out, x); },
      [&] {
        bool in_place = false;
        for (int k = 1; k < job.count; ++k)
          in_place = in_place || job.feeds[k].array->data == out.data;
        job.memory = traffic_into(out, in_place);
        run_job(job, out.shape);
      });
}

/// out = map(inputs...), which broadcast to it.
template <map_description M, element Out, class... Inputs>
void run_map(const M& map, const workers& threads, const operand<Out>& out,
             const Inputs&... inputs) {
  bound_map<M> job(map, out, inputs...);
  job.threads = threads;
  run_into_output(job);
}

/// The same for `n` contiguous elements of the map's own types, with no planning.
template <bool ByRows = false, map_description M, class... Inputs>
GUARDIV_HOST_INLINE void run_flat(const M& map, std::int64_t n, void* out,
                                  const Inputs*... inputs) {
  run_kernel(kernel_for<map_kernel<M, ByRows>>(), &map, 1, n, dense(out, 0, 0),
             dense(as_bytes(inputs), 0, 0)...);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
