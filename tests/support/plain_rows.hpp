#pragma once

// A second executor of programs, for one output of up to `most` contiguous elements. It follows the
// words of plan/order.hpp with plain loops, and shares no code with cpu/ or gpu/.

#include <guardiv/math/program.hpp>
#include <guardiv/scalar/exact_integer.hpp>
#include <guardiv/scalar/exact_sum.hpp>

namespace test {

class plain_rows {
  using singly = gd::detail::singly;
  template <class A>
  static constexpr int lanes_of = A::ordered ? gd::detail::line_lanes<A> : 16;

 public:
  static constexpr bool several = false;
  static constexpr int most = 1024;
  static constexpr int most_arrays = 4;

  /// Each array holds `count` elements of the type that the program reads it in.
  struct arrays {
    const void* inputs[most_arrays];
    const std::uint8_t* mask;
    void* outputs[2];
    int count;
    bool* refused;
    /// Room for all that the program keeps.
    double* room;
  };

  explicit plain_rows(const arrays& given) : a_(given) {}

  template <class Total>
  struct total : gd::detail::state_of<Total> {
    using base = gd::detail::state_of<Total>;

    double operator[](int k) const { return Total::value(plain(), k); }
    [[nodiscard]] auto field(int f) const { return plain()[f]; }
    [[nodiscard]] const base& plain() const { return *this; }
  };

  [[nodiscard]] double count() const { return a_.count; }
  [[nodiscard]] double longest() const { return a_.count; }
  template <class T>
  [[nodiscard]] static T ones() {
    return 1;
  }
  template <class T, int K>
  [[nodiscard]] T first_of() const {
    return *static_cast<const T*>(a_.inputs[K]);
  }
  [[nodiscard]] plain_rows first(std::int64_t count) const {
    plain_rows start = *this;
    if (count < a_.count) start.a_.count = static_cast<int>(count);
    return start;
  }
  template <int K>
  [[nodiscard]] plain_rows further() const {
    return with_first(a_.inputs[K]);
  }
  [[nodiscard]] plain_rows mask() const { return with_first(a_.mask); }
  template <gd::detail::presence P>
  [[nodiscard]] const plain_rows& elements() const {
    return *this;
  }

  template <class A, class... Values>
  auto fold(const A& a, const Values&... values) const {
    using namespace gd::detail;
    using Total = total_t<A>;
    total<Total> result{};
    state_of<Total>& sum = result;
    for (int first = 0; first == 0 || first < a_.count; first += 16 * lanes_of<A>) {
      const state_of<A> part = tree(a, first, values...);
      if constexpr (std::same_as<Total, A>) sum = first == 0 ? part : a.merge(sum, part);
      if constexpr (!std::same_as<Total, A>)
        sum = a_.count == 0 ? Total::identity()
              : first == 0  ? Total::of(part)
                            : Total::merge(sum, Total::of(part));
    }
    return result;
  }

  template <class Totals, class A, class... Values>
  void fold_again(Totals& totals, const A& a, const Values&... values) const {
    totals = fold(a, values...);
  }

  template <class R = double, class Lane = double, class F, class... Values>
  R each(const F& f, const Values&... values) const {
    return gd::detail::convert<R>(gd::detail::as_fitted(f(as<Lane>(values)...)).or_throw());
  }

  template <class Lane = double, class F, class... Values>
  bool any(const F& test, const Values&... values) const {
    return test(as<Lane>(values)...);
  }

  template <class Lane = double, class F, class... Values>
  void refuse(const F& test, const Values&... values) const {
    *a_.refused = *a_.refused || any<Lane>(test, values...);
  }

  [[nodiscard]] static bool only_refuses() { return false; }

  template <class Out, class Lane = double, int K = 0, class F, class... Values>
  void store(const F& f, const Values&... values) const {
    *static_cast<Out*>(a_.outputs[K]) = each<Out, Lane>(f, values...);
  }

  template <class M, class... Values>
  void map(const M& m, const Values&... values) const {
    map_into(a_.outputs[0], m, std::make_integer_sequence<int, M::inputs::count>{}, values...);
  }

