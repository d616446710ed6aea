#pragma once

#include <guardiv/cpu/across.hpp>
#include <guardiv/cpu/along.hpp>
#include <guardiv/cpu/fold.hpp>
#include <guardiv/cpu/values.hpp>

// The processor's executor of programs. Its loops are kernels of their own, which programs share
// and dispatch swaps.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The inputs of a group as its folds are to read them.
struct settled {
  const source* inputs;
  /// Whether all are contiguous rows of their kernels' types, of a length that one call takes.
  bool ready;
};

/// Scratch that elements may take for as long as their group lasts.
GUARDIV_HOST_INLINE std::int64_t room_for_elements(const group& g) {
  return g.room->left() - g.size * g.bytes_per_output - (6 << 10);
}

/// Stages once for the whole group those inputs that are not in place, as far as there is room.
GUARDIV_NOINLINE inline settled settle(const group& g, const source* given) {
  source* const inputs = g.room->take<source>(g.inputs);
  const area all{0, 0, g.size, g.count};
  bool ready = !g.across && g.count >= short_count && g.count <= threshold.chunk;
  for (int k = 0; k < g.inputs; ++k) {
    source& x = inputs[k] = given[k];
    if (g.lies_in_place(x, all, g.across) && (!g.across || x.at.row != 0)) continue;
    // The walks take layers as they lie, if those fill the lanes.
    const area layer{0, 0, lesser(g.width, g.size), g.count};
    const bool fills_lanes =
        g.across ? layer.rows * x.how->held >= line_bytes && x.is_plain() && x.at.row == x.how->held
                 : g.count >= short_count && g.lies_in_place(x, layer, false);
    const std::int64_t bytes =
        (x.repeats() ? 1 : g.size) * g.count *
        (x.how->held + (x.is_plain() || x.at.column == x.how->stored ? 0 : x.how->stored));
    if (fills_lanes || bytes > room_for_elements(g) || (g.across && x.repeats())) {
      ready = false;
      continue;
    }
    x = {g.gather(x, all, g.across, *g.room), x.how->staged};
  }
  return {inputs, ready};
}

/// Whether a group is what a kernel that `takes_tuples` takes.
inline bool are_dense_tuples(const group& g) {
  const source& x = *g.arrays;
  return g.fused == nullptr && g.size >= fewest_tuples && g.count > 1 && g.count < short_count &&
         g.runs == nullptr && x.is_plain() && x.gap == 0 && is_dense(x.at, g.size, g.count, 4);
}

/// Maps all elements of a group into `out`, on its threads. The tiles follow what is contiguous
/// there.
GUARDIV_NOINLINE inline void map_group(const group& g, const recipe& map, const source& out,
                                       const source* inputs, bool turned, traffic memory,
                                       std::int64_t ahead) {
  const std::int64_t lines = (g.count + line_bytes - 1) / line_bytes;
  const int pieces = g.threads->pieces_for(2 * g.count * g.size * out.how->held, lines);
  g.threads->share(pieces, lines, *g.room, [&](std::int64_t begin, std::int64_t end, scratch room) {
    source* const placed = room.take<source>(1 + map.inputs);
    const area part{0, begin * line_bytes, g.size,
                    lesser(end * line_bytes, g.count) - begin * line_bytes};
    g.for_each_tile(part, turned, room, [&](const panel::piece& tile, scratch own) {
      for (int k = 0; k <= map.inputs; ++k)
        placed[k] = g.place(k == 0 ? out : inputs[k - 1], tile, own);
      walker(map, placed, placed + 1, tile.rows, tile.columns, memory, own)
          .run(0, 0, turned ? 0 : ahead);
    });
    if (pieces > 1 && memory == traffic::stream) finish_streaming();
  });
}

/// Copies a result for each output to its place.
GUARDIV_NOINLINE inline void scatter(const group& g, kernel copy, void* results, std::int64_t size,
                                     const source& out) {
  const std::int64_t width = lesser(g.width, g.size);
  run_kernel(copy, nullptr, g.size / width, width,
             {out.at.data, width * out.at.row + out.gap, out.at.row}, dense(results, width, size));
}

/// The data of a verb's values.
template <element... Ts>
GUARDIV_LOOP_INLINE state<const void*, sizeof...(Ts) + 1> data_of(const values<Ts>&... given) {
  return {{given.data...}};
}

