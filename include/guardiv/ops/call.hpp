#pragma once

#include <guardiv/cpu/fusion.hpp>
#include <guardiv/cpu/lengths.hpp>
#include <guardiv/ops/call_types.hpp>
#include <guardiv/ops/steps_plan.hpp>

// A call along axes, from its arguments to an executor.

namespace guardiv::detail::inline GUARDIV_ABI {

template <class X>
inline constexpr bool has_vectors = components_of<item_t<const X>> != 0;

/// The arguments of a call. Its result is an item, a tensor, or a reference to the caller's `out`.
template <class X, element In, class Mask, class Result, class Runner = workers,
          bool Shortened = false>
class call {
 public:
  using input = In;
  using output = element_t<Result>;

  /// `make()` gives the result.
  template <class Make, class... Ps>
  GUARDIV_HOST_INLINE call(const char* name, const X& x, axis_set set, result_axes what,
                           const Make& make, const Ps&... policies)
      : function(name),
        values(name, x),
        mask(name, mask_among(policies...)),
        axes(set),
        rule(what),
        runner(runner_among(name, policies...)),
        lengths(lengths_among(policies...)),
        held_(make()) {}

  [[nodiscard]] const dims& shape() const { return values.array.shape; }
  [[nodiscard]] bool has_outputs() const {
    return element_count(reduced_shape(shape(), axes, true)) > 0;
  }
  /// The number of elements of each output.
  [[nodiscard]] std::int64_t count() const {
    return element_count(reduced_shape(shape(), ~axes, true));
  }

  /// Throws now if `checked` refuses the count less `lost`, which all outputs share.
  template <class Finish>
  GUARDIV_HOST_INLINE void check_count(const Finish& divide, double lost = 0) {
    least_count = greater(least_count, divide.least_count(lost));
    if (Finish::checks && has_outputs())
      divide.check(function, greater(static_cast<double>(count()) - lost, 0.0));
  }

  /// Runs a program on the values and on `more` arrays that broadcast to them.
  template <class Program, class... More>
  GUARDIV_HOST_INLINE void run(const Program& p, const More&... more) {
    const strided& out = numbers_of<has_vectors<X>>(held_);
    if constexpr (std::same_as<Runner, workers> && sizeof...(More) == 0 && fuses<Program>) {
      with_fused_kernels<Program>(*this, [&](const fused_kernels* kernels) GUARDIV_ALWAYS {
        fused_ = kernels;
        run_into(p, types<output>{}, {&out});
        fused_ = nullptr;
      });
    } else {
      run_into(p, types<output>{}, {&out}, more...);
    }
  }

  /// The same with a second output.
  template <class Program, array_like Second, class... More>
  GUARDIV_HOST_INLINE void run_with(const Program& p, Second& second, const More&... more) {
    require_like_items<const X, Second>();
    const strided& out = numbers_of<has_vectors<X>>(held_);
    const strided& other = numbers_of<has_vectors<X>>(second);
    run_into(p, types<output, element_t<Second>>{}, {&out, &other}, more...);
  }

  /// And with a third.
  template <class Program, array_like Second, array_like Third>
  GUARDIV_HOST_INLINE void run_with_both(const Program& p, Second& second, Third& third) {
    require_like_items<const X, Second>(), require_like_items<const X, Third>();
    const strided& out = numbers_of<has_vectors<X>>(held_);
    const strided& other = numbers_of<has_vectors<X>>(second);
    const strided& last = numbers_of<has_vectors<X>>(third);
    run_into(p, types<output, element_t<Second>, element_t<Third>>{}, {&out, &other, &last});
  }

