#pragma once

#include <guardiv/number/ratio.hpp>
#include <guardiv/scalar/divide.hpp>

namespace guardiv {
namespace detail {
struct exact_access;
}

/// The exact sum of up to 2^63 floats, as one long fixed-point number. Any order of `add` and
/// `merge` gives the same results. It is trivially copyable, so its bytes can go to another process
/// of the same build.
template <detail::floating T>
class exact_sum {
  using real = detail::compute_t<T>;
  using format = detail::format_t<real>;

 public:
  GUARDIV_TAGGED GUARDIV_HOST_DEVICE void add(T x) {
    ++count_;
    add_bits(detail::bit_cast<typename format::bits>(detail::convert<real>(x)));
  }

  /// Adds `count` values that lie `stride` elements apart.
  GUARDIV_TAGGED GUARDIV_HOST_DEVICE void add(const T* first, std::int64_t count,
                                              std::int64_t stride = 1) {
    std::uint64_t bins[2 * exponents];
    add_through(bins, first, count, stride);
  }

  GUARDIV_TAGGED GUARDIV_HOST_DEVICE void merge(const exact_sum& other) {
    for (int i = 0; i < size; ++i) digits_[i] += other.digits_[i];
    count_ += other.count_;
    specials_ |= other.specials_;
    carry();
  }

  /// How many values were added.
  [[nodiscard]] GUARDIV_INLINE std::int64_t count() const { return count_; }

  /// The sum, rounded once. Infinities and NaN follow IEEE, and a sum of zero is +0.
  template <detail::floating Out = real>
  [[nodiscard]] GUARDIV_INLINE Out value() const {
    return over<Out>(1);
  }

  /// The mean, rounded once. That of no values is 0 / 0 under the guard.
  template <detail::floating Out = real, policy... Ps>
  [[nodiscard]] GUARDIV_TAGGED GUARDIV_HOST_DEVICE Out mean(const Ps&... policies) const {
    using namespace detail;
    accepts<kind::guard>::check<Ps...>();
    const auto g = guard_for<double>(policies...);
    const auto rule = bind_guard<double, std::int64_t, canonical_t<Out>>(g);
    check_division<std::int64_t>("mean", std::int64_t{0}, count_, g, 0);
    const auto n = static_cast<double>(count_);
    if (count_ != 0 && rule.keeps(n)) return over<Out>(count_);
    return convert<Out>(rule.apply(over<double>(1), n, true_quotient{}));
  }

 private:
  friend detail::exact_access;

  static constexpr int exponents = 2 * (format::bias + 1);
  static constexpr int lowest_exponent = 1 - format::bias - format::fraction_bits;
  /// Digits of 32 bits, with room for the largest value 2^63 times over. The spare bits of each
  /// take the carries of 2^29 additions.
  static constexpr int size = (exponents + format::fraction_bits + 64) / 32 + 2;
  enum : std::uint32_t { above = 1, below = 2 };

  /// `bins` has room for a number for each sign and exponent.
  GUARDIV_TAGGED GUARDIV_HOST_DEVICE void add_through(std::uint64_t* bins, const T* first,
                                                      std::int64_t count, std::int64_t stride) {
    if (count < 2 * exponents) {
      for (std::int64_t i = 0; i < count; ++i) add(first[i * stride]);
      return;
    }
    // As in Neal's large superaccumulator (2015), significands of one sign and exponent are first
    // added as plain integers.
    __builtin_memset(bins, 0, 2 * exponents * sizeof *bins);
    for (std::int64_t i = 0; i < count; ++i) {
      const auto bits =
          detail::bit_cast<typename format::bits>(detail::convert<real>(first[i * stride]));
      const auto kind = static_cast<int>(bits >> format::fraction_bits);
      if (__builtin_expect(((kind + 1) & (exponents - 2)) == 0, 0)) {
        if (bits << 1 != 0) add_bits(bits);
      } else if (__builtin_add_overflow(bins[kind], (bits & format::fraction) | format::min_normal,
                                        &bins[kind])) {
        add_at(kind >= exponents, 1, kind % exponents - 1 + 64);
      }
    }
    for (int kind = 0; kind < 2 * exponents; ++kind) {
      if (bins[kind] != 0) add_at(kind >= exponents, bins[kind], kind % exponents - 1);
    }
    count_ += count;
  }