/// What `make(source)` gives for each input: by its role, the next value, the next array or the
/// mask.
template <class... Forms, class Make>
GUARDIV_LOOP_INLINE auto bind(types<Forms...> /*forms*/, const group& g, const source* arrays,
                              const void* const* numbers, const Make& make) {
  const source* array = arrays;
  const auto next = [&]<class Form>(types<Form>) GUARDIV_LOOP {
    if constexpr (is_value<Form>)
      return make(source{{as_bytes(*numbers++), sizeof(held_t<Form>), 0}, &read_as<Form>});
    return make(form_of<Form>::plays == role::mask ? arrays[g.inputs - 1] : *array++);
  };
  return state<decltype(make(*arrays)), sizeof...(Forms)>{{next(types<Forms>{})...}};
}

inline constexpr auto as_source = [](const source& x) GUARDIV_ALWAYS { return x; };
inline constexpr auto as_plane = [](const source& x) GUARDIV_ALWAYS { return copy_of(x.at); };

/// A fold whose inputs are not ready for its kernel.
template <accumulator A>
GUARDIV_NOINLINE void fold_elsewhere(const A& a, const group& g, const source* arrays,
                                     const void* const* numbers, bool fuses, const plane& to) {
  using Total = total_t<A>;
  if (g.size == 0) {
    g.bytes_per_output += std::int64_t{sizeof(state_of<Total>)};
  } else if (g.count == 0) {
    state_of<Total> nothing;
    if constexpr (std::same_as<Total, A>) nothing = a.identity();
    if constexpr (!std::same_as<Total, A>) nothing = Total::identity();
    for (std::int64_t i = 0; i < g.size; ++i)
      states_in<Total, typename Total::field>::store_to(to, i * to.column, nothing);
  } else {
    kernel unmasked = nullptr;
    if constexpr (has_mask_input<A>) unmasked = kernel_for<across_kernel<without_mask<A>>>();
    fold_group({kernel_for<along_kernel<A>>(),
                kernel_for<across_kernel<A>>(),
                unmasked,
                kernel_for<absorb_kernel<A>>(),
                kernel_for<merge_kernel<Total>>(),
                &a,
                {sizeof(typename A::field), A::fields},
                {sizeof(typename Total::field), Total::fields},
                line_lanes<A>,
                block_length<A>,
                A::ordered},
               g, bind(typename A::inputs{}, g, arrays, numbers, as_source).field, A::inputs::count,
               fuses, to);
  }
}

/// The same for a map.
template <map_description M>
GUARDIV_NOINLINE void map_elsewhere(const M& m, const group& g, const source* arrays,
                                    const void* const* numbers, const source& out, bool turned,
                                    traffic memory, std::int64_t ahead) {
  map_group(g, recipe_of(m), out, bind(typename M::inputs{}, g, arrays, numbers, as_source).field,
            turned, memory, ahead);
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
  *kept = {m, recipe_of(kept->map), bind(typename M::inputs{}, g, arrays, numbers, as_source)};
  x.at = arrays->at, x.array = arrays->array, x.runs = arrays->runs, x.made = &kept->made,
  x.leaves = kept->leaves.field;
}

/// The verbs of math/program.hpp, for one group.
class rows {
 public:
  GUARDIV_HOST_INLINE rows(const group& g, bool ready, bool adds_tuples)
      : g_(&g), given_(g.arrays), folded_{g.arrays, ready} {
    fuses_ = g.fused != nullptr &&
             !(g.across && (g.count < short_count || (g.masked && g.mask()->repeats())));
    tuples_ = adds_tuples && !ready && are_dense_tuples(g);
    if (!ready && !fuses_ && !tuples_ && g.size > 0 && g.count > 0) folded_ = settle(g, given_);
  }

  [[nodiscard]] GUARDIV_HOST_INLINE double count() const { return static_cast<double>(g_->count); }
  template <element T>
  [[nodiscard]] GUARDIV_HOST_INLINE static values_or_ones<T> ones() {
    return {};
  }
  [[nodiscard]] GUARDIV_LOOP_INLINE elements_of elements() const { return {*g_, folded_.inputs}; }

  template <int K>
  [[nodiscard]] GUARDIV_LOOP_INLINE rows further() const {
    return with_first(K);
  }
  [[nodiscard]] GUARDIV_LOOP_INLINE rows mask() const { return with_first(g_->inputs - 1); }

