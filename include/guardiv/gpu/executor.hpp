#pragma once

#include <guardiv/cpu/argument.hpp>
#include <guardiv/gpu/launch.hpp>
#include <guardiv/math/steps.hpp>

// What ops/ calls under `gd::on_gpu`: it checks a call's arrays, plans it, and sees to overlap and
// to refusals.

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

/// An array of a call.
struct listed {
  enum kind { input, mask, lengths, output, further_output, immediate, numbering };
  strided array;
  kind is;
};

template <int First, element... Ts, int... K>
bundle<array_at<Ts, First + K>...> number_arrays(types<Ts...>, std::integer_sequence<int, K...>);

/// Readers of the arrays from number `First` on.
template <int First, class Numbers>
using arrays_from =
    decltype(number_arrays<First>(Numbers{}, std::make_integer_sequence<int, Numbers::count>{}));

/// The reader of an argument whose first array is number `K`.
template <int K, class X, element T, bool Vectors>
array_at<T, K> reader_of(const argument<X, T, Vectors>& /*x*/) {
  return {};
}
template <int K, element T>
array_at<T, K> reader_of(const array_argument<T>& /*x*/) {
  return {};
}
template <int K, class Input>
requires(!requires(Input x) {
  x.list_arrays(nullptr);
}) numbers_at<K> reader_of(const Input& /*x*/) {
  return {};
}
template <int K, bool IsCondition, class Node, class... Views, element T, bool Vectors>
requires(IsCondition || floating<T>) auto reader_of(
    const argument<expression<IsCondition, Node, Views...>, T, Vectors>& x) {
  return made<decltype(x.map), arrays_from<K, types<typename Views::value_type...>>>{x.map, {}};
}

template <class Input>
inline constexpr int arrays_in = greater(Input::leaves, 1);

template <int K, class First, class... Rest>
auto readers_of(const First& first, const Rest&... rest) {
  if constexpr (sizeof...(Rest) == 0) return bundled(reader_of<K>(first));
  if constexpr (sizeof...(Rest) != 0)
    return join(bundled(reader_of<K>(first)), readers_of<K + arrays_in<First>>(rest...));
}

template <class Input>
void list_input(listed*& next, const Input& x, listed::kind is) {
  if constexpr (!requires { x.list_arrays(nullptr); }) {
    *next++ = {x.array, listed::numbering};
  } else {
    const strided* arrays[arrays_in<Input>];
    x.list_arrays(arrays);
    for (const strided* array : arrays) *next++ = {*array, is};
  }
}

template <element T, bool Lone>
listed listed_as_input(const operand<T, Lone>& x) {
  return {x, x.by_value ? listed::immediate : listed::input};
}
template <element T>
listed listed_as_input(kept_array<T> x) {
  return {x.array, listed::input};
}

inline void require_reach(const queue& on, const listed* arrays, int count) {
  for (int k = 0, inputs = 0; k < count; ++k) {
    const auto& [x, is] = arrays[k];
    inputs += is == listed::input || is == listed::immediate ? 1 : 0;
    if (is >= listed::immediate || element_count(x.shape) == 0 || on.reaches(x.data)) continue;
    const char* const cause = ", is in memory that the device cannot reach";
    if (is == listed::input)
      fail<device_error>(on.function, "input ", inputs, ", of shape ", x.shape, cause);
    const char* const names[] = {"", "the mask", "lengths", "out", "a further out"};
    fail<device_error>(on.function, names[is], ", of shape ", x.shape, cause);
  }
}

