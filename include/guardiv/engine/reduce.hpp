#pragma once

#include <guardiv/engine/call.hpp>
#include <guardiv/engine/group_job.hpp>
#include <guardiv/engine/map.hpp>
#include <guardiv/kernel/sum.hpp>

// The executor of reductions.

namespace guardiv::detail::inline GUARDIV_ABI {

/// A reduction is its own accumulator, unless it names one that others share.
template <class R>
auto accumulator_in(const R& reduction) {
  if constexpr (requires { typename R::accumulator; }) {
    return typename R::accumulator{};
  } else {
    return reduction;
  }
}

template <class R>
using accumulator_t = decltype(accumulator_in(std::declval<R>()));

template <class R>
concept has_summarize = requires(const R& r, group& g) {
  r.summarize(g)[0];
  R::bytes_per_output;
};

/// What is known of each output of a group once all passes are over, by its index.
template <element... Ins, class R>
auto summarize(const R& reduction, group& g) {
  if constexpr (has_summarize<R>) {
    return reduction.summarize(g);
  } else {
    return g.accumulate<Ins...>(accumulator_in(reduction));
  }
}

template <class R>
auto summary_in(const R& r, group& g) {
  if constexpr (has_summarize<R>) {
    return r.summarize(g)[0];
  } else {
    return total_of<accumulator_t<R>>{};
  }
}

template <class R>
concept summarizes = has_summarize<R> || accumulator<accumulator_t<R>>;

template <class R>
concept has_finish = requires(const R& r, group& g, const elements& all) {
  { r.finish(summary_in(r, g), all) } -> element;
};

/// An accumulator, and `finish(state, elements)`, which gives an output. Besides:
///
/// - One that takes several passes runs them in `summarize(group)`, which gives what `finish` then
///   gets in place of states. It says what scratch memory that needs in `bytes_per_output`.
/// - If an output can be an error, `refuses(state, elements)` finds it in a trial. That throws
///   `division_error`, or whatever a static `refuse(function, output)` does.
/// - For speed, `finish_all(summaries, group)` may store a whole group from vectors, and
///   `finish_short(group)` may do so with no totals at all. Each says whether it did.
template <class R>
concept reduction_description = summarizes<R> && has_finish<R>;

template <class D, class R>
concept may_refuse = requires(const D& d, const R& r, group& g, const elements& all) {
  d.refuses(summary_in(r, g), all);
};

/// The trial of a description, whose outputs are summarized by `R`. It refuses each output for
/// which `refuses(summary, elements)` holds.
template <class D, class R, element... Ins>
void try_group(const void* self, group& g, std::int64_t& least) {
  if constexpr (may_refuse<D, R>) {
    const D& d = *static_cast<const D*>(self);
    const auto summaries = summarize<Ins...>(static_cast<const R&>(d), g);
    for (std::int64_t i = 0; i < g.size; ++i) {
      if (d.refuses(summaries[i], {g, i})) note_refusal(g, i, least);
    }
  }
}

/// The job of such a description.
template <class R, element... Ins, class D>
group_job job_for(const D& description, const call_arrays& call, const strided* const* inputs,
                  int input_count, void (*finish)(const void*, group&)) {
  group_job job{call.function, inputs,       input_count, call.mask, &call.result_array, nullptr,
                call.axes,     call.threads, 0,           false,     &description,       finish};
  job.fused = call.fused;
  if constexpr (requires { R::bytes_per_output; }) {
    job.bytes_per_output = R::bytes_per_output;
  } else {
    job.bytes_per_output = sizeof(total_of<accumulator_t<R>>);
  }
  if constexpr (accumulator<accumulator_t<R>>)
    job.uses_positions = accumulator_t<R>::uses_positions;
  if constexpr (may_refuse<D, R>) job.on_trial = &try_group<D, R, Ins...>;
  if constexpr (requires { &D::refuse; }) job.refuse = &D::refuse;
  return job;
}

/// Stores the outputs of a group, given what is known of them.
template <element Out, class R, class Summaries>
void finish_group(const R& reduction, const Summaries& summaries, const group& g) {
  if constexpr (requires { reduction.finish_all(summaries, g); }) {
    if (reduction.finish_all(summaries, g)) return;
  }
  g.store_each<Out>(
      [&](std::int64_t i) {
        return reduction.finish(summaries[i], {g, i});
      },
      g.out());
}

template <reduction_description R, element Out, element... Ins>
void reduce_group(const void* self, group& g) {
  const R& reduction = *static_cast<const R*>(self);
  if constexpr (requires { reduction.finish_short(g); }) {
    if (reduction.finish_short(g)) return;
  }
  finish_group<Out>(reduction, summarize<Ins...>(reduction, g), g);
}

/// Whether `test` holds for an array that a job reads.
template <class Test>
bool any_input(const group_job& job, const Test& test) {
  bool found = any_array_of(job.mask, test);
  for (int k = 0; k < job.input_count; ++k) found = found || any_array_of(job.inputs[k], test);
  return found;
}

/// Runs a job into the heap, and copies that to its output.
GUARDIV_NOINLINE inline void run_elsewhere(group_job job, kernel copy) {
  const strided& out = *job.out;
  const heap_array elsewhere(out.shape, out.element_size);
  job.out = &elsewhere;
  run_groups(job);
  copy_array(copy, out, elsewhere);
}

/// Calls `run(job)` with `second` as its second output, which is made on the heap if it overlaps an
/// input.
template <element Second, class Run>
void with_second_output(group_job job, const strided& second, const Run& run) {
  if (may_overlap(*job.out, second))
    fail<shape_error>(job.function, "the two outputs overlap each other");
  job.second_out = &second;
  if (!any_input(job, [&](const strided& x) { return may_overlap(x, second); })) return run(job);
  const heap_array elsewhere(second.shape, second.element_size);
  job.second_out = &elsewhere;
  run(job);
  copy_array(copier<Second>(), second, elsewhere);
}

/// A second output, checked and with the axes of the values.
template <class X, class Second>
auto second_output(const call_arrays& call, Second& second) {
  require_like_items<const X, Second>();
  auto numbers = operand_of(second);
  fit_output(call.function, numbers, call.values.shape, call.axes, result_axes::dropped);
  return numbers;
}

/// Runs a job as if its inputs were read first.
GUARDIV_NOINLINE inline void reduce_into_output(const group_job& job, kernel copy) {
  // A single output is stored after all its elements are read.
  const bool overlaps = element_count(job.out->shape) > 1 &&
                        any_input(job, [&](const strided& x) { return may_overlap(x, *job.out); });
  overlaps ? run_elsewhere(job, copy) : run_groups(job);
}

/// Reduces the values of a call, and `more` inputs that broadcast to them.
template <reduction_description R, element In, element Out, element... More>
void run_reduction(const R& reduction, const arguments<In, Out>& call,
                   const operand<More>&... more) {
  if (!call.has_outputs()) return;
  const strided* const inputs[] = {&call.values, &more...};
  reduce_into_output(job_for<R, In, More...>(reduction, call, inputs, 1 + sizeof...(More),
                                             &reduce_group<R, Out, In, More...>),
                     copier<Out>());
}

/// How many elements of each output its mask lets through.
template <presence P>
const std::uint64_t* count_unmasked(group& g) {
  if constexpr (!has_mask(P)) return nullptr;
  if constexpr (has_mask(P))
    return g
        .accumulate<std::uint8_t>(integer_sum<std::uint8_t>{},
                                  {nullptr, nullptr, g.loops->inputs + reduction_loops::mask})
        .field(0);
}

/// The totals of a group, each with the number of elements that a mask let through.
template <class Total>
struct counted_table {
  struct entry : state_of<Total> {
    std::int64_t count;
  };

  state_table<Total> table;
  const std::uint64_t* counts;
  std::int64_t count;

  entry operator[](std::int64_t i) const {
    return {table[i], counts != nullptr ? static_cast<std::int64_t>(counts[i]) : count};
  }
};

template <presence P, element In, accumulator A>
counted_table<total_t<A>> accumulate_counted(group& g, const A& a) {
  return {g.accumulate<In>(a), count_unmasked<P>(g), g.count()};
}

template <class... As>
using accumulator_kernels = types<along_kernel<As>..., across_kernel<As>...>;

}  // namespace guardiv::detail::inline GUARDIV_ABI