  [[nodiscard]] GUARDIV_LOOP_INLINE rows first(std::int64_t count) const {
    rows start = *this;
    if (__builtin_expect(g_->count > count && g_->size > 0, 0)) {
      auto* const shorter = g_->room->take<group>(1);
      *shorter = *g_, shorter->count = count, start.g_ = shorter;
    }
    return start;
  }

  template <element T, int K>
  [[nodiscard]] GUARDIV_LOOP_INLINE values<T> first_of() const {
    if (g_->size == 0) return {take<T>()};
    return {reinterpret_cast<const T*>(
        g_->gather(given_[K], {0, 0, g_->size, 1}, true, *g_->room).data)};
  }

  template <accumulator A, class... Values>
  GUARDIV_LOOP_INLINE auto fold(const A& a, const Values&... given) const {
    using Total = total_t<A>;
    constexpr state_size total{sizeof(typename Total::field), Total::fields};
    const group& g = *g_;
    plane to = total.take(*g.room, g.size);
    if (__builtin_expect(
            (folded_.ready && (line_lanes<A> <= short_count || g.count >= line_lanes<A>)) ||
                tuples_,
            1)) {
      plane out = copy_of(to);
      kernel_for<along_kernel<A>>()(
          {g.size, apart(g.count), &out,
           bind(typename A::inputs{}, g, folded_.inputs, data_of(given...).field, as_plane).field,
           &a});
    } else {
      fold_elsewhere(a, g, folded_.inputs, data_of(given...).field, fuses_, copy_of(to));
    }
    return totals<Total>{to};
  }

  template <element R = double, class Lane = double, class F, class... Values>
  GUARDIV_LOOP_INLINE values<R> each(const F& f, const Values&... given) const {
    R* const to = take<R>();
    for_each_output<Lane>(
        g_->size, [=](std::int64_t i, const auto& x) GUARDIV_LOOP { store_in(to, i, x); }, f,
        given...);
    return {to};
  }

  /// A group of no outputs takes every branch, to add up what each needs.
  template <class Lane = double, class Test, class... Values>
  GUARDIV_LOOP_INLINE bool any(const Test& test, const Values&... given) const {
    bool found = g_->size == 0;
    typename single<std::conditional_t<element<Lane>, Lane, double>, native_arch>::mask lanes{};
    const auto note = [&]<class Mask>(std::int64_t /*i*/, const Mask& passed) GUARDIV_LOOP {
      if constexpr (std::same_as<Mask, bool>) found |= passed;
      if constexpr (!std::same_as<Mask, bool>) lanes = lanes | passed;
    };
    for_each_output<Lane>(g_->size, note, test, given...);
    return __builtin_expect(found || any_lane(lanes), 0);
  }

  template <class Lane = double, class Test, class... Values>
  GUARDIV_LOOP_INLINE void refuse(const Test& test, const Values&... given) const {
    if (g_->refused == nullptr || !any<Lane>(test, given...)) return;
    const auto note = [&](std::int64_t i, bool passed) {
      if (passed) g_->refuse(g_->number_of(i));
    };
    for_each_output<singly>(g_->size, note, test, given...);
  }

  /// To output `K`.
  template <element Out, class Lane = double, int K = 0, class F, class... Values>
  GUARDIV_LOOP_INLINE void store(const F& f, const Values&... given) const {
    const group& g = *g_;
    if (g.refused != nullptr) return;
    const source& out = g.out(K);
    const bool direct = (out.at.row == sizeof(Out) && out.gap == 0) || g.size == 1;
    Out* const to = direct ? reinterpret_cast<Out*>(out.at.data) : take<Out>();
    for_each_output<Lane>(
        g.size, [=](std::int64_t i, const auto& x) GUARDIV_LOOP { store_in(to, i, x); }, f,
        given...);
    if (!direct && g.size > 0) scatter(g, copier<Out>(), to, sizeof(Out), out);
  }

  template <map_description M, class... Values>
  GUARDIV_LOOP_INLINE void map(const M& m, const Values&... given) const {
    const group& g = *g_;
    if (g.refused != nullptr || g.size == 0 || g.count == 0) return;
    const source& out = g.out();
    const bool turned = is_turned(out);
    const bool in_place = out.at.data == g.arrays->at.data || out.at.data == given_->at.data;
    run(m, out, turned, in_place ? traffic::cached : g.memory,
        turned == g.across ? folded_.inputs : given_, given...);
  }

