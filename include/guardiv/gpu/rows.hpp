#pragma once

#include <guardiv/gpu/fold.hpp>
#include <guardiv/scalar/exact_integer.hpp>
#include <guardiv/scalar/exact_sum.hpp>

// The GPU's executor of programs. Every thread runs the program. A value is a plain number, which
// has a meaning only in a head.

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

template <class Total>
struct folded {
  state_of<Total> whole;
  bool is_head;

  GUARDIV_DEVICE double operator[](int k) const { return is_head ? Total::value(whole, k) : 0; }
  template <class One>
  [[nodiscard]] GUARDIV_DEVICE folded<One> only(int k) const {
    folded<One> own{{}, is_head};
    for (int f = 0; f < One::fields; ++f) own.whole[f] = whole[k * One::fields + f];
    return own;
  }
  [[nodiscard]] GUARDIV_DEVICE auto field(int f) const { return whole[f]; }
};

/// A value as a verb's function takes it.
template <class Lane, class Value>
GUARDIV_DEVICE auto in_lane(const Value& x) {
  if constexpr (requires { x.whole; }) {
    return x.whole;
  } else if constexpr (std::same_as<Lane, singly>) {
    return std::conditional_t<std::same_as<Value, float>, widening_float, Value>{x};
  } else {
    return lane_for<Lane>(convert<Lane>(x));
  }
}

/// Has the heads tell their values to the threads that work on their outputs.
template <element... Ts>
GUARDIV_DEVICE auto share(const seat& who, const Ts&... given) {
  static_assert(8 * sizeof...(Ts) <= state_bytes<void>);
  if constexpr (sizeof...(Ts) == 0) {
    return bundle<>{};
  } else {
    const int rows = who.call->rows;
    auto* place = shared_memory<double>() + thread_index();
    if (who.is_head) ((*reinterpret_cast<Ts*>(place) = given, place += rows), ...);
    barrier();
    place = shared_memory<double>() + (who.has_row(who.row) ? who.row : 0) - rows;
    const bundle<row_value<Ts>...> told{{{*reinterpret_cast<Ts*>(place += rows), given}}...};
    barrier();
    return told;
  }
}

/// The elements of a head's output, one at a time.
template <bool Masked, class Inputs>
struct head_elements {
  const seat& who;
  const Inputs& inputs;

  template <element T, int K>
  [[nodiscard]] GUARDIV_DEVICE T at(std::int64_t i) const {
    return convert<T>(part<K>(inputs).read(site<1, 1, 1>(who, i, who.head_count))[0]);
  }

  template <element In, element... More, class Visit>
  GUARDIV_DEVICE void for_each(const Visit& visit) const {
    GUARDIV_NO_UNROLL
    for (std::int64_t i = 0; i < who.head_count; ++i) {
      if constexpr (Masked) {
        if (at<std::uint8_t, Inputs::count - 1>(i) == 0) continue;
      }
      visit(at<In, 0>(i), at<More, 1>(i)...);
    }
  }

  template <floating In, presence P>
  [[nodiscard]] GUARDIV_DEVICE exact_sum<In> add_exactly() const {
    exact_sum<In> sum;
    for_each<In>([&](In x) {
      if (!drops_nan(P) || !is_nan(x)) sum.add(x);
    });
    return sum;
  }
};

/// A reader as the elements of some rows. It is read now, if those stay in the registers.
template <class Layout, element Held, class Reader>
GUARDIV_DEVICE auto settled(const seat& who, const Reader& source) {
  if constexpr (Layout::is_resident) {
    const auto at = Layout::site_at(who, who.block * Layout::map_span, who.count);
    return input<Held, resident<Reader, Layout::map_site::size>>{{source, source.read(at)}};
  } else {
    return input<Held, Reader>{source};
  }
}

/// The verbs of math/program.hpp. A mask is the last of the inputs. `Arrays` has the writers of the
/// outputs, and the index of the array that numbers them.
template <class Layout, class Arrays, class First, class... Rest>
class rows {
 public:
  static constexpr bool several = false;

  GUARDIV_DEVICE rows(const seat& who, const First& first, const Rest&... rest)
      : who_(who), inputs_(bundled(first, rest...)) {}

  [[nodiscard]] GUARDIV_DEVICE double count() const {
    return static_cast<double>(who_.call->rows == 1 || !who_.is_head ? who_.longest
                                                                     : who_.head_count);
  }
  [[nodiscard]] GUARDIV_DEVICE double longest() const { return count(); }

  template <element T>
  [[nodiscard]] GUARDIV_DEVICE static T ones() {
    return 1;
  }

  template <presence P>
  [[nodiscard]] GUARDIV_DEVICE auto elements() const {
    return head_elements<has_mask(P), bundle<First, Rest...>>{who_, inputs_};
  }

  template <int K, class Other>
  [[nodiscard]] GUARDIV_DEVICE auto with_input(const Other& from) const {
    return with_one<(K < 0 ? int{sizeof...(Rest)} : K)>(part<0>(from.inputs_));
  }

  template <int K>
  [[nodiscard]] GUARDIV_DEVICE auto further() const {
    return with_one<0>(part<K>(inputs_));
  }
  [[nodiscard]] GUARDIV_DEVICE auto mask() const { return further<sizeof...(Rest)>(); }

  [[nodiscard]] GUARDIV_DEVICE rows first(std::int64_t most) const {
    rows start = *this;
    seat& who = start.who_;
    who.count = lesser(who.count, most), who.head_count = lesser(who.head_count, most);
    who.longest = lesser(who.longest, most);
    return start;
  }

