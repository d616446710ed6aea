#pragma once

#include <guardiv/engine/lone_row.hpp>
#include <guardiv/engine/reduce.hpp>
#include <guardiv/kernel/sum.hpp>

// What the reductions that add floats share. Their results are doubles until they are stored.

namespace guardiv::detail::inline GUARDIV_ABI {

template <element In, element Out, class... Ps>
auto accumulation_type(const Ps&... policies) {
  using usual = std::conditional_t<integer<In>, double,
                                   compute_t<In, std::conditional_t<floating<Out>, Out, In>>>;
  const auto chosen = pick<kind::accumulation>(accumulate_in<usual>, policies...);
  static_assert(!std::same_as<decltype(chosen), const exact_policy>,
                "guardiv: only sum and mean can be exact.");
  using C = typename decltype(chosen)::type;
  static_assert(sizeof(C) >= sizeof(compute_t<In>),
                "guardiv: accumulate_in cannot be narrower than the elements.");
  return C{};
}

/// The type that blocks of `In` are added in, on their way to `Out`.
template <element In, element Out, class... Ps>
using accumulation_t = decltype(accumulation_type<In, Out>(std::declval<Ps>()...));

/// What a statistic of `In` is returned as.
template <element In>
using statistic_t = std::conditional_t<floating<In>, compute_t<In>, double>;

/// The scales under which squares of `C` stay in range.
template <std::floating_point C>
struct square_range {
  static constexpr int up = (format_t<C>::bias + 1) * 3 / 4;
  /// Doubles have no wider type for their totals, so they need room for the count too.
  static constexpr int down = sizeof(C) == 4 ? -69 : -550;
  /// A sum of squares below this may have lost some to underflow.
  static constexpr double tiny = power_of_two<double>(-up);

  /// Whether a sum of squares needs no second try.
  static bool holds(double sum) { return is_finite(sum) && sum >= tiny; }
};

/// One or two sums for an output, both multiplied by `scale` to keep them in range.
struct scaled_sums {
  double sum;
  double second;
  double scale;
};

/// Those of a group.
struct totals {
  double* sums;
  double* seconds = sums;
  /// Of each scale, or null if all are 1.
  std::int16_t* exponents = nullptr;

  scaled_sums operator[](std::int64_t i) const {
    return {sums[i], seconds[i], exponents == nullptr ? 1 : power_of_two<double>(exponents[i])};
  }

  /// Stores each first sum over `divisor`.
  template <element Out>
  void store(const group& g, std::int64_t divisor, const site& at) const {
    const auto n = static_cast<double>(divisor);
    if (exponents != nullptr)
      return g.store_each<Out>([&](std::int64_t i) { return sums[i] / n / (*this)[i].scale; }, at);
    g.store_lanes<Out>(
        [&, values = sums]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
          return divisor == 1 ? lanes_in<V>(values, i) : quotient(lanes_in<V>(values, i), V(n));
        },
        at);
  }
};

/// The totals of a `floating_sum` over elements of type `In`. Where they left its range, they can
/// be taken again from elements that are scaled by a power of two.
template <accumulator A, element In, element... More>
class floating_totals : public totals {
  using C = typename A::compute;
  using total = total_t<A>;

 public:
  static constexpr std::int64_t bytes_per_output =
      sizeof(total_of<A>) + (A::centred ? sizeof(C) : 0);

  /// `first` is the site of the elements.
  explicit floating_totals(group& g, int first = 0)
      : floating_totals(g, g.take_table<total>(), first) {}

  /// To be set before `run`, if the terms have centres.
  [[nodiscard]] C* centres() const { return centres_; }

  const totals& run() {
    exponents = nullptr;
    pass(nullptr);
    return *this;
  }

  /// `run`, and for a first sum that is not finite a second try. It may have overflowed on the way,
  /// which scaled down it cannot; and what that loses to underflow is nothing beside such large
  /// terms.
  const totals& run_without_overflow() {
    run();
    if constexpr (can_overflow) {
      try_again<sizeof(C) == 8 ? -64 : -9>(
          [values = sums]<class V>(std::int64_t i, V)
              GUARDIV_ALWAYS { return unbounded_lanes(lanes_in<V>(values, i)); });
    }
    return *this;
  }

