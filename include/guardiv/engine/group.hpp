#pragma once

#include <guardiv/engine/map.hpp>
#include <guardiv/engine/pass.hpp>

// A reduction's outputs are made a group at a time: as many neighbours as have room for their
// states, and as keep their elements in the cache from one pass to the next.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The states of a group's outputs, with a row for each field.
template <accumulator A>
struct state_table {
  plane states;

  [[nodiscard]] auto* field(int f) const {
    return reinterpret_cast<typename A::field*>(states.at(f));
  }

  state_of<A> operator[](std::int64_t i) const {
    state_of<A> s;
    for_each_index<A::fields>([&](int f) GUARDIV_ALWAYS { s[f] = field(f)[i]; });
    return s;
  }
};

/// Some neighbouring outputs. A copy lends its scratch memory, as a copy of that does.
struct group {
  const reduction_plan* plan;
  const reduction_arrays* arrays;
  /// The step of the plan's kept loops that it starts at.
  std::int64_t first;
  std::int64_t size;
  traffic memory;
  /// For its passes, if the groups themselves are not shared out.
  const workers* threads;
  scratch room;

  /// The number of elements of each output.
  [[nodiscard]] std::int64_t count() const { return plan->count; }

  [[nodiscard]] plane out() const { return inner_row(plan->kept, *arrays->out, first); }

  [[nodiscard]] group part(std::int64_t offset, std::int64_t length) const {
    return {plan, arrays, first + offset, length, memory, threads, room};
  }

  template <accumulator A>
  state_table<A> take_table() {
    return {take_states(room, size, A::fields, sizeof(typename A::field))};
  }

  /// One pass, over inputs whose elements are `Ins`. Carried fields of `table` are the caller's to
  /// set. A `convert` takes the place of the first input's conversion.
  template <element... Ins, accumulator A>
  void accumulate(const A& a, const state_table<A>& table, kernel convert = nullptr) const {
    const state_of<A> identity = a.identity();
    const pass_kernels kernels{kernel_for<along_kernel<A>>(),
                               kernel_for<across_kernel<A>>(),
                               kernel_for<merge_kernel<A>>(),
                               &a,
                               &identity,
                               sizeof(typename A::field),
                               A::fields,
                               A::carried};
    feed feeds[sizeof...(Ins)];
    [&]<class... Forms>(types<Forms...>) {
      int k = 0;
      ((feeds[k] = input_as<Forms, Ins>(*arrays->inputs[k]), ++k), ...);
    }(typename A::inputs{});
    if (convert != nullptr) feeds->convert = convert;
    reduction_pass{*plan, *arrays, kernels, feeds, first, size, memory}.run(table.states, *threads,
                                                                            room);
  }

  template <element... Ins, accumulator A>
  state_table<A> accumulate(const A& a) {
    const auto table = take_table<A>();
    accumulate<Ins...>(a, table);
    return table;
  }

  /// For a second try: calls `visit(offset, part)` for parts that cover the outputs for which
  /// `wanted(i)` holds, and as few others as a pass allows. An output has the same bits in any
  /// part.
  template <class Wanted, class Visit>
  void for_each_part(const Wanted& wanted, const Visit& visit) const {
    // Outputs that share a register cost no more than one does.
    const std::int64_t gap = plan->way == reduction_plan::direction::along ? 1 : 16;
    for (std::int64_t begin = 0; begin < size; ++begin) {
      if (!wanted(begin)) continue;
      std::int64_t last = begin;
      const std::int64_t end = lesser(size, begin + most_retried);
      for (std::int64_t i = begin + 1; i < end && i <= last + gap; ++i) last = wanted(i) ? i : last;
      if (plan->way == reduction_plan::direction::folded) begin = 0, last = size - 1;
      visit(begin, part(begin, last - begin + 1));
      begin = last;
    }
  }

  /// The first element, if the elements of each output follow each other and so do the outputs;
  /// else null.
  [[nodiscard]] std::byte* tuples() const {
    const strided& x = arrays->values();
    const bool packed = plan->reduced.depth() == 1 &&
                        plan->reduced.stride(x, 0) == x.element_size &&
                        plan->kept.stride(x, 0) == count() * x.element_size;
    return packed ? x.data + plan->kept.offset(x, first) + plan->reduced.offset(x, 0) : nullptr;
  }

  /// All elements of these outputs in one array, with the outputs along axis 0.
  template <element T>
  [[nodiscard]] operand<T> slab(const strided& x) const {
    layout where{{size}, {plan->kept.stride(x, 0) / x.element_size}};
    for (int level = plan->reduced.depth() - 1; level >= 0; --level) {
      where.shape.push_back(plan->reduced.extent(level));
      where.strides.push_back(plan->reduced.stride(x, level) / x.element_size);
    }
    return {x.data + plan->kept.offset(x, first) + plan->reduced.offset(x, 0), where};
  }

  /// Stores a `T` for each output, as its type `Out`.
  template <element Out, element T>
  void store(T* results) const {
    std::byte* const spare = scratch(room).take(size * std::int64_t{sizeof(Out)});
    transfer(output_as<T, Out>(*arrays->out), true, out(), dense(results, size, sizeof(T)), 1, size,
             spare);
  }
};

