#pragma once

#include <guardiv/cpu/one_plane.hpp>
#include <guardiv/cpu/walker.hpp>
#include <guardiv/math/formula.hpp>
#include <guardiv/plan/overlap.hpp>

// The executor of maps.

namespace guardiv::detail::inline GUARDIV_ABI {

/// A map over arrays that broadcast.
struct map_job {
  recipe map;
  /// The outputs, then the inputs.
  source* arrays;
  workers threads = {};
  traffic memory = traffic::cached;

  [[nodiscard]] int count() const { return map.outputs + map.inputs; }
};

/// Chooses the second loop: one along which some array is contiguous, if it is not along the first;
/// or for a tile that would take less time than setting it up, one that is much longer.
inline void choose_second_loop(loop_nest& nest, const map_job& job) {
  if (nest.depth() <= 2) return;
  for (int k = 1; k < job.count(); ++k) {
    const std::int64_t* const strides = nest.strides(k);
    if (strides[0] == 0) continue;
    const std::int64_t size = job.arrays[k].array->element_size;
    for (int level = 1; stride_order(strides[0]) > stride_order(size) && level < nest.depth();
         ++level) {
      if (strides[level] == size) return nest.swap(1, level);
    }
  }
  if (nest.extent(0) * nest.extent(1) < 256) nest.bring_longest_to(1, 2);
}

/// Runs the loops on `arrays`, from turn `first` of one of them on.
GUARDIV_NOINLINE inline void walk_part(const map_job& job, source* arrays, const loop_nest& nest,
                                       int level, std::int64_t first, scratch room) {
  const int count = job.count();
  for (int k = 0; k < count; ++k) {
    if (arrays[k].array == nullptr) continue;
    arrays[k].at = inner_plane(nest, k, *arrays[k].array);
    arrays[k].at.data += first * nest.strides(k)[level];
  }
  walker planes(job.map, arrays, arrays + job.map.outputs, nest.extent(1), nest.extent(0),
                job.memory, room);
  nest.for_each_plane([&] { planes.run(); },
                      [&](int outer, std::int64_t turns) {
                        for (int k = 0; k < count; ++k)
                          arrays[k].at.data += turns * nest.strides(k)[outer];
                      });
  if (job.memory == traffic::stream) finish_streaming();
}

/// Runs a job over `shape`, which is not empty and which every array broadcasts to. The loops
/// follow the first array that is there.
GUARDIV_NOINLINE inline void walk(const map_job& job, const dims& shape, scratch room) {
  const int count = job.count();
  auto* const arrays = room.take<const strided*>(count);
  for (int k = 0; k < count; ++k) arrays[k] = job.arrays[k].array;
  loop_nest nest(shape, arrays, count,
                 room.take<std::int64_t>(count * loop_nest::room_for(shape.size())));
  choose_second_loop(nest, job);
  if (job.threads.is_one()) return walk_part(job, job.arrays, nest, 0, 0, room);
  // Threads share the outermost loop that is long enough to share evenly, or else the longest.
  constexpr std::int64_t even = 64;
  int level = 0;
  for (int i = 1; i < nest.depth(); ++i) {
    if (nest.extent(i) >= lesser(nest.extent(level), even)) level = i;
  }
  std::int64_t bytes = 0;
  for (int k = 0; k < count; ++k) bytes += arrays[k] != nullptr ? job.arrays[k].how->held : 0;
  const int pieces = job.threads.pieces_for(lesser(nest.steps(), std::int64_t{1} << 50) * bytes,
                                            nest.extent(level));
  job.threads.share(pieces, nest.extent(level), room,
                    [&](std::int64_t begin, std::int64_t end, scratch own) {
                      source* const placed = own.take<source>(count);
                      for (int k = 0; k < count; ++k) placed[k] = job.arrays[k];
                      loop_nest part = nest;
                      part.shorten(level, end - begin);
                      walk_part(job, placed, part, level, begin, own);
                    });
}

GUARDIV_ENGINE_ENTRY void run_job(const map_job& job, const dims& shape) {
  with_scratch(job.map.inputs, [&](scratch room) { walk(job, shape, room); });
}

/// Runs a job as if its inputs were read first: one that an output could change is copied.
GUARDIV_ENGINE_ENTRY void run_safely(map_job& job, const dims& shape) {
  bool in_place = false;
  for (const source* out = job.arrays; out < job.arrays + job.map.outputs; ++out) {
    if (out->array == nullptr) continue;
    const address_range written(*out->array);
    for (source* x = job.arrays + job.map.outputs; x < job.arrays + job.count(); ++x) {
      in_place = in_place || out->array->data == x->array->data;
      if (!may_overlap(*x->array, *out->array, written) || coincides(*x->array, *out->array))
        continue;
      const heap_array copy(*x);
      x->array = &copy;
      return run_safely(job, shape);
    }
  }
  // What has just been read is in the cache already, so streaming it back saves nothing.
  const std::int64_t bytes =
      job.map.outputs == 1 ? element_count(shape) * job.arrays->how->stored : 0;
  job.memory = traffic_for(bytes, in_place ? 0 : bytes);
  run_job(job, shape);
}

/// Stands for an output that is not wanted.
struct no_operand {
  using number = void;
};

/// An array where a formula or a caller keeps it.
template <element T>
struct kept_array {
  using number = T;
  const strided& array;
};

template <class Form, bool Output, element T, bool Lone>
source source_as(const operand<T, Lone>& x) {
  if constexpr (Output) return source_of(x, written_as<Form, T>);
  if constexpr (!Output) return source_of(x, read_as<Form, T>);
}
template <class Form, bool Output, element T>
source source_as(kept_array<T> x) {
  if constexpr (Output) return source_of(x.array, written_as<Form, T>);
  if constexpr (!Output) return source_of(x.array, read_as<Form, T>);
}
template <class Form, bool Output>
source source_as(no_operand /*x*/) {
  return {};
}

template <class Operand>
inline constexpr bool is_lone = false;
template <element T>
inline constexpr bool is_lone<operand<T, true>> = true;

/// The shape of an output that has yet to be compared with that of its inputs.
struct unchecked_shape {
  const char* function;
  const strided& out;
  const strided* inputs;
  std::size_t count;
};

/// Null if it is empty.
GUARDIV_NOINLINE inline const dims* checked_shape(const unchecked_shape& given) {
  check_output(given.function, given.out,
               broadcast_shapes(given.function, given.inputs, given.count));
  return element_count(given.out.shape) == 0 ? nullptr : &given.out.shape;
}
inline const dims* checked_shape(const dims& shape) { return &shape; }

template <class Operand>
GUARDIV_HOST_INLINE const strided* array_of(const Operand& x) {
  if constexpr (requires { x.array; }) return &x.array;
  if constexpr (!requires { x.array; }) return &x;
}

/// Runs a map as if its inputs were read first. The operands are its outputs and then its inputs,
/// which broadcast to `shape`. That is not empty, or else is an `unchecked_shape`, which operands
/// that are plainly right are spared.
template <map_description M, class Shape, class... Operands>
void run_map(const M& map, const workers& threads, const Shape& shape,
             const Operands&... operands) {
  [&]<class... Forms, int... K>(types<Forms...>, std::integer_sequence<int, K...>) {
    // A lone number is the same all along a row, so the general kernel would never run.
    const recipe made = recipe_of<((!is_value<Forms> || is_lone<Operands>)&&...)>(map);
    if constexpr (M::outputs::count == 1 && sizeof...(K) <= map_arrays::most &&
                  (std::same_as<held_t<Forms>, typename Operands::number> && ...)) {
      const strided* const all[] = {array_of(operands)...};
      constexpr unsigned per_row = ((is_value<Forms> ? 1U << K : 0) | ...);
      if (try_one_plane(made, {all, sizeof...(K), per_row, std::same_as<Shape, unchecked_shape>},
                        threads))
        return;
    }
    const dims* const checked = checked_shape(shape);
    if (checked == nullptr) return;
    source arrays[] = {source_as<Forms, (K < M::outputs::count)>(operands)...};
    map_job job{made, arrays, threads};
    run_safely(job, *checked);
  }(joined<typename M::outputs, typename M::inputs>{},
    std::make_integer_sequence<int, sizeof...(Operands)>{});
}

/// The same for a map over the arrays of formulas. Where their second half is the first again, as
/// in (a - b) / (a + b), each is loaded once.
template <map_description M, class Runner, class Shape, class Out, class... Arrays>
void run_formula(const M& map, const Runner& runner, const Shape& shape, const Out& out,
                 const Arrays&... arrays) {
  constexpr int half = sizeof...(Arrays) / 2;
  if constexpr (!one_by_one<M> && has_like_halves<types<Arrays...>> &&
                (requires { arrays.array; } && ...)) {
    const strided* const all[] = {&arrays.array...};
    if (repeats_first_half(all)) {
      return [&]<int... K>(std::integer_sequence<int, K...>) {
        run_map(twice_map<M>{map}, runner, shape, out, nth<K, types<Arrays...>>{*all[K]}...);
      }
      (std::make_integer_sequence<int, half>{});
    }
  }
  run_map(map, runner, shape, out, arrays...);
}

/// A map of `n` contiguous elements of its own types, with no planning.
template <bool ByRows = false, map_description M, class... Inputs>
GUARDIV_HOST_INLINE void run_flat(const M& map, std::int64_t n, void* out,
                                  const Inputs*... inputs) {
  if constexpr (!ByRows && GUARDIV_SIMD && !GUARDIV_DISPATCHES && !one_by_one<M>) {
    // A few whole registers take less time than a kernel takes to start.
    using V = single<typename M::compute, native_arch>;
    using T = nth<0, typename M::outputs>;
    if (n <= 4 * V::width && n % V::width == 0) {
      for (std::int64_t at = 0; at < n * std::int64_t{sizeof(T)};
           at += V::width * std::int64_t{sizeof(T)})
        store<T>(as_bytes(out) + at, map(load<V, T>(as_bytes(inputs) + at)...));
      return;
    }
  }
  run_kernel(kernel_for<map_kernel<M, ByRows>>(), &map, 1, n, dense(out, 0, 0),
             dense(as_bytes(inputs), 0, sizeof(Inputs))...);
}

/// Calls `next` with the arrays of a formula, as the inputs of a map.
template <class Node, class... Views, class Next>
void with_arrays(const expression<false, Node, Views...>& x, const Next& next) {
  [&]<int... I>(std::integer_sequence<int, I...>) {
    next(kept_array<typename Views::value_type>{x.arrays[I]}...);
  }
  (std::make_integer_sequence<int, sizeof...(Views)>{});
}

/// An input of a map that computes in `C`. An array or a number stays one input.
template <class X, class C>
struct fused_input {
  decltype(operand_of(std::declval<const X&>())) array;

