#pragma once

#include <guardiv/math/moving.hpp>

// Statistics of all elements so far. Each has a `state` in lanes `V`, which starts as `start<V>()`,
// and `step(state, x, one)` takes in an element and gives the next result.

namespace guardiv::detail::inline GUARDIV_ABI {

template <floating In, bool Wide>
struct running_total {
  using lanes = double;
  static constexpr bool may_refuse = false;

  template <class V>
  struct state {
    running_sum<V, Wide> plain;
    /// Doubles above 2^959 are added apart, times 2^-64, so that no sum overflows on the way.
    [[no_unique_address]] std::conditional_t<sizeof(In) == 8, running_sum<V, true>, no_condition>
        huge;
  };

  /// Unlike +0, -0 leaves every value as it is.
  template <class V>
  GUARDIV_LOOP_INLINE static state<V> start() {
    return {running_sum<V, Wide>::of(V(-0.0)), {}};
  }

  template <class V>
  GUARDIV_LOOP_INLINE static V step(state<V>& s, V x, const V& /*one*/) {
    if constexpr (sizeof(In) == 8) {
      const auto is_huge = magnitude_key(x) > magnitude_key(V(0x1p959));
      const auto had_huge = maximum(magnitude_key(s.huge.plain.sum),
                                    magnitude_key(s.huge.plain.lost)) > int_lanes<V>(0);
      if (__builtin_expect(any_lane(either(is_huge, had_huge)), 0)) {
        s.huge = s.huge + s.huge.of(opaque(only_where(is_huge, x) * V(0x1p-64)));
        s.plain = s.plain + s.plain.of(only_where(!is_huge, x));
        const V all = (s.huge.value() + opaque(s.plain.value() * V(0x1p-64))) * V(0x1p64);
        return select(s.huge.value() != V(0), all, s.plain.value());
      }
    }
    s.plain = s.plain + s.plain.of(x);
    return s.plain.value();
  }
};

/// Exact. It refuses a sum that does not fit.
template <integer In, element Out>
struct running_integer_total {
  using lanes = singly;
  using total = std::conditional_t<integer<Out>, Out, int128>;
  static constexpr bool may_refuse = integer<Out>;

  template <class V>
  struct state {
    total sum;
    bool refused;
  };

  template <class V>
  GUARDIV_LOOP_INLINE static state<V> start() {
    return {};
  }

  GUARDIV_LOOP_INLINE static Out step(state<double>& s, double x, double /*one*/) {
    In term{};
    if constexpr (long_integer<In>) term = bit_cast<In>(x);
    if constexpr (!long_integer<In>) term = static_cast<In>(x);
    s.refused = __builtin_add_overflow(s.sum, term, &s.sum);
    if constexpr (integer<Out>) return s.sum;
    if constexpr (floating<Out>) return exact_integer(s.sum).template as<Out>("cumsum").value;
  }
};

/// Σ w·x / Σ w, where each step multiplies the weights by 1 - alpha. An absent element only notes
/// that, so that no gap makes both sums underflow.
template <element In, presence P, class Finish, bool Wide>
class decaying_mean {
 public:
  using lanes = typename Finish::lanes;
  static constexpr bool may_refuse = Finish::checks && drops_some(P);

  template <class V>
  struct state {
    using number = std::conditional_t<Wide, compensated<V>, V>;
    number total;
    number weights;
    /// What they are yet to be multiplied by.
    number decay;
    bool refused;
  };

  /// The newest weight is a power of two below alpha, so the total cannot overflow.
  decaying_mean(const Finish& divide, double alpha)
      : divide_(divide),
        keep_(compensated<double>{1, 0} + -alpha),
        weight_(bit_cast<double>(bit_cast<std::uint64_t>(greater(alpha, 0x1p-62) / 2) &
                                 double_format::infinity)) {}

  template <class V>
  [[nodiscard]] GUARDIV_LOOP_INLINE state<V> start() const {
    return {{}, {}, keep<V>(), false};
  }

  template <class V>
  GUARDIV_LOOP_INLINE auto step(state<V>& s, const V& given, const V& one) const {
    V x = given;
    if constexpr (long_integer<In>) x = deviation<In>(given, V(0));
    auto decay = drops_some(P) ? s.decay : keep<V>();
    typename state<V>::number none{}, total = aged(s.total, decay);
    // A weight of 0 leaves out even a NaN.
    const auto counts = leading(decay) > V(0);
    if (__builtin_expect(any_lane(!counts), 0)) total = chosen(counts, total, none);
    total = total + opaque(x * V(weight_));
    auto weights = aged(s.weights, decay) + V(weight_);
    V age(1);
    if constexpr (drops_some(P)) {
      const auto present = one > V(0);
      s.decay = keep<V>();
      if (any_lane(!present)) {
        total = chosen(present, total, s.total), weights = chosen(present, weights, s.weights);
        age = select(present, age, at_least(leading(decay), V(0x1p-900)));
        auto older = chosen(leading(decay) > V(0x1p-900), aged(decay, keep<V>()), none);
        s.decay = chosen(present, keep<V>(), older);
      }
    }
    s.total = total, s.weights = weights;
    const V top = value_of(total), bottom = value_of(weights);
    // The guard sees the true sum of the weights.
    const V unit = age * V(1 / weight_), seen = bottom * unit;
    const auto kept = divide_.keeps(seen);
    if constexpr (element<V>) {
      if constexpr (may_refuse) s.refused = divide_.refuses(seen);
      using Out = decltype(divide_.guarded(0, 0));
      return kept ? convert<Out>(within_range(top, bottom)) : divide_.guarded(top, seen, unit);
    } else {
      const V mean = within_range(top, select(kept, bottom, V(1)));
      return any_lane(!kept) ? select(kept, mean, divide_(top, seen, unit)) : mean;
    }
  }

 private:
  template <class V>
  [[nodiscard]] GUARDIV_LOOP_INLINE typename state<V>::number keep() const {
    if constexpr (Wide) return {V(keep_.sum), V(keep_.lost)};
    if constexpr (!Wide) return V(keep_.sum);
  }

  /// A product may be fused unless it is so small that its low part would underflow.
  template <class Number>
  GUARDIV_LOOP_INLINE static Number aged(const Number& x, const Number& decay) {
    if constexpr (Wide && GUARDIV_ALWAYS_FUSES) {
      using V = decltype(x.sum);
      const auto is_tiny = magnitude_key(V(0x1p-960)) > magnitude_key(times(x.sum, decay.sum));
      if (__builtin_expect(!any_lane(is_tiny), 1)) return times<true>(x, decay);
    }
    return times(x, decay);
  }

  /// Rounding alone must not take a mean of finite values past the largest.
  template <class V>
  GUARDIV_LOOP_INLINE static V within_range(const V& top, const V& bottom) {
    const V mean = quotient(top, bottom);
    if constexpr (!std::same_as<In, double>) return mean;
    return select(both(unbounded_lanes(mean), !unbounded_lanes(top)),
                  flip_sign(V(limits<double>::max()), top), mean);
  }

  Finish divide_;
  compensated<double> keep_;
  double weight_;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