/// Fills in a plan's loops, which follow `leader` as they do on the processor. With `only_maps`,
/// the innermost loop stands for the elements. It says how many outputs lie among each other in
/// memory.
template <int Count>
std::int64_t plan_loops(plan& p, planned_array (&planned)[Count], const listed (&arrays)[Count],
                        const strided& leader, axis_set axes, bool only_maps) {
  const strided* all[Count + 1] = {&leader};
  for (int k = 0; k < Count; ++k) all[k + 1] = &arrays[k].array;
  std::int64_t room[2][(Count + 1) * loop_nest::room_for(max_axes)];
  const loop_nest kept(leader.shape, all, Count + 1, room[0], ~axes);
  const loop_nest reduced(leader.shape, all, Count + 1, room[1], axes, false);
  const loop_nest& elements = only_maps ? kept : reduced;
  const int split = only_maps ? lesser(kept.depth(), 1) : 0;
  p.count = copy_loops(elements, 0, only_maps ? split : reduced.depth(), p.reduced,
                       &planned_array::element_strides, planned, Count);
  p.outputs =
      copy_loops(kept, split, kept.depth(), p.kept, &planned_array::output_strides, planned, Count);
  for (int k = 0; k < Count; ++k) {
    const strided& x = arrays[k].array;
    const std::int64_t start = kept.offset(kept.strides(k + 1), 0);
    planned[k].is_immediate = arrays[k].is == listed::immediate;
    planned[k].data = advanced(planned[k].is_immediate ? nullptr : x.data, start);
    if (planned[k].is_immediate)
      memcpy(planned[k].immediate, x.data,
             static_cast<std::size_t>(element_count(x.shape) * x.element_size));
  }
  const bool interleaved = stride_order(*kept.strides(0)) < stride_order(*reduced.strides(0));
  return !only_maps && interleaved ? greater<std::int64_t>(kept.extent(0), 1) : 1;
}

/// The least number that the launches during its life refuse.
class refusals {
 public:
  explicit refusals(const queue& on) : on_(on), word_(on, 8) { on.set_bytes(word_.get(), 0xFF, 8); }

  [[nodiscard]] unsigned long long* word() const { return word_.get<unsigned long long>(); }

  /// It waits for the stream, and gives -1 if there is none.
  [[nodiscard]] std::int64_t least() const {
    std::int64_t found = 0;
    on_.fetch(&found, word_.get(), 8);
    return found;
  }

 private:
  queue on_;
  pool_memory word_;
};

/// Launches a map of `arrays`, whose first is for the `Writer`.
template <class Writer, map_description M, class Inputs, int Count>
void launch_map(const queue& on, const M& map, Inputs /*numbers*/, const strided& leader,
                const listed (&arrays)[Count], unsigned long long* refused = nullptr) {
  using Reader = made<M, arrays_from<1, Inputs>>;
  using Result = typename Reader::value;
  job<copy_program<Result>, bundle<Reader>, types<Result>, types<Writer>, Count> j{
      {}, {}, {}, bundled(Reader{map, {}})};
  plan_loops(j.call, j.arrays, arrays, leader, 0, true);
  j.call.stores = true, j.call.refused = refused;
  launch<lesser<int>(sizeof(typename Writer::value), sizeof(nth<0, Inputs>)),
         sizeof(typename M::compute)>(on, j, 1);
}

/// An output that is made in scratch, if it is `needed` there, and later copied to its place.
class staged_output {
 public:
  staged_output(const queue& on, listed& out, bool needed)
      : on_(on),
        place_(out.array),
        made_(out),
        memory_(on, needed ? element_count(place_.shape) * place_.element_size : 0) {
    if (memory_.get() != nullptr)
      out.array = {row_major(on.function, place_.shape, 1), memory_.get(), place_.element_size};
  }

  template <std::unsigned_integral Bits>
  void copy_to_device() const {
    if (memory_.get() != nullptr)
      launch_map<array_at<Bits, 0>>(on_, conversion<Bits, Bits>{}, types<Bits>{}, place_,
                                    {{place_, listed::output}, made_});
  }

  void copy_to_host() const {
    on_.fetch(place_.data, memory_.get(), element_count(place_.shape) * place_.element_size);
  }

 private:
  queue on_;
  strided place_;
  const listed& made_;
  pool_memory memory_;
};