  template <accumulator A, class... Values>
  GUARDIV_DEVICE folded<total_t<A>> fold(const A& a, const Values&... given) const {
    const auto sum = fold_all<Layout>(a, bind<A>(given...), who_);
    return {bit_cast<state_of<total_t<A>>>(sum), who_.is_head};
  }

  template <accumulator A, class... Values>
  GUARDIV_DEVICE void fold_again(folded<total_t<A>>& made, const A& a,
                                 const Values&... given) const {
    made = fold(a, given...);
  }

  template <element R = double, class Lane = double, class F, class... Values>
  GUARDIV_DEVICE R each(const F& f, const Values&... given) const {
    return who_.is_head ? convert<R>(as_fitted(number_in(f(in_lane<Lane>(given)...))).value) : R{};
  }

  template <class Lane = double, class Test, class... Values>
  GUARDIV_DEVICE bool any(const Test& test, const Values&... given) const {
    const bool found = barrier_or(who_.is_head && test(in_lane<Lane>(given)...));
    return is_cooperative() ? grid_or(who_.call->flags, found) : found;
  }

  template <class Lane = double, class Test, class... Values>
  GUARDIV_DEVICE void refuse(const Test& test, const Values&... given) const {
    if (who_.call->refused != nullptr && who_.is_head && test(in_lane<Lane>(given)...))
      lower(who_.call->refused,
            reinterpret_cast<std::intptr_t>(who_.start_of(Arrays::numbers, who_.head_output())));
  }

  [[nodiscard]] GUARDIV_DEVICE static bool only_refuses() { return false; }

  template <element Out, class Lane = double, int K = 0, class F, class... Values>
  GUARDIV_DEVICE void store(const F& f, const Values&... given) const {
    if (!who_.is_head || who_.part != 0) return;
    const auto result = as_fitted(number_in(f(in_lane<Lane>(given)...)));
    if (result.overflowed_in != nullptr) return lower(who_.call->refused, overflowed);
    constexpr int out = nth<K, typename Arrays::writers>::index;
    if (who_.call->stores)
      *reinterpret_cast<Out*>(who_.start_of(out, who_.head_output())) = convert<Out>(result.value);
  }

  template <map_description M, class... Values>
  GUARDIV_DEVICE void map(const M& m, const Values&... given) const {
    const plan& p = *who_.call;
    if (!p.stores) return;
    const auto results = lazily(m, given...);
    // The output may be an input, which the heads of other thread blocks may still be reading.
    if (is_cooperative()) grid_barrier();
    const std::int64_t turn = p.blocks * Layout::map_span;
    std::int64_t first = who_.part * turn + who_.block * Layout::map_span;
    GUARDIV_NO_UNROLL
    do {
      const auto at = Layout::site_at(who_, first, who_.count);
      nth<0, typename Arrays::writers>::write(at, results.read(at));
      first += p.parts * turn;
    } while (!Layout::is_resident && first < who_.count);
  }

  template <map_description M, class... Values>
  [[nodiscard]] GUARDIV_DEVICE auto keep(const M& m, const Values&... given) const {
    return with_one<0>(settled<Layout, nth<0, typename M::outputs>>(who_, lazily(m, given...)));
  }

  template <element In, std::floating_point C>
  [[nodiscard]] GUARDIV_DEVICE rows keep(const scaling_map<In, C>& /*m*/, const C& scale) const {
    rows scaled = *this;
    part<0>(scaled.inputs_).scale = part<0>(share(who_, scale));
    return scaled;
  }

  template <map_description M, class... Values>
  [[nodiscard]] GUARDIV_DEVICE auto replace(const M& m, const Values&... given) const {
    return keep(m, given...);
  }

 private:
  [[nodiscard]] GUARDIV_DEVICE bool is_cooperative() const {
    return !Layout::is_resident && who_.call->flags != nullptr;
  }

  template <class, class, class, class...>
  friend class rows;

  template <class... Inputs>
  GUARDIV_DEVICE rows<Layout, Arrays, Inputs...> with_inputs(const Inputs&... all) const {
    return {who_, all...};
  }

  template <int K, class Other>
  GUARDIV_DEVICE auto with_one(const Other& other) const {
    return with_one<K>(other, std::make_integer_sequence<int, 1 + sizeof...(Rest)>{});
  }
  template <int K, class Other, int... J>
  GUARDIV_DEVICE auto with_one(const Other& other, std::integer_sequence<int, J...> /*all*/) const {
    return with_inputs(part<(J == K ? 0 : 1)>(bundled(other, part<J>(inputs_)))...);
  }

  template <map_description M, class... Values>
  GUARDIV_DEVICE auto lazily(const M& m, const Values&... given) const {
    return made<M, decltype(bind<M>(given...))>{m, bind<M>(given...)};
  }

  /// A reader for each input of a description: by its role, a value, an array or the mask.
  template <class D, class... Values>
  GUARDIV_DEVICE auto bind(const Values&... given) const {
    return bind<D>(std::make_integer_sequence<int, D::inputs::count>{}, share(who_, given...));
  }
  template <class D, int... K, class Told>
  GUARDIV_DEVICE auto bind(std::integer_sequence<int, K...> /*inputs*/, const Told& told) const {
    return bundled(reader<nth<K, typename D::inputs>, number_taken<D, K>>(told)...);
  }
  template <class Form, int Number, class Told>
  GUARDIV_DEVICE const auto& reader(const Told& told) const {
    if constexpr (is_value<Form>) return part<Number>(told);
    if constexpr (!is_value<Form>) return part<(is_mask<Form> ? sizeof...(Rest) : Number)>(inputs_);
  }

  seat who_;
  bundle<First, Rest...> inputs_;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
