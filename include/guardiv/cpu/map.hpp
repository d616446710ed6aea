#pragma once

#include <guardiv/cpu/tile.hpp>
#include <guardiv/math/description.hpp>
#include <guardiv/plan/order.hpp>
#include <guardiv/simd/arithmetic.hpp>
#include <guardiv/simd/memory.hpp>

// The loop of every map.

namespace guardiv::detail::inline GUARDIV_ABI {

/// An input with an element for each column. Any other input of a row is a value.
template <element T>
struct row_of {
  const std::byte* data;
  /// Or 0, where it is **spread**: one element is repeated for a whole line.
  std::int64_t step = sizeof(T);
};

template <class V, element T, class Extent>
GUARDIV_LOOP_INLINE V lanes_at(row_of<T> input, std::int64_t i, Extent extent) {
  return load<V, T>(input.data + i * input.step, extent);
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
    // A shuffle of single lanes across a whole register would be slower than these two.
    constexpr int within = lesser<int>(16 / sizeof(lane_t<V>), V::width) - 1;
    const auto y = opaque_register(shuffle<V::width>(x, x, [](int j) { return j ^ within; }));
    return {shuffle<V::width>(y, y, [](int j) { return j ^ (V::width - 1 - within); })};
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

/// Whether a map fetches ahead of all its arrays, and not of the first alone.
template <class M>
concept fetches_all = M::fetches_all;

/// Whether a map does so little that its loop would be much of its work: it has no parameters, or
/// stands beside a total, or says so.
template <class M>
concept light_map = std::is_empty_v<M> || fetches_all<M> || M::is_light;

/// Bit k says whether input k has rows that no other before it has. To fetch a line twice takes
/// the place of another.
GUARDIV_NOINLINE inline unsigned own_rows(const plane* inputs, int count) {
  unsigned own = 0;
  for (int k = 0; k < lesser(count, 32); ++k) {
    const plane* twin = inputs;
    while (twin->data != inputs[k].data) ++twin;
    own |= twin == inputs + k && twin->row != 0 ? 1U << k : 0;
  }
  return own;
}

template <element T>
GUARDIV_LOOP_INLINE void fetch_ahead(row_of<T> input, std::int64_t i, std::int64_t bytes) {
  prefetch(input.data, i * std::int64_t{sizeof(T)} + bytes);
}

template <class V>
GUARDIV_LOOP_INLINE void fetch_ahead(const V& /*value*/, std::int64_t /*i*/,
                                     std::int64_t /*bytes*/) {}

template <element T>
GUARDIV_LOOP_INLINE bool starts_at(row_of<T> input, const std::byte* address) {
  return input.data == address;
}
template <class V>
GUARDIV_LOOP_INLINE bool starts_at(const V& /*value*/, const std::byte* /*address*/) {
  return false;
}

/// Stores `f(inputs...)` in columns `i` to `n` of a row that has at least a register of them.
template <class V, element Out, class F, class... Inputs>
GUARDIV_LOOP_INLINE void map_registers(const F& f, std::int64_t i, std::int64_t n, std::byte* out,
                                       const Inputs&... inputs) {
  constexpr int lanes = lane_traits<V>::size;
  constexpr auto size = std::int64_t{sizeof(Out)};
  const auto at = [&](std::int64_t c)
                      GUARDIV_LOOP { return f(lanes_at<V>(inputs, c, whole{})...); };
  // The last register steps back over others. It is made first, since `out` may be an input.
  auto last = at(n - lanes);
  const auto one = [&]() GUARDIV_LOOP { store<Out>(out + i * size, at(i)), i += lanes; };
  constexpr bool pairs = light_map<F>;
  if (pairs && ((n - i - 1) & lanes) != 0) one();
  GUARDIV_NO_UNROLL
  while (i < n - lanes) {
    one();
    if constexpr (pairs) one();
  }
  store<Out>(out + (n - lanes) * size, last);
}

/// The same for a whole row of a tile, which may be short or far away, and have spread inputs.
template <class V, element Out, class F, class First, class... Inputs>
GUARDIV_LOOP_INLINE void map_any_row(const F& f, const tile& t, std::byte* out, const First& first,
                                     const Inputs&... inputs) {
  constexpr int lanes = lane_traits<V>::size;
  constexpr auto size = std::int64_t{sizeof(Out)};
  const std::int64_t n = t.columns;
  std::int64_t i = 0;
  const auto at = [&](std::int64_t c, auto extent) GUARDIV_LOOP {
    return f(lanes_at<V>(first, c, extent), lanes_at<V>(inputs, c, extent)...);
  };
  if constexpr (element<V>) {
    for (; i < n; ++i) write(out + i * size, convert<Out>(at(i, whole{})));
  } else {
    constexpr int per_line = line_bytes / sizeof(lane_t<V>);
    const unsigned fetched =
        fetches_all<F> && t.ahead != 0 ? own_rows(t.inputs, 1 + sizeof...(Inputs)) : 0;
    // A streamed row starts with the few elements before an aligned register.
    const auto address = reinterpret_cast<std::uintptr_t>(out);
    bool streams =
        t.memory == traffic::stream && address % sizeof(Out) == 0 && n >= shortest_streamed_row;
    partial few{streams ? static_cast<int>((0 - address) / sizeof(Out) % lanes) : 0};
    for (;;) {
      if (few.count != 0) store<Out>(out + i * size, at(i, few), few);
      for (i += few.count; i + lanes <= n; i += lanes) {
        const auto result = to_storage<Out>(at(i, whole{}).parts[0]);
        if (t.ahead != 0 && (i & (per_line - 1)) < lanes) {
          unsigned bits = fetched;
          if (!fetches_all<F> || (bits & 1) != 0) fetch_ahead(first, i, t.ahead);
          if constexpr (fetches_all<F>)
            ((((bits >>= 1) & 1) != 0 ? fetch_ahead(inputs, i, t.ahead) : void()), ...);
        }
        streams ? stream(out + i * size, result) : write(out + i * size, result);
      }
      if (i == n) return;
      // The last register steps back over others, unless those were its inputs.
      const bool steps_back =
          n > lanes && !(starts_at(first, out) || ... || starts_at(inputs, out));
      few.count = steps_back ? 0 : static_cast<int>(n - i);
      i = steps_back ? n - lanes : i, streams = false;
    }
  }
}

/// Whichever of the two suits a row.
template <class V, element Out, class F, class... Inputs>
GUARDIV_LOOP_INLINE void map_row(const F& f, const tile& t, std::byte* out,
                                 const Inputs&... inputs) {
  if constexpr (!element<V>) {
    if (t.memory == traffic::cached && t.columns >= V::width)
      return map_registers<V, Out>(f, 0, t.columns, out, inputs...);
  }
  map_any_row<V, Out>(f, t, out, inputs...);
}

/// May have `run<Arch>(map, out, n, inputs...)`, which does the start of a row with one value in a
/// quicker way, and says how many elements that was.
template <class M>
struct row_start {};

/// Whether the arrays of a map may be spread. One alone never is.
template <class M>
inline constexpr bool takes_spread = []<class... Forms>(types<Forms...>) {
  return ((is_value<Forms> ? 0 : 1) + ...) > 1;
}(typename M::inputs{});

/// The loop of a map over a tile. If `ByRows`, each input that is `per_row` has one value for a
/// row.
template <map_description M, bool ByRows, class Arch>
class map_loop {
 public:
  GUARDIV_WHOLE GUARDIV_NOINLINE static void run(const tile& t) {
    if constexpr (has_quick_rows) {
      if (__builtin_expect(t.memory == traffic::cached, 1) && map_rows<true>(t, numbers{})) return;
    }
    run_others(t);
  }

 private:
  using V =
      std::conditional_t<one_by_one<M>, typename M::compute, single<typename M::compute, Arch>>;
  using Out = loaded_t<nth<0, typename M::outputs>>;
  using numbers = std::make_integer_sequence<int, M::inputs::count>;

  /// A row is **quick** if it is in the cache and fills a register. The others have a function of
  /// their own, since they need more registers.
  static constexpr bool has_quick_rows = !one_by_one<M> && M::outputs::count == 1;

  GUARDIV_WHOLE GUARDIV_NOINLINE static void run_others(const tile& t) {
    map_rows<false>(t, numbers{});
  }

  template <bool Quick, class Form>
  GUARDIV_LOOP_INLINE static auto input_at(const plane& input, std::int64_t r) {
    using T = loaded_t<Form>;
    if constexpr (ByRows && is_value<Form>) {
      return V(convert<typename M::compute>(read<T>(input.at(r))));
    } else if constexpr (Quick || is_value<Form> || !takes_spread<M>) {
      return row_of<T>{input.at(r)};
    } else {
      return row_of<T>{input.at(r), input.column};
    }
  }

  /// Maps the rows that are `Quick`, or that are not, and says whether those were all.
  template <bool Quick, int... K>
  GUARDIV_LOOP_INLINE static bool map_rows(const tile& given, std::integer_sequence<int, K...>) {
    // Copies, since a store through bytes could otherwise change them.
    tile t{given.rows,       given.columns, given.outputs, given.inputs,
           given.parameters, given.memory,  given.ahead};
    const auto& map = parameters_of<M>(t);
    plane inputs[] = {copy_of(t.inputs[K])...};
    plane output = copy_of(t.output());
    const std::int64_t* const ends = given.ends;
    bool all = true;
    for (std::int64_t r = 0; r < t.rows; ++r) {
      if (ends != nullptr) t.columns = ends[r];
      const bool is_quick = has_quick_rows && (Quick || t.memory == traffic::cached) &&
                            t.columns >= lane_traits<V>::size;
      if (__builtin_expect(is_quick != Quick, 0)) {
        all = false;
      } else if constexpr (Quick) {
        std::int64_t done = 0;
        if constexpr (ByRows && requires { row_start<M>::exists; }) {
          // It leaves nothing, or a whole register.
          const std::int64_t most = t.columns - (t.columns % V::width == 0 ? 0 : V::width);
          done = row_start<M>::template run<Arch>(map, output.at(r), most, inputs[K].at(r)...);
          if (done == t.columns) continue;
        }
        map_registers<V, Out>(map, done, t.columns, output.at(r),
                              input_at<true, nth<K, typename M::inputs>>(inputs[K], r)...);
      } else if constexpr (M::outputs::count == 1) {
        map_any_row<V, Out>(map, t, output.at(r),
                            input_at<false, nth<K, typename M::inputs>>(inputs[K], r)...);
      } else {
        store_several(map, t, r, input_at<false, nth<K, typename M::inputs>>(inputs[K], r)...);
      }
    }
    return all;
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

}  // namespace guardiv::detail::inline GUARDIV_ABI