/// Whether writing `out` could change an input before it is read. If it is `whole`, each of its
/// elements is written by the thread that read the same one.
inline bool endangers(const strided& out, bool whole, const listed* arrays, int count) {
  bool found = false;
  for (const listed* x = arrays; x < arrays + count; ++x) {
    found = found || (x->is < listed::output && may_overlap(x->array, out) &&
                      !(whole && coincides(x->array, out)));
  }
  return found;
}

/// As the `run_map` of cpu/elementwise.hpp.
template <map_description M, class Shape, class Output, class... Operands>
void run_map(const M& map, const queue& on, const Shape& shape, const Output& given,
             const Operands&... inputs) {
  if (checked_shape(shape) == nullptr) return;
  using Out = typename Output::number;
  const strided& out = *array_of(given);
  listed arrays[] = {{out, listed::output}, listed_as_input(inputs)...};
  constexpr int count = 1 + sizeof...(inputs);
  require_reach(on, arrays, count);
  const staged_output staged(on, arrays[0], endangers(out, true, arrays, count));
  launch_map<array_at<Out, 0>>(on, map, types<typename Operands::number...>{}, arrays[0].array,
                               arrays);
  staged.copy_to_device<uint_like<Out>>();
}

/// Throws for the first denominator that `g` refuses.
template <element C, element D, class A, class B>
void check_operands(const char* function, const fused_input<A, C>& a, const fused_input<B, C>& b,
                    const dims& shape, const checked& g, const queue& on) {
  const strided numbers{row_major(function, b.shape(function), 1)};
  const auto run = [&]<class... Operands>(const dims& over, const auto& map,
                                          const Operands&... inputs) {
    const listed arrays[] = {{numbers, listed::numbering}, listed_as_input(inputs)...};
    require_reach(on, arrays, 1 + sizeof...(inputs));
    const refusals found(on);
    launch_map<numbers_at<0>>(on, map, types<typename Operands::number...>{},
                              strided{row_major(function, over, 1)}, arrays, found.word());
    if (const std::int64_t least = found.least(); least >= 0)
      refuse_division(function, least / 2, least % 2 != 0);
  };
  const auto epsilon = bind_epsilon<C, D>(g);
  if constexpr (integer<C> && std::is_signed_v<C>) {
    run(shape, refusal_map<C, C, C>{epsilon}, a.array, b.array);
  } else {
    b.template expand<0>(refusal_map<C, C>{epsilon},
                         [&](const auto&... all) { run(numbers.shape, all...); });
  }
}

/// What `run_call` must know of a call besides its arrays.
struct call_shape {
  axis_set axes;
  result_axes rule;
  /// Whether its one output is on the host.
  bool returns;
  void (*refuse)(const char* function, std::int64_t output);
  const row_ends* ends;
};

/// Calls `next()` with the outputs from number `K` on staged where they need it.
template <class Outs, int K = 0, int Count, class Next>
void with_staged_outputs(const queue& on, const call_shape& call, listed (&arrays)[Count],
                         const Next& next) {
  if constexpr (K == Outs::count) {
    next();
  } else {
    const bool whole = K == 0 && call.rule == result_axes::whole;
    const staged_output staged(on, arrays[K],
                               call.returns || endangers(arrays[K].array, whole, arrays, Count));
    with_staged_outputs<Outs, K + 1>(on, call, arrays, next);
    call.returns ? staged.copy_to_host() : staged.copy_to_device<uint_like<nth<K, Outs>>>();
  }
}

/// The totals of a formula may be added as floats, even where the elements have 8 bytes.
template <class Program>
inline constexpr int size_of_totals = 8;
template <class Program, class Inputs, class C, int Totals, class Steps, class Joint>
inline constexpr int size_of_totals<program_with_totals<Program, Inputs, C, Totals, Steps, Joint>> =
    sizeof(C);