  /// For work that is no program: has `Visit::run(self, group)` see each group, with inputs as they
  /// are. The outputs have all axes.
  template <bool TriesFirst, class Visit, int Outputs, class... More>
  void visit(const Visit& self, const state<source, Outputs>& outputs, const More&... more) {
    const auto run = [](const void* work, const group& g, bool /*ready*/) {
      static_cast<const Visit*>(work)->run(g);
    };
    const auto place = [&](source* to) {
      for_each_index<Outputs>([&](int k) { to[k] = outputs[k]; });
    };
    static_assert(std::same_as<Runner, workers>,
                  "guardiv: this function does not run under gd::on_gpu.");
    static_assert(!has_totals<X> && !has_totals<Mask>,
                  "guardiv: this function takes no totals, so evaluate them first.");
    using Forms = types<In, typename More::number..., std::uint8_t>;
    if constexpr (std::same_as<Runner, workers> && masked)
      start<Forms, Outputs, true, false, TriesFirst>(&self, run, place, ends_for({}), values,
                                                     more..., mask);
    if constexpr (std::same_as<Runner, workers> && !masked)
      start<Forms, Outputs, false, false, TriesFirst>(&self, run, place, ends_for({}), values,
                                                      more...);
  }

  /// The same with the call's result as the one output.
  template <bool TriesFirst, class Visit>
  void visit_result(const Visit& self) {
    const strided& out = numbers_of<has_vectors<X>>(held_);
    visit<TriesFirst>(self, state<source, 1>{{source_of(out, read_as<output>)}});
  }

  /// Lists the arrays of the values and of the mask, and gives the end of the list.
  GUARDIV_HOST_INLINE const strided** list_arrays(const strided** next) const {
    if constexpr (masked) return mask.list_arrays(values.list_arrays(next));
    return values.list_arrays(next);
  }

  /// Whether one of those shares memory with an array.
  [[nodiscard]] bool reads(const strided& x) const {
    const strided* all[2 * most_formula_arrays];
    const strided** end = list_arrays(all);
    while (end > all && !may_overlap(*end[-1], x)) --end;
    return end > all;
  }

  auto result() {
    if constexpr (!std::is_reference_v<Result>) return static_cast<Result&&>(held_);
  }

  static constexpr bool masked = !std::same_as<Mask, no_mask>;
  /// Whether it may have more than one output.
  static constexpr bool several = !element<Result>;
  const char* function;
  argument<X, In> values;
  argument<Mask, std::uint8_t, has_vectors<X>> mask;
  axis_set axes;
  result_axes rule;
  Runner runner;
  const lengths_policy* lengths;
  /// Under `lengths`, a shorter row is refused.
  std::int64_t least_count = 0;
  /// Throws for an output that a trial refused.
  void (*refuse)(const char* function, std::int64_t output) = &refuse_denominator;

 private:
  template <class Program>
  static constexpr bool fuses = requires {
    requires fusable<X, In, Mask, made_t<typename Program::first_pass>>;
  };

  template <class Program>
  static auto held_by(const Program& /*p*/) {
    if constexpr (requires { typename Program::output; }) return typename Program::output{};
    if constexpr (!requires { typename Program::output; }) return output{};
  }

  template <class... Ps>
  GUARDIV_HOST_INLINE static Runner runner_among(const char* name, const Ps&... policies) {
    if constexpr (std::same_as<Runner, workers>) return workers_for(policies...);
    if constexpr (!std::same_as<Runner, workers>) return runner_for(name, policies...);
  }

  template <class Program, class Outs, class... More>
  GUARDIV_HOST_INLINE void run_into(const Program& p, Outs outputs,
                                    const strided* const (&outs)[Outs::count],
                                    const More&... more) {
    const auto with = [&]<class... Arguments>(const Arguments&... all) GUARDIV_ALWAYS {
      if constexpr ((has_step<Program, 0, Arguments> || ...)) {
        const auto run = [&](const auto& whole, const auto&... inputs) {
          (require_broadcast(function, all.array.shape, shape()), ...);
          if constexpr (std::remove_cvref_t<decltype(whole)>::totals_may_refuse)
            refuse = &refuse_empty_total;
          run_on<false>(whole, outputs, outs, inputs...);
        };
        run_with_totals<masked, output>(p, run, std::make_integer_sequence<int, sizeof...(all)>{},
                                        all...);
      } else {
        run_on<masked>(p, outputs, outs, all...);
      }
    };
    if constexpr (masked) with(values, more..., mask);
    if constexpr (!masked) with(values, more...);
  }