  fused_input(const X& x, bool component_axis) : array(operand_of(x, component_axis)) {}
  const dims& shape(const char* /*function*/) const { return array.shape; }

  /// Calls `next(map, operands...)`, with this as input `K` of the map.
  template <int K, class M, class Next>
  void expand(const M& map, const Next& next) const {
    next(map, array);
  }
};

template <formula X, class C>
struct fused_input<X, C> {
  using without_totals = decltype(require_no_totals<X>());
  const X& given;
  formula_map<X, C> inner;

  fused_input(const X& x, bool /*component_axis*/) : given(x), inner{x.node.template bind<C>()} {}
  dims shape(const char* function) const { return shape_of(function, given); }

  template <int K, class M, class Next>
  void expand(const M& map, const Next& next) const {
    with_arrays(given, [&](auto... arrays) {
      next(fused_map<M, K, formula_map<X, C>>{map, inner}, arrays...);
    });
  }
};

template <class M, class Runner, element Out, class A, class B, class C>
void run_fused(const M& map, const Runner& runner, const operand<Out>& out,
               const fused_input<A, C>& a, const fused_input<B, C>& b) {
  b.template expand<1>(map, [&](const auto& half_done, const auto&... second) {
    a.template expand<0>(half_done, [&](const auto& whole, const auto&... first) {
      run_formula(whole, runner, out.shape, out, first..., second...);
    });
  });
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