  GUARDIV_INLINE void add_bits(typename format::bits bits) {
    const auto magnitude = bits & format::magnitude;
    const detail::decomposed parts = detail::decompose<format>(bits);
    if (magnitude < format::infinity)
      return add_at(parts.negative, parts.significand, parts.exponent - lowest_exponent);
    specials_ |= magnitude > format::infinity ? above | below : parts.negative ? below : above;
  }

  GUARDIV_INLINE void add_at(bool negative, std::uint64_t magnitude, int position) {
    const std::int64_t sign = negative ? -1 : 1;
    const std::uint64_t upper = magnitude >> (32 - position % 32);
    std::int64_t* digits = digits_ + position / 32;
    digits[0] += sign * static_cast<std::uint32_t>(magnitude << position % 32);
    digits[1] += sign * static_cast<std::uint32_t>(upper);
    digits[2] += sign * static_cast<std::uint32_t>(upper >> 32);
    if (++uncarried_ == 1 << 29) carry();
  }

  /// Leaves each digit but the last in [0, 2^32).
  GUARDIV_TAGGED GUARDIV_HOST_DEVICE void carry() {
    for (int i = 0; i + 1 < size; ++i) {
      digits_[i + 1] += digits_[i] >> 32;
      digits_[i] &= 0xFFFFFFFF;
    }
    uncarried_ = 0;
  }

  template <detail::floating Out>
  [[nodiscard]] GUARDIV_TAGGED GUARDIV_HOST_DEVICE Out over(std::int64_t divisor) const {
    static_assert(!GUARDIV_FAST_MATH || sizeof(Out) == 0,
                  "guardiv: exact sums cannot be built with -ffast-math.");
    using special = limits<float>;
    if (specials_ == (above | below)) return detail::convert<Out>(special::quiet_nan());
    if (specials_ != 0)
      return detail::convert<Out>(specials_ == above ? special::infinity()
                                                     : special::negative_infinity());
    exact_sum sum = *this;
    sum.carry();
    const bool negative = sum.digits_[size - 1] < 0;
    if (negative) {
      for (std::int64_t& digit : sum.digits_) digit = -digit;
      sum.carry();
    }
    // The leading 128 bits, and whether any is set below them.
    detail::uint128 leading = 0;
    int position = 32 * size;
    bool inexact = false;
    for (int i = size - 1; i >= 0; --i) {
      const auto digit = static_cast<std::uint64_t>(sum.digits_[i]);
      const int taken = detail::lesser(128 - detail::wide_bit_width(leading), 32);
      leading = leading << taken | digit >> (32 - taken);
      inexact = inexact || static_cast<std::uint32_t>(digit << taken) != 0;
      position -= taken;
    }
    return detail::round_ratio<Out>(negative, leading, static_cast<std::uint64_t>(divisor),
                                    position + lowest_exponent, inexact);
  }

  std::int64_t digits_[size] = {};
  std::int64_t count_ = 0;
  std::uint32_t uncarried_ = 0;
  std::uint32_t specials_ = 0;
};

struct detail::exact_access {
  template <class T>
  static constexpr int bins = 2 * exact_sum<T>::exponents;

  template <class T>
  GUARDIV_INLINE static void add(exact_sum<T>& sum, std::uint64_t* room, const T* first,
                                 std::int64_t count, std::int64_t stride) {
    sum.add_through(room, first, count, stride);
  }

  template <floating Out, class T>
  GUARDIV_INLINE static Out over(const exact_sum<T>& sum, std::int64_t divisor) {
    return sum.template over<Out>(divisor);
  }
};

}  // namespace guardiv