  /// If it is `Masked`, the last input is the mask.
  template <bool Masked, class Program, element... Others, class... Inputs>
  GUARDIV_HOST_INLINE void run_on(const Program& p,
                                  [[maybe_unused]] types<output, Others...> outputs,
                                  const strided* const (&outs)[1 + sizeof...(Others)],
                                  const Inputs&... inputs) {
    const auto ends = ends_for(convert<output>(absent_result<Program>));
    if constexpr (std::same_as<Runner, workers>) {
      const auto place = [&](source* to) GUARDIV_ALWAYS {
        *to = source_of(*outs[0], written_as<decltype(held_by(p)), output>);
        [[maybe_unused]] int k = 0;
        ((++k, to[k] = source_of(*outs[k], read_as<Others>)), ...);
      };
      using Forms = joined<sublist<typename Program::inputs, 0, sizeof...(Inputs) - Masked>,
                           types<std::uint8_t>>;
      constexpr bool ragged = several && Shortened && !Masked;
      start<Forms, 1 + sizeof...(Others), Masked, true, Program::may_refuse>(
          &p, &run_program<Program, Masked, several, ragged>, place, ends, inputs...);
    } else {
      const row_ends* given = nullptr;
      if constexpr (Shortened) given = &ends;
      run_call<Masked>(runner, p, {axes, rule, item<Result>, refuse, given}, outputs, outs,
                       inputs...);
    }
  }

  [[nodiscard]] GUARDIV_HOST_INLINE static auto ends_for(output /*absent*/) requires(!Shortened) {
    return nullptr;
  }

  [[nodiscard]] row_ends ends_for(output absent) const requires Shortened {
    if (axes == 0 || has_several(axes))
      fail<shape_error>(function, "gd::lengths needs exactly one axis");
    row_ends ends{lengths->array, lengths->type, least_count, refuse, 0};
    if constexpr (has_vectors<X>)
      static_cast<layout&>(ends.lengths) = with_axis(ends.lengths, ends.lengths.shape.size(), 1, 0);
    const dims kept = reduced_shape(shape(), axes, true);
    if (!broadcasts_to(ends.lengths.shape, kept))
      fail<shape_error>(function, "lengths of shape ", ends.lengths.shape, " do not broadcast to ",
                        kept);
    __builtin_memcpy(&ends.absent, &absent, sizeof absent);
    return ends;
  }

  /// `place(to)` sets the sources of the outputs.
  template <class Forms, int Outputs, bool Masked, bool IsProgram, bool TriesFirst, class Self,
            class Place, class... Inputs>
  GUARDIV_HOST_INLINE void start(const Self* self, decltype(job::visit) visit_group,
                                 const Place& place, [[maybe_unused]] const auto& ends,
                                 const Inputs&... inputs) const {
    using arrays = job_arrays<Outputs, Inputs...>;
    arrays sources(Forms{}, inputs...);
    place(sources.all + arrays::inputs);
    job j(function, {sources.all, arrays::inputs, Outputs, arrays::count, Masked}, axes, rule,
          runner.is_one() ? this_thread : runner, self, visit_group);
    j.is_program = IsProgram, j.fused = fused_, j.adds_tuples = adds_tuples<Self>;
    j.any_order = any_order<Self>, j.takes_every_other = reads_every_other<Self>;
    j.is_one_pass = is_one_pass<Self>;
    j.uses_positions = uses_positions<Self>, j.is_light = is_light<Self>;
    if constexpr (TriesFirst) j.refusal = refuse;
    if constexpr (TriesFirst && IsProgram && !Shortened)
      j.may_go_aside = !may_overflow(*self, limits<std::int64_t>::max());
    if constexpr (Shortened) {
      return run_shortened<uint_like<output>, arrays::count>(j, ends);
    } else if constexpr (!TriesFirst &&
                         arrays::count - arrays::inputs - Outputs <= most_arrays_beside_scratch) {
      const bool alone = runner.is_one() || runner.pieces_for(element_count(shape()) * 8, 2) == 1;
      if (alone &&
          try_one_panel<arrays::inputs, Outputs, arrays::count>(j, sources.all, axes, rule))
        return;
    }
    run_job(j);
  }

  const fused_kernels* fused_ = nullptr;
  Result held_;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
