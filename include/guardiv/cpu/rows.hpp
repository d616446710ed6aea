#pragma once

#include <guardiv/cpu/binding.hpp>

// The processor's executor of programs. Its loops are kernels of their own, which programs share
// and dispatch swaps.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The verbs of math/program.hpp, for one group. A call that returns a number has no need of
/// `Several` outputs, and so compiles less. Only one under `lengths` has groups that may be
/// `Ragged`.
template <bool Several, bool Ragged = false>
class rows {
 public:
  static constexpr bool several = Several && !Ragged;

  GUARDIV_HOST_INLINE rows(const group& g, bool ready, bool masked)
      : g_(&g), given_(g.arrays), folded_{g.arrays, ready} {
    if (!ready) {
      fuses_ = g.fuses();
      if (!fuses_ && size() > 0 && g.count > 0) folded_ = settle(g, given_);
    }
    // Padding changes no bit, so it is left out.
    if (masked && folded_.ready)
      *this = first(without_padding(g, folded_.inputs[g.inputs - 1].at)),
      padding_ = g.count - g_->count;
  }

  [[nodiscard]] GUARDIV_HOST_INLINE double longest() const {
    return static_cast<double>(g_->count);
  }
  [[nodiscard]] GUARDIV_LOOP_INLINE auto count() const {
    if constexpr (Ragged) {
      auto* const counts = take<double>();
      for (std::int64_t i = 0; i < size(); ++i) counts[i] = static_cast<double>(g_->count_of(i));
      return values<double>{counts};
    } else {
      return longest();
    }
  }
  template <element T>
  [[nodiscard]] GUARDIV_HOST_INLINE static values_or_ones<T> ones() {
    return {};
  }
  template <presence P>
  [[nodiscard]] GUARDIV_LOOP_INLINE elements_of elements() const {
    return {*g_, folded_.inputs, has_mask(P)};
  }

  template <int K>
  [[nodiscard]] GUARDIV_LOOP_INLINE rows with_input(const rows& from) const {
    rows other = *this;
    source* const all = other.with_own_first();
    *all = *folded_.inputs;
    all[K < 0 ? g_->inputs - 1 : K] = *from.folded_.inputs;
    other.folded_.ready = folded_.ready && from.folded_.ready;
    return other;
  }

  template <int K>
  [[nodiscard]] GUARDIV_LOOP_INLINE bool shares() const {
    return is_shared(folded_.inputs[K]);
  }

  template <int K>
  [[nodiscard]] GUARDIV_LOOP_INLINE rows further() const {
    return with_first(K);
  }
  [[nodiscard]] GUARDIV_LOOP_INLINE rows mask() const { return with_first(g_->inputs - 1); }

  [[nodiscard]] GUARDIV_LOOP_INLINE rows first(std::int64_t count) const {
    rows start = *this;
    if (__builtin_expect(g_->count > count && size() > 0, 0)) {
      auto* const shorter = g_->room->take<group>(1);
      *shorter = *g_, shorter->count = count, start.g_ = shorter;
    }
    return start;
  }

  template <element T, int K>
  [[nodiscard]] GUARDIV_LOOP_INLINE values<T> first_of() const {
    if (size() == 0) return {take<T>()};
    return {
        reinterpret_cast<const T*>(g_->gather(given_[K], {0, 0, size(), 1}, true, *g_->room).data)};
  }

  template <accumulator A, class... Values>
  GUARDIV_LOOP_INLINE auto fold(const A& a, const Values&... given) const {
    using Total = total_t<A>;
    constexpr state_size total{sizeof(typename Total::field), Total::fields};
    if (size() == 0) g_->bytes_per_output += std::int64_t{sizeof(state_of<Total>)};
    totals<Total> made{total.take(*g_->room, size())};
    fold_again(made, a, given...);
    return made;
  }

  template <accumulator A, class... Values>
  GUARDIV_LOOP_INLINE void fold_again(totals<total_t<A>>& made, const A& a,
                                      const Values&... given) const {
    const group& g = *g_;
    plane to = made.states;
    // Many short rows are staged for a line of small elements, and turned for a fold in no order.
    const bool goes_elsewhere = (line_lanes<A> > short_count || (several && !A::ordered)) &&
                                g.count < line_lanes<A> && size() >= short_count;
    if (__builtin_expect(folded_.ready && !goes_elsewhere, 1)) {
      plane out = copy_of(to);
      auto inputs = bind<A>(g, folded_.inputs, data_of(given...).field, as_plane);
      const std::int64_t ahead = __builtin_expect(g.memory == traffic::cached, 1)
                                     ? 0
                                     : ahead_of(inputs.field, A::inputs::count);
      along_kernel_for<A, Several>()({size(), apart(g.count), &out, inputs.field, &a, g.memory,
                                      ahead, true, nullptr, std::same_as<A, looped_t<A>>, ends()});
    } else {
      fold_elsewhere<Several>(a, g, folded_.inputs, data_of(given...).field, fuses_, copy_of(to));
    }
  }