/// The elements of one output, for a finish that needs their number or must read them again.
struct elements {
  const group& owner;
  std::int64_t index;

  [[nodiscard]] std::int64_t count() const { return owner.count(); }

  /// Calls `visit(row, length)` for each stretch of them. `row(array)` is where it lies in an
  /// array.
  template <class Visit>
  void for_each_run(const Visit& visit) const {
    const reduction_plan& plan = *owner.plan;
    plan.reduced.for_each_run(0, count(), [&](std::int64_t step, std::int64_t length) {
      const auto row = [&](const strided& x) {
        plane p = inner_row(plan.reduced, x, step);
        p.data += plan.kept.offset(x, owner.first + index);
        return p;
      };
      visit(row, length);
    });
  }

  [[nodiscard]] const strided& input(int k) const { return *owner.arrays->inputs[k]; }
};

/// A reduction or a row operation with its types erased.
struct group_job {
  const char* function;
  reduction_arrays arrays;
  axis_set axes;
  const workers& threads;
  /// The scratch memory that each output needs for all its passes.
  std::int64_t bytes_per_output;
  bool uses_positions;
  const void* self;
  /// Reduces a group and stores its results.
  void (*finish)(const void* self, group& g);
  /// If not null, a trial comes first. That runs the whole reduction without storing anything, to
  /// find an error before `out` is touched. This lowers `least` to the number of each output that
  /// it refuses, and `refuse` then throws for the least of all.
  void (*on_trial)(const void* self, group& g, std::int64_t& least) = nullptr;
  void (*refuse)(const char* function, std::int64_t output) = nullptr;
};

/// Calls `visit(group)` for all outputs of a plan.
template <class Visit>
void for_each_group(const group_job& job, const reduction_arrays& arrays,
                    const reduction_plan& plan, scratch room, const Visit& visit) {
  const std::int64_t outputs = plan.kept.steps();
  const std::int64_t count = greater<std::int64_t>(plan.count, 1);
  const std::int64_t bytes = outputs * count * arrays.values().element_size;
  const bool along = plan.way == reduction_plan::direction::along;
  std::int64_t most = group_bytes / job.bytes_per_output / 32 * 32;
  constexpr std::int64_t fewest = 4;  // Long rows still share the cost of setting a group up.
  if (along && outputs > fewest) most = lesser(most, greater(cached_elements / count, fewest));

  // Threads share the outputs if each gets a few rows or a few pages of columns, and else the
  // chunks of each pass.
  const std::int64_t unit = plan.way == reduction_plan::direction::folded ? plan.kept.extent(0) : 1;
  int pieces = job.threads.pieces_for(bytes, outputs / unit);
  if (count > plan.chunk && outputs < pieces * (along ? 8 : 512)) pieces = 1;
  const workers alone;
  const traffic memory = traffic_for(bytes, 0);
  job.threads.share(pieces, outputs / unit, room,
                    [&](std::int64_t begin, std::int64_t end, scratch own) {
                      plan.kept.for_each_run(
                          begin * unit, end * unit, [&](std::int64_t step, std::int64_t length) {
                            for (std::int64_t done = 0; done < length; done += most) {
                              group g{&plan,       &arrays,
                                      step + done, lesser(most, length - done),
                                      memory,      pieces == 1 ? &job.threads : &alone,
                                      own};
                              visit(g);
                            }
                          });
                    });
}

/// For a job that has at least one output.
GUARDIV_NOINLINE inline void run_groups(const group_job& job) {
  scratch_memory memory;
  scratch room = memory.all();
  reduction_arrays arrays = job.arrays;
  const dims& shape = arrays.values().shape;
  strided positions;
  strided numbers;
  if (job.uses_positions)
    arrays.positions =
        &(positions = {row_major("reduce", reduced_shape(shape, ~job.axes, true), 1)});
  if (job.on_trial != nullptr)
    arrays.numbers = &(numbers = {row_major("reduce", reduced_shape(shape, job.axes, true), 1)});
  auto* const all = scratch(room).take<const strided*>(arrays.input_count + 3);
  int k = 0;
  for (; k < arrays.input_count; ++k) all[k] = arrays.inputs[k];
  all[k] = arrays.out, all[k + 1] = arrays.positions, all[k + 2] = arrays.numbers;
  const reduction_plan plan(arrays, all, job.axes,
                            !job.uses_positions && job.bytes_per_output <= 128);

  std::int64_t least = limits<std::int64_t>::max();
  for (bool trial = job.on_trial != nullptr;; trial = false) {
    for_each_group(job, arrays, plan, room, [&](group& g) {
      trial ? job.on_trial(job.self, g, least) : job.finish(job.self, g);
    });
    if (least != limits<std::int64_t>::max()) job.refuse(job.function, least);
    if (!trial) return;
  }
}

/// Lowers `least`, which threads share, to the number of output `i` of a group.
inline void note_refusal(const group& g, std::int64_t i, std::int64_t& least) {
  const std::int64_t number = g.plan->kept.offset(*g.arrays->numbers, g.first + i);
  std::int64_t seen = __atomic_load_n(&least, __ATOMIC_RELAXED);
  while (number < seen && !__atomic_compare_exchange_n(&least, &seen, number, true,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