  template <class M, class... Values>
  [[nodiscard]] plain_rows keep(const M& m, const Values&... values) const {
    map_into(a_.room, m, std::make_integer_sequence<int, M::inputs::count>{}, values...);
    plain_rows other = with_first(a_.room);
    other.a_.room += most;
    return other;
  }

  template <class M, class... Values>
  [[nodiscard]] plain_rows replace(const M& m, const Values&... values) const {
    return keep(m, values...);
  }

  template <class... Ins, class Visit>
  void for_each(const Visit& visit) const {
    using list = gd::detail::types<Ins...>;
    for (int i = 0; i < a_.count; ++i) {
      if (a_.mask != nullptr && a_.mask[i] == 0) continue;
      if constexpr (sizeof...(Ins) == 1) visit(input<list, 0>(i));
      if constexpr (sizeof...(Ins) == 2) visit(input<list, 0>(i), input<list, 1>(i));
    }
  }

  template <class In, gd::detail::presence P>
  [[nodiscard]] gd::exact_sum<In> add_exactly() const {
    gd::exact_sum<In> sum;
    for_each<In>([&](In x) {
      if (!drops_nan(P) || !gd::detail::is_nan(x)) sum.add(x);
    });
    return sum;
  }

 private:
  [[nodiscard]] plain_rows with_first(const void* elements) const {
    plain_rows other = *this;
    other.a_.inputs[0] = elements;
    return other;
  }

  template <class Lane, class Value>
  static auto as(const Value& x) {
    if constexpr (requires { x.plain(); }) {
      return x.plain();
    } else if constexpr (std::same_as<Lane, singly>) {
      return x;
    } else {
      return gd::detail::convert<Lane>(x);
    }
  }

  template <class Inputs, int K, class... Values>
  auto input(int i, const Values&... values) const {
    using namespace gd::detail;
    using Form = nth<K, Inputs>;
    const void* const numbers[] = {&values..., nullptr};
    constexpr role plays = form_of<Form>::plays;
    const void* const from = plays == role::mask    ? a_.mask
                             : plays == role::value ? numbers[number_in_role<Inputs, K>]
                                                    : a_.inputs[number_in_role<Inputs, K>];
    return gd::detail::bit_cast<loaded_t<Form>>(
        static_cast<const held_t<Form>*>(from)[plays == role::value ? 0 : i]);
  }

  /// The state of one element, or of none.
  template <class A, class... Values>
  auto leaf(const A& a, int i, const Values&... values) const {
    const auto load = [&]<int K, class As>(gd::detail::constant<K>, As*, int) {
      return gd::detail::convert<As>(input<typename A::inputs, K>(i, values...));
    };
    using block = gd::detail::block<typename A::compute, typename A::inputs, 1, decltype(load)>;
    return i < a_.count ? a.step(a.identity(), block{load, 1, {i}}) : a.identity();
  }

  /// A block: each lane adds its lines as a tree of neighbours, and then the lanes are halved.
  template <class A, class... Values>
  auto tree(const A& a, int first, const Values&... values) const {
    using namespace gd::detail;
    constexpr int lanes = lanes_of<A>;
    state_of<A> sums[lanes];
    for (int lane = 0; lane < lanes; ++lane) {
      state_of<A> lines[16];
      for (int line = 0; line < 16; ++line)
        lines[line] = leaf(a, first + line * lanes + lane, values...);
      for (int step = 1; step < 16; step *= 2) {
        for (int line = 0; line < 16; line += 2 * step)
          lines[line] = a.merge(lines[line], lines[line + step]);
      }
      sums[lane] = lines[0];
    }
    for (int half = lanes / 2; half > 0; half /= 2) {
      for (int lane = 0; lane < half; ++lane) sums[lane] = a.merge(sums[lane], sums[lane + half]);
    }
    return sums[0];
  }

  template <class M, int... K, class... Values>
  void map_into(void* to, const M& m, std::integer_sequence<int, K...> /*inputs*/,
                const Values&... values) const {
    using namespace gd::detail;
    using Out = nth<0, typename M::outputs>;
    for (int i = 0; i < a_.count; ++i)
      static_cast<Out*>(to)[i] = convert<Out>(
          m(convert<typename M::compute>(input<typename M::inputs, K>(i, values...))...));
  }

  arrays a_;
};

}  // namespace test