  template <map_description M, class... Values>
  [[nodiscard]] GUARDIV_LOOP_INLINE rows keep(const M& m, const Values&... given) const {
    rows other = *this;
    other.change<false>(m, given...);
    return other;
  }

  /// With no room in scratch memory, the output serves.
  template <map_description M, class... Values>
  GUARDIV_LOOP_INLINE void replace(const M& m, const Values&... given) {
    change<true>(m, given...);
  }

 private:
  template <class T>
  GUARDIV_LOOP_INLINE T* take() const {
    if (g_->size == 0) g_->bytes_per_output += std::int64_t{sizeof(T)};
    return g_->room->take<T>(g_->size);
  }

  [[nodiscard]] GUARDIV_LOOP_INLINE bool is_turned(const source& out) const {
    return g_->size >= 4 &&
           (g_->count == 1 || stride_order(out.at.row) < stride_order(out.at.column));
  }

  /// A map that reads the call's own rows fetches those of the next group, while memory has nothing
  /// else to do.
  template <map_description M, class... Values>
  GUARDIV_LOOP_INLINE void run(const M& m, const source& out, bool turned, traffic memory,
                               const source* arrays, const Values&... given) const {
    const group& g = *g_;
    const bool fetches = g.memory != traffic::cached && arrays->array != nullptr &&
                         arrays->at.data == g.arrays->at.data;
    const std::int64_t ahead = fetches ? g.size * arrays->at.row : 0;
    if (fetches) memory = greater(memory, traffic::prefetch);
    if (__builtin_expect(folded_.ready && !turned && out.is_plain() &&
                             out.at.column == out.how->held && g.runs == nullptr && out.gap == 0,
                         1)) {
      kernel_for<map_kernel<M, has_values<M>>>()(
          {g.size, apart(g.count), &out.at,
           bind(typename M::inputs{}, g, arrays, data_of(given...).field, as_plane).field, &m,
           memory, ahead});
    } else {
      map_elsewhere(m, g, arrays, data_of(given...).field, out, turned, memory, ahead);
    }
  }

  template <bool MayUseOutput, map_description M, class... Values>
  GUARDIV_LOOP_INLINE void change(const M& m, const Values&... given) {
    using T = nth<0, typename M::outputs>;
    constexpr std::int64_t size = sizeof(T);
    const group& g = *g_;
    if (g.size == 0 || g.count == 0) return;
    rows old = *this;
    source& x = *with_own_first();
    x = {{nullptr, g.across ? size : g.count * size, g.across ? g.size * size : size}, &read_as<T>};
    if (g.size * g.count * size <= room_for_elements(g)) {
      x.at.data = g.room->take(g.size * g.count * size + line_bytes) + line_bytes;
      return old.run(m, x, g.across, traffic::cached, old.folded_.inputs, given...);
    }
    folded_.ready = false;
    // A mask may be a formula of what the output would overwrite.
    if (MayUseOutput && g.inputs == 1 && g.out().is_plain() && g.out().how->held == size) {
      x = g.out();
      return map_elsewhere(m, g, old.folded_.inputs, data_of(given...).field, x, is_turned(x),
                           lesser(g.memory, traffic::prefetch), 0);
    }
    make_lazily(x, m, g, old.folded_.inputs, data_of(given...).field);
  }

  /// Makes room for other elements, and gives their source.
  GUARDIV_LOOP_INLINE source* with_own_first() {
    source* const all = g_->room->take<source>(g_->inputs);
    for (int k = 1; k < g_->inputs; ++k) all[k] = folded_.inputs[k];
    given_ = folded_.inputs = all;
    fuses_ = tuples_ = false;
    return all;
  }

  [[nodiscard]] GUARDIV_LOOP_INLINE rows with_first(int k) const {
    rows other = *this;
    *other.with_own_first() = folded_.inputs[k];
    return other;
  }

  const group* g_;
  const source* given_;
  settled folded_;
  bool fuses_;
  bool tuples_;
};

template <class... As>
using fold_kernels_of = types<along_kernel<As>..., across_kernel<As>...>;
template <class... Ms>
using row_map_kernels = types<map_kernel<Ms>..., map_kernel<Ms, true>...>;

}  // namespace guardiv::detail::inline GUARDIV_ABI
