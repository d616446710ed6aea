#pragma once

#include <guardiv/cpu/fusion.hpp>
#include <guardiv/cpu/lengths.hpp>
#include <guardiv/ops/call_types.hpp>
#include <guardiv/ops/totals_plan.hpp>

// The three forms of a call along axes: to a value, to a new tensor, and into `out`.

namespace guardiv::detail::inline GUARDIV_ABI {

template <class X>
inline constexpr bool has_vectors = components_of<item_t<const X>> != 0;

/// The axes that `list` names, among those of the items: a vector's components are never reduced.
template <class X>
GUARDIV_HOST_INLINE axis_set item_axes(const char* function, const X& x, const axes& list) {
  const int rank = rank_of(function, x);
  const dims& given = list.list();
  if (given.size() == 1 && given[0] >= -rank && given[0] < rank)
    return axis_set{1} << (given[0] < 0 ? given[0] + rank : given[0]);
  return resolve_axes(function, given, shape_of(function, x));
}

/// The one axis of a function that takes no more, as a number or as `gd::axes`.
template <class Axis>
concept one_axis = std::integral<Axis> || std::same_as<Axis, axes>;

template <one_axis Axis>
axes single_axis(const char* function, const Axis& axis) {
  const axes list{axis};
  if (list.list().size() != 1) fail<shape_error>(function, "it takes one axis, not ", list.list());
  return list;
}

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
    if constexpr (std::same_as<Runner, workers> && fuses<Program>) {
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
    if (axes == 0 || (axes & (axes - 1)) != 0)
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
    j.any_order = any_order<Self>;
    if constexpr (TriesFirst) j.refusal = refuse;
    if constexpr (Shortened) {
      return run_shortened<uint_like<output>>(j, ends);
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

/// The arguments of a call whose outputs have a shape of their own.
template <element In, class X, class... Ps>
auto call_without_result(const char* function, const X& x, const axes& list,
                         const Ps&... policies) {
  return call<X, In, mask_t<Ps...>, int>(
      function, x, item_axes(function, x, list), result_axes::kept, [] { return 0; }, policies...);
}

/// Reads `x, [axes, [out,]] policies...` for a function that returns `Number`s and takes policies
/// of these `Kinds`. One that keeps the `Whole` shape is a row operation.
template <class Number, bool Whole, class... Kinds>
class call_reader {
 public:
  template <class X, policy... Ps>
  GUARDIV_HOST_INLINE static auto read(const char* function, const X& x, const Ps&... policies) {
    const axis_set all = all_axes(function, x);
    if constexpr (rule<Ps...>() == result_axes::dropped) {
      using Item = item_of<Number, item_t<const X>>;
      return call<X, input_t<X, Ps...>, mask_t<Ps...>, Item, runner_t<Ps...>,
                  has<kind::lengths, Ps...>>(
          function, x, all, rule<Ps...>(), [] { return Item{}; }, policies...);
    } else {
      return to_tensor(function, x, all, policies...);
    }
  }

  template <class X, policy... Ps>
  GUARDIV_HOST_INLINE static auto read(const char* function, const X& x, const axes& list,
                                       const Ps&... policies) {
    return to_tensor(function, x, item_axes(function, x, list), policies...);
  }

  template <class X, array_like Out, policy... Ps>
  GUARDIV_HOST_INLINE static auto read(const char* function, const X& x, const axes& list, Out& out,
                                       const Ps&... policies) {
    return to_out(function, x, item_axes(function, x, list), out, policies...);
  }

  /// A row operation's `out` needs no axes before it.
  template <class X, array_like Out, policy... Ps>
  requires Whole static auto read(const char* function, const X& x, Out& out,
                                  const Ps&... policies) {
    return to_out(function, x, all_axes(function, x), out, policies...);
  }

 private:
  template <class X>
  GUARDIV_HOST_INLINE static axis_set all_axes(const char* function, const X& x) {
    static_assert(
        !Whole || !has_vectors<X>,
        "guardiv: for small vectors, pass gd::components(x) and gd::axes{-1} to work on each "
        "vector, or x and gd::axes{0} to work across the array.");
    return (axis_set{1} << rank_of(function, x)) - 1;
  }

  template <class X, class Out, policy... Ps>
  GUARDIV_HOST_INLINE static auto to_out(const char* function, const X& x, axis_set set, Out& out,
                                         const Ps&... policies) {
    require_like_items<const X, Out>();
    return call<X, input_t<X, Out, Ps...>, mask_t<Ps...>, Out&, runner_t<Ps...>,
                has<kind::lengths, Ps...>>(
        function, x, set, rule<Ps...>(), [&]() -> Out& { return out; }, policies...);
  }

  template <class... Ps>
  static constexpr auto rule() {
    accepts<kind::execution, kind::mask, kind::lengths, Kinds...>::template check<Ps...>();
    return Whole                            ? result_axes::whole
           : has<kind::result_shape, Ps...> ? result_axes::kept
                                            : result_axes::dropped;
  }

  template <class X, policy... Ps>
  GUARDIV_HOST_INLINE static auto to_tensor(const char* function, const X& x, axis_set set,
                                            const Ps&... policies) {
    require_host_result<Ps...>();
    using Result = tensor<item_of<Number, item_t<const X>>>;
    const auto make = [&] {
      return Result(for_overwrite{function}, reduced_shape(shape_of(function, x), Whole ? 0 : set,
                                                           rule<Ps...>() == result_axes::kept));
    };
    return call<X, input_t<X, Ps...>, mask_t<Ps...>, Result, runner_t<Ps...>,
                has<kind::lengths, Ps...>>(function, x, set, rule<Ps...>(), make, policies...);
  }
};

template <class Reader, class... Args>
GUARDIV_HOST_INLINE auto read_call(const char* function, Args&... args) {
  constexpr bool spelled_right = requires { Reader::read(function, args...); };
  static_assert(spelled_right,
                "guardiv: a reduction takes an array, then optionally gd::axes{...} and after them "
                "an out, then policies.");
  if constexpr (spelled_right) return Reader::read(function, args...);
}

template <class Number, class... Kinds, class... Args>
GUARDIV_HOST_INLINE auto reduction_call(const char* function, Args&... args) {
  return read_call<call_reader<Number, false, kind::result_shape, Kinds...>>(function, args...);
}

template <class Number, class... Kinds, class... Args>
GUARDIV_HOST_INLINE auto row_call(const char* function, Args&... args) {
  return read_call<call_reader<Number, true, Kinds...>>(function, args...);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