  /// `run`, and second tries for a sum of squares that may have left the range at either end.
  const totals& run_squares() {
    run();
    if constexpr (can_overflow) {
      using range = square_range<C>;
      const auto low = [squares = sums]<class V>(std::int64_t i, V)
                           GUARDIV_ALWAYS { return V(range::tiny) > lanes_in<V>(squares, i); };
      const auto high = [squares = sums]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
        return lanes_in<V>(squares, i) > V(limits<double>::max());
      };
      try_again<range::up>(low);
      try_again<range::down>(high);
    }
    return *this;
  }

  /// The first try for a lone row.
  static scaled_sums of(const lone_row& row, C centre = 0) {
    const total_of<A> s = row.accumulate<A>(centre);
    return {total::value(s), total::value(s, A::fields - 1), 1};
  }

  /// Whether elements have the whole range of the type that they are added in.
  static constexpr bool can_overflow = floating<In> && !std::same_as<In, half> && sizeof(In) > 1 &&
                                       sizeof(compute_t<In>) == sizeof(C);

  /// For the outputs that are `wanted`, as simd/columns.hpp calls it.
  template <int Exponent, class Wanted>
  GUARDIV_HOST_INLINE void try_again(const Wanted& wanted) {
    if (any_of_lanes(group_.size, wanted) && group_.count() > 0) take_again<Exponent>(wanted);
  }

 private:
  floating_totals(group& g, const state_table<total>& table, int first)
      : totals{table.field(0), table.field((A::fields - 1) * total::pitch)},
        table_(table),
        group_(g),
        centres_(A::centred ? g.take_each<C>() : nullptr),
        first_(first) {}

  void pass(kernel convert) const {
    group_.accumulate<In, More...>(A{}, table_, {centres_, convert, first_});
    for (int f = 0; total::pitch == 2 && f < total::fields; f += 2) {
      for_each_lanes(group_.size, [high = table_.field(f), low = table_.field(f + 1)]<class V>(
                                      std::int64_t i, V) GUARDIV_ALWAYS {
        store_in(high, i, compensated<V>{lanes_in<V>(high, i), lanes_in<V>(low, i)}.value());
      });
    }
  }

  template <int Exponent, class Wanted>
  GUARDIV_NOINLINE void take_again(const Wanted& wanted) {
    if (room_ == nullptr) room_ = group_.room.take<std::int16_t>(group_.size);
    const auto wants = [&](std::int64_t i) { return wanted(i, 0.0); };
    group_.for_each_part(wants, [&](std::int64_t offset, group part) {
      floating_totals again(part, first_);
      for (std::int64_t i = 0; A::centred && i < part.size; ++i)
        again.centres_[i] = centres_[offset + i] * power_of_two<C>(Exponent);
      using input = held_t<nth<0, typename A::inputs>>;
      again.pass(kernel_for<map_kernel<conversion<input, In, Exponent>>>());
      // Rows of zeros and rows with a NaN gain nothing by a scale, and without one their group is
      // finished in vectors.
      const auto gains = [&, first = sums + offset]<class V>(std::int64_t i,
                                                             V lanes) GUARDIV_ALWAYS {
        const V x = lanes_in<V>(again.sums, i);
        const V old = lanes_in<V>(first, i);
        const auto same = either(
            both(nan_lanes(x), nan_lanes(old)),
            both(x == old, lanes_in<V>(again.seconds, i) == lanes_in<V>(seconds + offset, i)));
        return both(wanted(offset + i, lanes), !same);
      };
      if (!any_of_lanes(part.size, gains)) return;
      if (exponents == nullptr) {
        exponents = room_;
        for (std::int64_t i = 0; i < group_.size; ++i) exponents[i] = 0;
      }
      for (std::int64_t i = 0; i < part.size; ++i) {
        if (!gains(i, 0.0)) continue;
        exponents[offset + i] = Exponent;
        seconds[offset + i] = again.seconds[i];
        sums[offset + i] = again.sums[i];
      }
    });
  }

  state_table<total> table_;
  group& group_;
  C* centres_;
  int first_;
  std::int16_t* room_ = nullptr;
};

/// For `Terms` of `In` that are added in `C`. Only the plain sum has kernels that read 16-bit
/// floats. The others have them staged.
template <element In, std::floating_point C, class Terms>
using sum_of =
    floating_sum<std::conditional_t<
                     std::same_as<Terms, value_terms<>> && floating<In> && (sizeof(In) > 1), In, C>,
                 C, Terms>;

template <element In, std::floating_point C, class Terms>
using totals_of = floating_totals<sum_of<In, C, Terms>, In>;

}  // namespace guardiv::detail::inline GUARDIV_ABI
