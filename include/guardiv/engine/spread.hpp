#pragma once

#include <guardiv/engine/totals.hpp>
#include <guardiv/scalar/exact_integer.hpp>

// The passes behind a variance, a standard deviation and a layer norm.

namespace guardiv::detail::inline GUARDIV_ABI {

/// How the elements of one output, or of each lane, lie around their mean, which is centre +
/// offset() / scale.
template <class V>
struct spread_of {
  /// Of the squared deviations from the centre, and of the deviations themselves.
  V sum;
  V second;
  V count;
  /// For 64-bit integers, it holds the bits of one.
  V centre;
  double scale = 1;

  [[nodiscard]] GUARDIV_HOST_INLINE V offset() const {
    return quotient(second, select(count > V(0), count, V(1)));
  }

  /// The sum of squared deviations from the mean, times scale².
  [[nodiscard]] GUARDIV_HOST_INLINE V squares() const {
    const V corrected = sum - opaque(second * offset());
    return select(V(0) > corrected, V(0), corrected);
  }

  /// What the squares are divided by.
  [[nodiscard]] GUARDIV_HOST_INLINE V freedom(double lost) const {
    return select(count > V(lost), count - V(lost), V(0));
  }
};

using spread = spread_of<double>;

/// Those of a group.
template <std::floating_point C>
struct spreads {
  totals sums;
  C* centres;
  /// Null if every output has all `count` elements.
  double* counts;
  double count;

  [[nodiscard]] bool is_scaled() const { return sums.exponents != nullptr; }

  /// Without the scales.
  template <class V>
  [[nodiscard]] GUARDIV_HOST_INLINE spread_of<V> lanes(std::int64_t i) const {
    return {lanes_in<V>(sums.sums, i), lanes_in<V>(sums.seconds, i),
            counts != nullptr ? lanes_in<V>(counts, i) : V(count), lanes_in<V>(centres, i)};
  }

  spread operator[](std::int64_t i) const {
    spread s = lanes<double>(i);
    s.scale = sums[i].scale;
    return s;
  }
};

/// The corrected two-pass algorithm. The first pass finds a centre near the mean. The second adds
/// the squared deviations from it, and the deviations themselves, which take out what the centre
/// missed.
template <element In, std::floating_point C, presence P>
class spread_reduction {
  using means = totals_of<In, C, value_terms<P>>;
  using deviations = totals_of<In, C, deviation_terms<P, centring_t<In>>>;

 public:
  static constexpr std::int64_t bytes_per_output =
      deviations::bytes_per_output + (drops_some(P) ? 8 : 0) + 8;

  /// `first_pass(totals, group)` is shown the sums of floating elements, before they are gone.
  template <class FirstPass = void (*)(const totals&, const group&)>
  static spreads<C> summarize(group& g, FirstPass first_pass = nullptr) {
    deviations second(g);
    spreads<C> all{second, second.centres(), drops_some(P) ? g.room.take<double>(g.size) : nullptr,
                   static_cast<double>(g.count())};
    find_centres(g, all, first_pass);
    all.sums = add_deviations(second);
    if constexpr (!long_integer<In>) {
      if (any_of_lanes(g.size,
                       [&]<class V>(std::int64_t i, V)
                           GUARDIV_ALWAYS { return is_off_centre(all.template lanes<V>(i)); }) &&
          move_centres(g.size, all))
        all.sums = add_deviations(second);
    }
    return all;
  }

  static bool summarize_alone(const lone_row& row, spread& s) requires std::same_as<In, C> {
    const auto count = static_cast<double>(row.count);
    const double total = means::of(row).sum;
    if (!is_finite(total)) return false;
    const C centre = opaque(static_cast<C>(quotient(total, count)));
    const scaled_sums second = deviations::of(row, centre);
    s = {second.sum, second.second, count, centre};
    return square_range<C>::holds(s.sum) && !is_off_centre(s);
  }

 private:
  template <class FirstPass>
  static void find_centres(group g, const spreads<C> all, const FirstPass& first_pass) {
    if constexpr (long_integer<In>) {
      const auto table = accumulate_counted<P, In>(g, integer_sum<In, P>{});
      for (std::int64_t i = 0; i < g.size; ++i) {
        if constexpr (drops_some(P)) all.counts[i] = static_cast<double>(table[i].count);
        const std::int64_t n = greater<std::int64_t>(table[i].count, 1);
        const int128 total = integer_total<2>::value(table[i]);
        all.centres[i] = bit_cast<double>(static_cast<In>((total + (total < 0 ? -n : n) / 2) / n));
      }
    } else {
      const totals first = means(g).run_without_overflow();
      if constexpr (!std::is_pointer_v<FirstPass>) first_pass(first, g);
      const auto mean = [&]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
        const V n = drops_some(P) ? lanes_in<V>(first.seconds, i) : V(all.count);
        if constexpr (drops_some(P)) store_in(all.counts, i, n);
        return quotient(lanes_in<V>(first.sums, i), select(n > V(0), n, V(1)));
      };
      for_each_lanes(g.size, [&](std::int64_t i, auto lanes)
                                 GUARDIV_ALWAYS { store_in(all.centres, i, mean(i, lanes)); });
      for (std::int64_t i = 0; first.exponents != nullptr && i < g.size; ++i)
        all.centres[i] = static_cast<C>(mean(i, 0.0) / first[i].scale);
    }
  }

  GUARDIV_NOINLINE static totals add_deviations(deviations& second) {
    const C* centres = second.centres();
    const double* squares = second.run().sums;
    if constexpr (deviations::can_overflow) {
      // Around a centre that is not small, a deviation is 0 or too large to underflow.
      using range = square_range<C>;
      second.template try_again<range::up>([=]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
        return both(V(range::tiny) > lanes_in<V>(squares, i),
                    V(power_of_two<double>(-range::up / 5)) > absolute(lanes_in<V>(centres, i)));
      });
      second.template try_again<range::down>([=]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
        return both(unbounded_lanes(lanes_in<V>(squares, i)),
                    !unbounded_lanes(lanes_in<V>(centres, i)));
      });
    }
    return second;
  }

  /// Where the elements lie within a few ulp of each other, the first mean may be further from
  /// them than they are apart, and the correction would cancel all their digits.
  template <class V>
  GUARDIV_HOST_INLINE static auto is_off_centre(const spread_of<V>& s) {
    return V(4) * s.second * s.second > s.sum * s.count;
  }

  /// Such a centre is moved to the number nearest the mean, which no element is nearer to.
  GUARDIV_NOINLINE static bool move_centres(std::int64_t size, const spreads<C>& all) {
    bool moved = false;
    for (std::int64_t i = 0; i < size; ++i) {
      const spread s = all[i];
      if (!is_off_centre(s)) continue;
      all.centres[i] = opaque(static_cast<C>(s.centre + s.offset() / s.scale));
      moved = moved || all.centres[i] != s.centre;
    }
    return moved;
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