  template <element R = double, class Lane = double, class F, class... Values>
  GUARDIV_LOOP_INLINE values<R> each(const F& f, const Values&... given) const {
    R* const to = take<R>();
    for_each_output<Lane>(
        size(), [=](std::int64_t i, const auto& x) GUARDIV_LOOP { store_in(to, i, x); }, f,
        given...);
    return {to};
  }

  /// A group of no outputs takes every branch, to add up what each needs.
  template <class Lane = double, class Test, class... Values>
  GUARDIV_LOOP_INLINE bool any(const Test& test, const Values&... given) const {
    bool found = size() == 0;
    typename single<std::conditional_t<element<Lane>, Lane, double>, native_arch>::mask lanes{};
    const auto note = [&]<class Mask>(std::int64_t /*i*/, const Mask& passed) GUARDIV_LOOP {
      if constexpr (std::same_as<Mask, bool>) found |= passed;
      if constexpr (!std::same_as<Mask, bool>) lanes = lanes | passed;
    };
    for_each_output<Lane>(size(), note, test, given...);
    return __builtin_expect(found || any_lane(lanes), 0);
  }

  template <class Lane = double, class Test, class... Values>
  GUARDIV_LOOP_INLINE void refuse(const Test& test, const Values&... given) const {
    if (g_->refused == nullptr || !any<Lane>(test, given...)) return;
    const auto note = [&](std::int64_t i, bool passed) {
      if (passed) g_->refuse(g_->number_of(i));
    };
    for_each_output<singly>(size(), note, test, given...);
  }

  [[nodiscard]] GUARDIV_LOOP_INLINE bool only_refuses() const { return !g_->stores(); }

  /// To output `K`.
  template <element Out, class Lane = double, int K = 0, class F, class... Values>
  GUARDIV_LOOP_INLINE void store(const F& f, const Values&... given) const {
    const group& g = *g_;
    if (!g.stores()) return;
    const source& out = g.out(K);
    const bool direct = (out.at.row == sizeof(Out) && out.gap == 0) || size() == 1;
    Out* const to = direct ? reinterpret_cast<Out*>(out.at.data) : take<Out>();
    for_each_output<Lane>(
        size(), [=](std::int64_t i, const auto& x) GUARDIV_LOOP { store_in(to, i, x); }, f,
        given...);
    if (Several && !direct && size() > 0) scatter(g, copier<Out>(), to, sizeof(Out), out);
  }

  template <map_description M, class... Values>
  GUARDIV_LOOP_INLINE void map(const M& m, const Values&... given) const {
    const group& g = *g_;
    if (!g.stores() || size() == 0 || g.count == 0) return;
    const source& out = g.out();
    const bool turned = is_turned(out);
    const bool in_place = out.at.data == g.arrays->at.data || out.at.data == given_->at.data;
    run(m, out, turned, in_place ? traffic::cached : g.memory,
        turned == g.across ? folded_.inputs : given_, given...);
    if constexpr (requires { m.absent; }) {
      auto absent = convert<nth<0, typename M::outputs>>(m.absent);
      if (padding_ > 0)
        run_kernel(copier<decltype(absent)>(), nullptr, size(), padding_, out.at.from(0, g.count),
                   dense(&absent, 0, 0));
    }
  }

  template <map_description M, class... Values>
  [[nodiscard]] GUARDIV_LOOP_INLINE rows keep(const M& m, const Values&... given) const {
    rows other = *this;
    other.change<false>(m, given...);
    return other;
  }

  /// With no room in scratch memory, the output serves.
  template <map_description M, class... Values>
  [[nodiscard]] GUARDIV_LOOP_INLINE rows replace(const M& m, const Values&... given) const {
    rows other = *this;
    other.change<true>(m, given...);
    return other;
  }

 private:
  [[nodiscard]] GUARDIV_LOOP_INLINE auto size() const {
    if constexpr (Several) return g_->size;
    if constexpr (!Several) return constant<1>{};
  }

  [[nodiscard]] GUARDIV_LOOP_INLINE const std::int64_t* ends() const {
    return Ragged ? g_->ends : nullptr;
  }

  template <class T>
  GUARDIV_LOOP_INLINE T* take() const {
    if (size() == 0) g_->bytes_per_output += std::int64_t{sizeof(T)};
    return g_->room->take<T>(size());
  }

  /// Whether a map follows the outputs. Two or three repay that only as many tuples with no gaps.
  [[nodiscard]] GUARDIV_LOOP_INLINE bool is_turned(const source& out) const {
    return (size() >= 4 ||
            (size() > 1 && g_->count >= 128 && out.at.column == size() * out.at.row)) &&
           (g_->count == 1 || stride_order(out.at.row) < stride_order(out.at.column));
  }

