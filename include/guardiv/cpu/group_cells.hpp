#pragma once

#include <guardiv/math/formula.hpp>
#include <guardiv/math/weighted_mean.hpp>
#include <guardiv/scalar/exact_integer.hpp>
#include <guardiv/scalar/running_sum.hpp>
#include <guardiv/simd/raw.hpp>

// What a sum or a mean by label keeps for each of its results.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The total of one group in one column, and if it `Counts`, the number of its elements. Integers
/// are exact.
template <element In, bool Wide, bool Counts>
struct alignas(Wide || Counts ? 16 : 8) group_cell {
  /// A count that is a double like its total shares one addition with it.
  using number = std::conditional_t<floating<In> && !Wide, double, std::int64_t>;

  std::conditional_t<integer<In>, std::conditional_t<Wide, int128, std::int64_t>,
                     std::conditional_t<Wide, compensated<double>, double>>
      total;
  [[no_unique_address]] std::conditional_t<Counts, number, no_condition> count;

  template <bool InRegister = false>
  GUARDIV_HOST_INLINE void add(In x) {
    if constexpr (integer<In>) {
      total += x;
    } else if constexpr (!Wide && Counts) {
      const auto both = raw<double, 2>{total, count} + raw<double, 2>{convert<double>(x), 1};
      total = both[0], count = both[1];
      return;
    } else if constexpr (!Wide) {
      total += convert<double>(x);
    } else {
      const auto next = total + convert<double>(x);
      // Stored in one piece with what is lost, the sum would make the next one wait for that too.
      total.sum = next.sum;
      if constexpr (!InRegister) __asm__("" : : "m"(total));
      total.lost = next.lost;
    }
    if constexpr (Counts) ++count;
  }

  /// With no branch, so that compilers vectorize a row. A 0 changes no bit of a sum from +0 on.
  GUARDIV_HOST_INLINE void add_if(bool present, In x) {
    const auto or_zero = [present]<class T>(T term) GUARDIV_ALWAYS {
      using Bits = uint_like<T>;
      return bit_cast<T>(static_cast<Bits>(bit_cast<Bits>(term) & (Bits{0} - Bits{present})));
    };
    total = total + or_zero(convert<std::conditional_t<integer<In>, In, double>>(x));
    if constexpr (Counts) count += or_zero(number{1});
  }
};

/// The second try of a sum of doubles that is not finite. It may have overflowed on the way, which
/// scaled down it cannot.
template <bool Counts>
struct scaled_cell : group_cell<double, true, Counts> {
  template <bool InRegister = false>
  GUARDIV_HOST_INLINE void add(double x) {
    group_cell<double, true, Counts>::template add<InRegister>(product(x, 0x1p-64));
  }

  GUARDIV_HOST_INLINE void add_if(bool present, double x) {
    if (present) add(x);
  }
};

/// `scaled` is the same cell of that try, if there was one, and `n` the count of a mean.
template <element Out, bool Mean, element In, bool Wide, bool Counts, class Finish, class Rounding>
Out group_result(const char* function, const group_cell<In, Wide, Counts>& cell,
                 const group_cell<In, Wide, Counts>& scaled, std::int64_t n, const Finish& divide,
                 const Rounding& rounding) {
  const auto count = static_cast<double>(n);
  if constexpr (integer<In>) {
    const exact_integer total(cell.total);
    if constexpr (!Mean) return total.template as<Out>(function).or_throw();
    if (!divide.keeps(count)) return divide.guarded(total.template over<double>(1), count);
    return total.template mean<Out>(function, n, rounding).or_throw();
  } else {
    std::conditional_t<Wide, scaled_sum, running_sum<double, false>> total;
    if constexpr (Wide) total = {cell.total, scaled.total};
    if constexpr (!Wide) total = {cell.total};
    if constexpr (!Mean) return convert<Out>(total.value());
    const auto mean = [&] { return total.over(count); };
    return divide.keeps(count) ? convert<Out>(mean())
                               : divide.guarded_sum(total.value(), count, mean);
  }
}

/// Σ w·x and Σ w. A plain double holds any product of floats.
template <bool Wide>
struct alignas(16) weighted_cell {
  running_sum<double, Wide> products;
  running_sum<double, Wide> weights;

  template <bool InRegister = false, element In, element Weight>
  GUARDIV_HOST_INLINE void add(In value, Weight weight) {
    const double x = convert<double>(value), w = convert<double>(weight), term = product(x, w);
    if constexpr (Wide) {
      // A product that may have lost digits to underflow spoils the sum, as an overflow does.
      const bool spoils = absolute(term) < 0x1p-960 && x != 0;
      products.plain = products.plain + (spoils ? limits<double>::quiet_nan() : term);
      weights.plain = weights.plain + w;
    } else {
      const auto both = raw<double, 2>{products.plain, weights.plain} + raw<double, 2>{term, w};
      products.plain = both[0], weights.plain = both[1];
    }
  }

  [[nodiscard]] GUARDIV_HOST_INLINE bool left_range() const {
    const double top = absolute(products.value()), bottom = absolute(weights.value());
    return Wide && (!is_finite(top) || !is_finite(bottom) || top * 0x1p-512 > bottom * 0x1p511);
  }
};

/// The second try of such a cell.
struct unbounded_cell {
  unbounded_weighted_sums sums;

  template <bool InRegister = false, element In, element Weight>
  GUARDIV_HOST_INLINE void add(In value, Weight weight) {
    sums.add(convert<double>(value), convert<double>(weight));
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