/// Runs a job whose arrays are ready, after a trial if it needs one.
template <int Stored, class Job, int Count>
void run_listed(const queue& on, const call_shape& call, Job& j, const listed (&arrays)[Count],
                const strided& leader) {
  plan& p = j.call;
  const std::int64_t tuple = plan_loops(p, j.arrays, arrays, leader, call.axes, false);
  if (call.ends != nullptr) {
    p.lengths = Count - 2, p.type_of_lengths = call.ends->type, p.absent = call.ends->absent;
    p.least_count = call.ends->least, p.maps = call.rule == result_axes::whole;
  }
  const auto run = [&](bool stores, unsigned long long* refused) {
    p.stores = stores, p.refused = refused;
    constexpr int held = sizeof(nth<0, typename Job::held>);
    launch<Stored, lesser(held, size_of_totals<typename Job::program_type>)>(on, j, tuple);
  };
  const bool may_refuse = Job::program_type::may_refuse || p.least_count > 0;
  const bool waits = may_refuse || may_overflow(j.program, p.count);
  // A result that goes to the host is in scratch until then, so it needs no trial.
  const bool tries_first = may_refuse && !call.returns;
  if (waits) {
    const refusals found(on);
    run(!tries_first, found.word());
    const std::int64_t least = found.least();
    if (least == overflowed) refuse_overflow(on.function);
    if (least >= 0) call.refuse(on.function, least);
  }
  if (!waits || tries_first) run(true, nullptr);
}

/// Runs a program that writes arrays of `Outs`. If it is `Masked`, the mask is the last input. The
/// arrays of its job are the outputs, those of the inputs, any lengths, and the outputs' numbers.
template <bool Masked, class Program, class Outs, class First, class... Inputs>
void run_call(const queue& on, const Program& p, const call_shape& call, Outs /*outputs*/,
              const strided* const (&outs)[Outs::count], const First& values,
              const Inputs&... inputs) {
  constexpr int outputs = Outs::count, given = 1 + sizeof...(Inputs);
  constexpr int count = outputs + 2 + (arrays_in<First> + ... + arrays_in<Inputs>);
  const dims& shape = values.array.shape;
  (require_broadcast(on.function, inputs.array.shape, shape), ...);
  listed arrays[count];
  for (int k = 0; k < outputs; ++k) {
    arrays[k] = {with_all_axes(on.function, *outs[k], shape, call.axes,
                               k == 0 ? call.rule : result_axes::dropped),
                 k == 0 ? listed::output : listed::further_output};
    for (int earlier = 0; earlier < k; ++earlier)
      require_apart(on.function, arrays[earlier].array, arrays[k].array);
  }
  listed* next = arrays + outputs;
  [[maybe_unused]] int number = 1;
  list_input(next, values, listed::input);
  (list_input(next, inputs, Masked && ++number == given ? listed::mask : listed::input), ...);
  *next++ = call.ends != nullptr ? listed{call.ends->lengths, listed::lengths}
                                 : listed{{}, listed::numbering};
  *next = {{row_major(on.function, reduced_shape(shape, call.axes, true), 1)}, listed::numbering};
  if (element_count(next->array.shape) == 0) return;
  require_reach(on, arrays + (call.returns ? 1 : 0), count - (call.returns ? 1 : 0));
  using Held = joined<sublist<held_types<typename Program::inputs>, 0, given - Masked>,
                      repeated_type<std::uint8_t, Masked>>;
  const auto readers = readers_of<outputs>(values, inputs...);
  job<Program, std::remove_const_t<decltype(readers)>, Held, typename arrays_from<0, Outs>::list,
      count>
      j{{}, {}, p, readers};
  // The number of an element is its position only if the loops go in row-major order.
  const strided leader = uses_positions<Program> && has_several(call.axes)
                             ? strided{row_major(on.function, shape, 1)}
                             : values.array;
  with_staged_outputs<Outs>(on, call, arrays, [&] {
    run_listed<sizeof(typename First::first_stored)>(on, call, j, arrays, leader);
  });
}

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
