#pragma once

#include <guardiv/kernel/description.hpp>
#include <guardiv/kernel/tile.hpp>
#include <guardiv/simd/arithmetic.hpp>
#include <guardiv/simd/memory.hpp>

// The loop of every map.

namespace guardiv::detail::inline GUARDIV_ABI {

template <class M, class V, class... Inputs>
auto call_with_lanes(const M& map, const V& x, types<Inputs...>)
    -> decltype(void(map((void(sizeof(Inputs*)), x)...)));

template <class M>
concept names_outputs = requires {
  M::outputs::count;
};

template <class M>
concept maps_lanes = requires(const M& map, typename M::compute x) {
  call_with_lanes(map, x, typename M::inputs{});
};

/// A function of lanes. `inputs` and `outputs` list its operands, as kernel/description.hpp has it.
/// Its call operator takes lanes of type `compute` for each input, and gives those of its output,
/// or a `state` of several.
template <class M>
concept map_description = names_inputs<M> && names_outputs<M> && maps_lanes<M>;

/// The output of a map of floating lanes into an array of `Out`. Integers as wide as the lanes, or
/// wider, are converted on their way there.
template <element Out, floating C>
using stored_as = std::conditional_t<integer<Out> && sizeof(Out) >= sizeof(C), C, Out>;

/// An input with an element for each column. Any other input of a row is a value.
template <element T>
struct row_of {
  const std::byte* data;
};

template <class V, element T, class Extent>
GUARDIV_LOOP_INLINE V lanes_at(row_of<T> input, std::int64_t i, Extent extent) {
  return load<V, T>(input.data + i * std::int64_t{sizeof(T)}, extent);
}
/// One whose addresses fall.
template <element T>
struct backward_row {
  const std::byte* data;
};

template <class V, element T, class Extent>
GUARDIV_LOOP_INLINE V lanes_at(backward_row<T> input, std::int64_t i, Extent extent) {
  constexpr std::int64_t size = sizeof(T);
  if constexpr (std::same_as<Extent, whole>) {
    const auto x = load<V, T>(input.data - (i + V::width - 1) * size).parts[0];
    return {shuffle<V::width>(x, x, [](int j) { return V::width - 1 - j; })};
  } else {
    V x(read<T>(input.data - i * size));
    for (int j = 0; j < extent.count; ++j) x.parts[0][j] = read<T>(input.data - (i + j) * size);
    return x;
  }
}

template <class V, class Extent>
GUARDIV_LOOP_INLINE const V& lanes_at(const V& value, std::int64_t /*i*/, Extent /*extent*/) {
  return value;
}

template <element T>
GUARDIV_LOOP_INLINE void fetch_ahead(row_of<T> input, std::int64_t i) {
  prefetch(input.data, i * std::int64_t{sizeof(T)} + prefetch_bytes);
}
template <class V>
GUARDIV_LOOP_INLINE void fetch_ahead(const V& /*value*/, std::int64_t /*i*/) {}

/// Stores `f(inputs...)` in the columns of one row from `i` to before `n`.
template <class V, element Out, class F, class... Inputs>
GUARDIV_LOOP_INLINE void map_row(const F& f, std::int64_t i, std::int64_t n, traffic memory,
                                 std::byte* out, const Inputs&... inputs) {
  constexpr int lanes = lane_traits<V>::size;
  constexpr auto size = std::int64_t{sizeof(Out)};
  if constexpr (element<V>) {
    for (; i < n; ++i) write(out + i * size, convert<Out>(f(lanes_at<V>(inputs, i, whole{})...)));
  } else {
    // A streamed row starts with the few elements before an aligned register. Those and the tail
    // share one copy of `f`.
    const auto address = reinterpret_cast<std::uintptr_t>(out + i * size);
    const bool streams =
        memory == traffic::stream && address % sizeof(Out) == 0 && n - i >= shortest_streamed_row;
    partial rest{static_cast<int>(streams ? (0 - address) / sizeof(Out) % lanes : 0)};
    for (;; i += rest.count, rest.count = 0) {
      if (rest.count == 0) {
        for (; i + lanes <= n; i += lanes) {
          const auto result = to_storage<Out>(f(lanes_at<V>(inputs, i, whole{})...).parts[0]);
          if (__builtin_expect(memory != traffic::cached, 0)) {
            // Beside streamed stores, fetching ahead only takes the buffers that they need.
            if (streams) {
              stream(out + i * size, result);
              continue;
            }
            (fetch_ahead(inputs, i), ...);
            prefetch(out, i * size + prefetch_bytes);
          }
          write(out + i * size, result);
        }
        rest.count = static_cast<int>(n - i);
        if (rest.count == 0) return;
      }
      store<Out>(out + i * size, f(lanes_at<V>(inputs, i, rest)...), rest);
    }
  }
}

/// The loop of a map over a tile. If `ByRows`, each input that is `per_row` has one value for a
/// row, and the map's `start_row`, if it has one, may do the start of the row in a quicker way.
template <class M, bool ByRows, class Arch>
class map_loop {
 public:
  static void run(const tile& t) { run_on(t, std::make_integer_sequence<int, M::inputs::count>{}); }