  /// A map that reads the call's own rows fetches those of the next group, while memory has nothing
  /// else to do.
  template <map_description M, class... Values>
  GUARDIV_LOOP_INLINE void run(const M& m, const source& out, bool turned, traffic memory,
                               const source* arrays, const Values&... given) const {
    const group& g = *g_;
    const bool fetches = g.memory != traffic::cached && arrays->array != nullptr &&
                         (arrays->at.data == g.arrays->at.data || fetches_all<M>);
    const std::int64_t ahead = !fetches           ? 0
                               : g.next_rows != 0 ? g.next_rows
                                                  : size() * g.arrays->at.row;
    if (fetches) memory = greater(memory, traffic::prefetch);
    // The walker runs many tuples as one long row.
    const bool are_tuples = several && g.count < short_count / 2 && size() >= fewest_tuples;
    if (__builtin_expect(folded_.ready && !turned && !are_tuples && out.lies_along() &&
                             g.runs == nullptr && out.gap == 0,
                         1)) {
      kernel_for<map_kernel<M, has_values<M>>>()(
          {size(), apart(g.count), &out.at,
           bind<M>(g, arrays, data_of(given...).field, as_plane).field, &m, memory, ahead, true,
           nullptr, true, ends()});
    } else {
      map_elsewhere(m, g, arrays, data_of(given...).field, out, turned, memory, ahead);
    }
  }

  template <bool MayUseOutput, map_description M, class... Values>
  GUARDIV_LOOP_INLINE void change(const M& m, const Values&... given) {
    using T = nth<0, typename M::outputs>;
    constexpr std::int64_t bytes = sizeof(T);
    const group& g = *g_;
    if (size() == 0 || g.count == 0) return;
    rows old = *this;
    source& x = *with_own_first();
    x = {{nullptr, g.across ? bytes : g.count * bytes, g.across ? size() * bytes : bytes},
         &read_as<T>};
    // A mask that is not staged may be a formula of what the output would overwrite.
    const source& out = g.out();
    const bool output_serves = MayUseOutput && (g.inputs == 1 || folded_.ready) && out.is_plain() &&
                               out.how->held == bytes;
    const bool in_rows = out.at.column == bytes && out.gap == 0 && g.runs == nullptr;
    // The wait for an output that is far away hides behind this map, and not behind a light one.
    if (output_serves && folded_.ready && in_rows && g.memory == traffic::prefetch) {
      x = out;
    } else if (size() * g.count * bytes <= room_for_elements(g)) {
      x.at.data = g.room->take(size() * g.count * bytes);
    } else {
      folded_.ready = false;
      if (!output_serves) return make_lazily(x, m, g, old.folded_.inputs, data_of(given...).field);
      x = out;
      return map_elsewhere(m, g, old.folded_.inputs, data_of(given...).field, x, is_turned(x),
                           lesser(g.memory, traffic::prefetch), 0);
    }
    old.run(m, x, g.across, traffic::cached, old.folded_.inputs, given...);
  }

  /// Makes room for other elements, and gives their source. It keeps the inputs `from` one on.
  GUARDIV_LOOP_INLINE source* with_own_first(int from = 1) {
    source* const all = g_->room->take<source>(g_->inputs);
    for (int k = from; k < g_->inputs; ++k) all[k] = folded_.inputs[k];
    given_ = folded_.inputs = all;
    fuses_ = false;
    return all;
  }

  [[nodiscard]] GUARDIV_LOOP_INLINE rows with_first(int k) const {
    rows other = *this;
    // The inputs between that and the mask are not read again.
    *other.with_own_first(g_->inputs - 1) = folded_.inputs[k];
    // Only the walk of a fold takes equal rows as one.
    if (several && is_shared(folded_.inputs[k])) other.folded_.ready = false;
    return other;
  }

  /// A few short rows are quicker to fold each by itself. A group of no outputs stands for many.
  [[nodiscard]] GUARDIV_LOOP_INLINE bool is_shared(const source& x) const {
    return (size() == 0 || (size() >= 8 && size() * g_->count >= 4096)) && x.repeats();
  }

  const group* g_;
  const source* given_;
  settled folded_;
  bool fuses_ = false;
  /// The absent elements that end every row, and that the group has lost.
  std::int64_t padding_ = 0;
};

template <class... As>
using fold_kernels_of = types<along_kernel<As>..., across_kernel<As>...>;
template <class... Ms>
using row_map_kernels = types<map_kernel<Ms>..., map_kernel<Ms, true>...>;

}  // namespace guardiv::detail::inline GUARDIV_ABI
