#pragma once

#include <guardiv/cpu/fold.hpp>
#include <guardiv/cpu/settle.hpp>
#include <guardiv/cpu/values.hpp>

// Binds the inputs of an accumulator or a map to those of a group, and erases its type where they
// are not ready for its kernel.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The data of a verb's values.
template <element... Ts>
GUARDIV_LOOP_INLINE state<const void*, sizeof...(Ts) + 1> data_of(const values<Ts>&... given) {
  return {{given.data...}};
}

/// What `make(source)` gives for each input of a description: by its role, a value, an array or the
/// mask.
template <class D, class Make>
GUARDIV_LOOP_INLINE auto bind(const group& g, const source* arrays, const void* const* numbers,
                              const Make& make) {
  const auto one = [&]<int K>(constant<K>) GUARDIV_LOOP {
    using Form = nth<K, typename D::inputs>;
    if constexpr (is_value<Form>)
      return make(
          source{{as_bytes(numbers[number_taken<D, K>]), sizeof(held_t<Form>), 0}, &read_as<Form>});
    return make(arrays[is_mask<Form> ? g.inputs - 1 : number_taken<D, K>]);
  };
  return [&]<int... K>(std::integer_sequence<int, K...>) GUARDIV_LOOP {
    return state<decltype(make(*arrays)), sizeof...(K)>{{one(constant<K>{})...}};
  }
  (std::make_integer_sequence<int, D::inputs::count>{});
}

inline constexpr auto as_source = [](const source& x) GUARDIV_ALWAYS { return x; };
inline constexpr auto as_plane = [](const source& x) GUARDIV_ALWAYS { return copy_of(x.at); };

template <class A>
auto loop_accumulator() {
  if constexpr (requires { typename A::any_length; }) {
    return types<typename A::any_length>{};
  } else {
    return types<A>{};
  }
}

/// The accumulator whose kernels serve `A`.
template <accumulator A>
using looped_t = nth<0, decltype(loop_accumulator<A>())>;

/// The kernels of an accumulator, in a call that may have `Several` outputs.
template <accumulator A, bool Several>
GUARDIV_HOST_INLINE kernel along_kernel_for() {
  using Whole = along_kernel<looped_t<A>>;
  return kernel_for<Whole, std::conditional_t<Several, Whole, one_row_of<looped_t<A>>>>();
}

template <accumulator A, bool Several>
GUARDIV_HOST_INLINE kernel across_kernel_for() {
  if constexpr (Several) return kernel_for<across_kernel<looped_t<A>>>();
  return nullptr;
}

/// A fold whose inputs are not ready for its kernel.
template <bool Several, accumulator A>
GUARDIV_NOINLINE void fold_elsewhere(const A& a, const group& g, const source* arrays,
                                     const void* const* numbers, bool fuses, const plane& to) {
  using Total = total_t<A>;
  if (g.size == 0) return;
  if (g.count == 0) {
    state_of<Total> nothing;
    if constexpr (std::same_as<Total, A>) nothing = a.identity();
    if constexpr (!std::same_as<Total, A>) nothing = Total::identity();
    for (std::int64_t i = 0; i < g.size; ++i)
      states_in<Total, typename Total::field>::store_to(to, i * to.column, nothing);
  } else {
    // Given braces, GCC would clear it first.
    fold_kernels k;
    k.along = along_kernel_for<A, Several>(), k.across = across_kernel_for<A, Several>();
    k.walk_across = nullptr, k.across_unmasked = k.copy_count = nullptr;
    k.absorb = kernel_for<absorb_kernel<A>>(), k.merge = kernel_for<merge_kernel<Total>>();
    k.parameters = &a;
    k.block_state = {sizeof(typename A::field), A::fields};
    k.total = {sizeof(typename Total::field), Total::fields};
    k.lanes = line_lanes<A>, k.block = block_length<A>;
    k.ordered = A::ordered, k.uses_positions = A::uses_positions;
    k.takes_every_other = takes_every_other<looped_t<A>>;
    if constexpr (Several) k.walk_across = &walk_across<>;
    if constexpr (Several && requires { requires accumulator<typename A::uncounted>; }) {
      k.across_unmasked = across_kernel_for<typename A::uncounted, true>();
      k.copy_count = copier<typename A::field>();
    } else if constexpr (Several && has_mask_input<A>) {
      k.across_unmasked = across_kernel_for<without_mask<looped_t<A>>, true>();
    }
    fold_group(k, g, bind<A>(g, arrays, numbers, as_source).field, A::inputs::count, fuses, to);
  }
}

/// The same for a map.
template <map_description M>
GUARDIV_NOINLINE void map_elsewhere(const M& m, const group& g, const source* arrays,
                                    const void* const* numbers, const source& out, bool turned,
                                    traffic memory, std::int64_t ahead) {
  map_group(g, recipe_of(m), out, bind<M>(g, arrays, numbers, as_source).field, turned, memory,
            ahead);
}

/// Elements that are made again wherever they are read.
template <map_description M>
GUARDIV_NOINLINE void make_lazily(source& x, const M& m, const group& g, const source* arrays,
                                  const void* const* numbers) {
  struct lazily {
    M map;
    recipe made;
    state<source, M::inputs::count> leaves;
  };
  auto* const kept = g.room->take<lazily>(1);
  *kept = {m, recipe_of(kept->map), bind<M>(g, arrays, numbers, as_source)};
  x.at = arrays->at, x.array = arrays->array, x.runs = arrays->runs, x.made = &kept->made,
  x.leaves = kept->leaves.field;
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