 private:
  using V =
      std::conditional_t<one_by_one<M>, typename M::compute, single<typename M::compute, Arch>>;
  using Out = loaded_t<nth<0, typename M::outputs>>;

  template <class Form>
  GUARDIV_LOOP_INLINE static auto input_at(const std::byte* row) {
    if constexpr (ByRows && element<row_t<Form>>) {
      return V(convert<typename M::compute>(read<row_t<Form>>(row)));
    } else {
      return row_of<loaded_t<Form>>{row};
    }
  }

  template <int... K>
  GUARDIV_LOOP_INLINE static void run_on(const tile& given, std::integer_sequence<int, K...>) {
    // Copies, since a store through bytes could otherwise change them.
    const tile t = given;
    const M map = parameters_of<M>(t);
    const plane inputs[] = {t.inputs[K]...};
    const plane output = t.output();
    for (std::int64_t r = 0; r < t.rows; ++r) {
      if constexpr (M::outputs::count == 1) {
        std::int64_t done = 0;
        if constexpr (ByRows && requires { requires M::starts_rows; }) {
          if (t.memory == traffic::cached)
            done = map.template start_row<Arch>(output.at(r), t.columns, inputs[K].at(r)...);
          if (done == t.columns) continue;
        }
        map_row<V, Out>(map, done, t.columns, t.memory, output.at(r),
                        input_at<nth<K, typename M::inputs>>(inputs[K].at(r))...);
      } else {
        store_several(map, t, r, input_at<nth<K, typename M::inputs>>(inputs[K].at(r))...);
      }
    }
  }

  /// The outputs have one type, and any of them may be null.
  template <class... Inputs>
  GUARDIV_LOOP_INLINE static void store_several(const M& map, const tile& t, std::int64_t r,
                                                const Inputs&... inputs) {
    constexpr int count = M::outputs::count;
    std::byte* rows[count];
    for_each_index<count>([&](int k) GUARDIV_LOOP { rows[k] = t.outputs[k].at(r); });
    for_each_pack<V>(t.columns, [&](std::int64_t i, auto extent) GUARDIV_LOOP {
      const auto results = map(lanes_at<V>(inputs, i, extent)...);
      for_each_index<count>([&](int k) GUARDIV_LOOP {
        if (rows[k] != nullptr)
          store<Out>(rows[k] + i * std::int64_t{sizeof(Out)}, results[k], extent);
      });
    });
  }
};

/// The parameters are the map.
template <class M, bool ByRows = false>
struct map_kernel {
  template <class Arch>
  static constexpr kernel run = &map_loop<M, ByRows, Arch>::run;
};

/// Converts as the scalar `convert` does, after an exact multiplication by 2^Exponent. An integer
/// `To` holds every integer `From`.
template <element To, element From, int Exponent = 0>
struct conversion {
  using compute = std::conditional_t<integer<To> && integer<From>, To, compute_t<To, From>>;
  using inputs = types<From>;
  using outputs = types<To>;

  template <class V>
  GUARDIV_LOOP_INLINE V operator()(const V& x) const {
    if constexpr (Exponent != 0) return x * V(power_of_two<compute>(Exponent));
    return x;
  }
};

/// Stores one pattern of bits.
template <std::unsigned_integral T>
struct repetition : conversion<T, T> {
  using inputs = types<per_row<T>>;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
