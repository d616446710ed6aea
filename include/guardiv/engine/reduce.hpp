#pragma once

#include <guardiv/engine/call.hpp>
#include <guardiv/engine/group.hpp>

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
    return state_of<accumulator_t<R>>{};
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
/// - For speed, `finish_all(summaries, group)` may store a whole group from vectors and return
/// true;
///   and `finish_short(group)` may do its first outputs with no states at all, and say how many.
template <class R>
concept reduction_description = summarizes<R> && has_finish<R>;

/// The job of a description, whose outputs are summarized by `R`. A trial refuses each output for
/// which `refuses(summary, elements)` holds.
template <class R, element... Ins, class D>
group_job job_for(const D& description, const char* function, const reduction_arrays& arrays,
                  axis_set axes, const workers& threads, void (*finish)(const void*, group&)) {
  group_job job{function, arrays, axes, threads, 0, false, &description, finish};
  if constexpr (requires { R::bytes_per_output; }) {
    job.bytes_per_output = R::bytes_per_output;
  } else {
    job.bytes_per_output = sizeof(state_of<accumulator_t<R>>);
    job.uses_positions = accumulator_t<R>::uses_positions;
  }
  if constexpr (requires(const R& r, group& g, const elements& all) {
                  description.refuses(summary_in(r, g), all);
                }) {
    job.on_trial = [](const void* self, group& g, std::int64_t& least) {
      const D& d = *static_cast<const D*>(self);
      const auto summaries = summarize<Ins...>(static_cast<const R&>(d), g);
      for (std::int64_t i = 0; i < g.size; ++i) {
        if (d.refuses(summaries[i], {g, i})) note_refusal(g, i, least);
      }
    };
    job.refuse = [](const char* name, std::int64_t output) {
      if constexpr (requires { &D::refuse; }) D::refuse(name, output);
      refuse_division(name, output, false);
    };
  }
  return job;
}

template <reduction_description R, element Out, element... Ins>
void reduce_group(const void* self, group& g) {
  const R& reduction = *static_cast<const R*>(self);
  if constexpr (requires { reduction.finish_short(g); }) {
    const std::int64_t done = reduction.finish_short(g);
    if (done == g.size) return;
    g = g.part(done, g.size - done);
  }
  const auto summaries = summarize<Ins...>(reduction, g);
  if constexpr (requires { reduction.finish_all(summaries, g); }) {
    if (reduction.finish_all(summaries, g)) return;
  }
  const plane out = g.out();
  for (std::int64_t i = 0, n = g.size; i < n; ++i)
    write(out.at(0, i), convert<Out>(reduction.finish(summaries[i], {g, i})));
}

/// Runs a job as if its inputs were read first: an output that overlaps them is made elsewhere.
GUARDIV_NOINLINE inline void reduce_into_output(group_job job, kernel copy) {
  const strided& out = *job.arrays.out;
  // A single output is stored after all its elements are read.
  bool overlaps = false;
  for (int k = 0; element_count(out.shape) > 1 && k < job.arrays.input_count; ++k)
    overlaps = overlaps || may_overlap(*job.arrays.inputs[k], out);
  if (!overlaps) return run_groups(job);
  const heap_array elsewhere(out.shape, out.element_size);
  job.arrays.out = &elsewhere;
  run_groups(job);
  copy_array(copy, out, elsewhere);
}

/// Reduces the values of a call, and `more` inputs that broadcast to them.
template <reduction_description R, element In, element Out, element... More>
void run_reduction(const R& reduction, const arguments<In, Out>& call,
                   const operand<More>&... more) {
  if (!call.has_outputs()) return;
  const strided* const inputs[] = {&call.values, &more...};
  reduce_into_output(
      job_for<R, In, More...>(reduction, call.function,
                              {inputs, 1 + sizeof...(More), &call.out, nullptr, nullptr}, call.axes,
                              call.threads, &reduce_group<R, Out, In, More...>),
      copier<Out>());
}

template <class... As>
using accumulator_kernels = types<along_kernel<As>..., across_kernel<As>...>;

}  // namespace guardiv::detail::inline GUARDIV_ABI
