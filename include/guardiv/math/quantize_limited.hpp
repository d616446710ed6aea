#pragma once

#include <guardiv/math/quantize.hpp>
#include <guardiv/number/float8_e8m0.hpp>
#include <guardiv/scalar/elementary.hpp>

// Quantization whose scale alone does not keep a row finite on its way back: with a zero point, or
// with a power of two. Each row then has limits of its own.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The greatest `Q`, up to `most`, that comes back as a finite `Given`.
template <element Q, floating Given>
GUARDIV_MATH double greatest_that_returns(double most, double scale) {
  const double room = convert<double>(limits<Given>::max()) / scale;
  if (!(room < most)) return most;
  if constexpr (integer<Q>) {
    return truncate(room);
  } else {
    const auto nearest = bit_cast<std::uint8_t>(convert<Q>(room));
    const bool over = convert<double>(bit_cast<Q>(nearest)) > room;
    return convert<double>(bit_cast<Q>(static_cast<std::uint8_t>(nearest - (over ? 1 : 0))));
  }
}

/// Exchanges the levels 0 and the zero point. An executor stores 0 for an absent element, which is
/// to come back as 0. So a call that may have some exchanges its levels as it stores them, and then
/// all of `q` again.
template <integer Q, std::floating_point C>
struct exchange_map : row_map<Q, stored_as<Q, C>, C, 1> {
  template <class V>
  GUARDIV_MATH V operator()(const V& q, const V& zero) const {
    return select(q == V(0), zero, only_where(q != zero, q));
  }
};

/// x / scale within two limits, and for an integer rounded and added to a zero point. A scale that
/// is not finite gives an integer the zero point.
template <element In, element Q, std::floating_point C, bool Exchanges = false>
struct limited_map : row_map<In, stored_as<Q, C>, C, 4> {
  template <class V>
  GUARDIV_MATH V operator()(const V& x, const V& scale, const V& low, const V& high,
                            const V& zero) const {
    const V q = at_least(quotient(x, scale), low);
    const V within = select(q > high, high, q);
    if constexpr (floating<Q>) {
      return within;
    } else {
      const V level = only_where(!unbounded_lanes(scale), nearest_whole(within)) + zero;
      return Exchanges ? exchange_map<Q, C>{}(level, zero) : level;
    }
  }
};

/// `q` is the first output, and the second has the bits of a `float8_e8m0` for each row.
template <element In, std::floating_point C, presence P, element Q, element Given>
struct power_quantize_program : program {
  using inputs = types<In>;
  using output = stored_as<Q, C>;
  double top;

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    const auto least_power = [&](double size) {
      if (!is_finite(size)) return 255;
      const auto up = bit_cast<std::uint64_t>(size / top) + double_format::fraction;
      return lesser(greater(static_cast<int>(up >> 52) - double_format::bias + 127, 0), 254);
    };
    const auto bits =
        rows.template each<std::uint8_t, singly>(least_power, greatest_magnitudes<In, C, P>(rows));
    rows.template store<std::uint8_t, singly, 1>(unchanged{}, bits);
    const auto scale = rows.template each<C, singly>(
        [](std::uint8_t b) { return static_cast<float>(float8_e8m0::from_bits(b)); }, bits);
    const auto high = rows.template each<C, singly>(
        [&](double s) { return greatest_that_returns<Q, returned_t<Given, C>>(top, s); }, scale);
    const auto low = rows.template each<C, singly>([](double x) { return -x; }, high);
    rows.map(under_mask<P>(limited_map<In, Q, C>{}), scale, low, high,
             rows.template each<C, C>(unchanged{}, C{0}));
  }
};

/// The rule of ONNX's DynamicQuantizeLinear. The outputs are `q`, the scales and the zero points.
template <element In, std::floating_point C, presence P, integer Q, floating Scale, integer Zero,
          element Given, bool Exchanges>
struct asymmetric_program : program {
  using inputs = types<In>;
  using output = stored_as<Q, C>;
  /// The levels, which `C` holds.
  double least;
  double greatest;

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    using lows = ranking<C, seek::least, false>;
    using highs = ranking<C, seek::greatest, false>;
    const auto found = rows.fold(extremum<In, mask_of(P), lows, highs>{});
    const auto low = with_zero<lows>(rows, found.field(0));
    const auto high = with_zero<highs>(rows, found.field(1));
    const auto stored = rows.template each<Scale, singly>(
        [&](double a, double b) { return scale_of(a, b); }, low, high);
    const auto scale = rows.template each<C, singly>(unchanged{}, stored);
    const auto zero = rows.template each<C, singly>(
        [&](double a, double s) { return zero_of(a, s); }, low, scale);
    rows.template store<Scale, singly, 1>(unchanged{}, stored);
    rows.template store<Zero, singly, 2>(unchanged{}, zero);
    const auto limit = [&](double level, double sign) GUARDIV_LOOP {
      const auto steps = [=](double z, double s) {
        return sign * greatest_that_returns<Q, returned_t<Given, C>>(sign * (level - z), s);
      };
      return rows.template each<C, singly>(steps, zero, scale);
    };
    rows.map(under_mask<P>(limited_map<In, Q, C, Exchanges>{}), scale, limit(least, -1),
             limit(greatest, 1), zero);
  }

 private:
  /// An extremum of the row and 0.
  template <class Keys, class Rows, class Found>
  GUARDIV_MATH static auto with_zero(const Rows& rows, const Found& found) {
    const auto number = []<class K>(const K& key) GUARDIV_LOOP {
      return reinterpret<C>(Keys::bits(maximum(key, Keys::key(K(0)))));
    };
    return rows.template each<C, int_like<C>>(number, found);
  }

  /// One operation on doubles that is then rounded gives what it would in `C`.
  GUARDIV_MATH static double in_lanes(double x) { return rounded_as<C>(opaque(x)); }

  [[nodiscard]] GUARDIV_MATH double zero_of(double low, double scale) const {
    if (!is_finite(scale)) return lesser(greater(0.0, least), greatest);
    return nearest_whole(lesser(in_lanes(least - in_lanes(low / scale)), greatest));
  }

  [[nodiscard]] GUARDIV_HOST_DEVICE Scale scale_of(double low, double high) const {
    if (!is_finite(low) || !is_finite(high)) return convert<Scale>(high - low);
    if (low == high) return convert<Scale>(1);
    const double steps = greatest - least, range = in_lanes(high - low);
    const double exact = is_finite(range) ? range / steps : high / steps - low / steps;
    constexpr auto largest = format_t<Scale>::largest;
    const auto bits = lesser(bit_cast<uint_like<Scale>>(convert<Scale>(in_lanes(exact))), largest);
    const auto scale = convert<double>(bit_cast<Scale>(bits));
    // Otherwise the scale is coarse, and goes up a step where it would clip.
    const bool is_fine =
        sizeof(Q) <= 2 && sizeof(Scale) >= 4 && bits >= format_t<Scale>::min_normal;
    const auto clips = [&] {
      const double zero = zero_of(low, scale);
      return high / scale + zero > greatest + 0.5 || low / scale + zero < least - 0.5;
    };
    const bool rises = bits == 0 || (bits < largest && !is_fine && clips());
    return bit_cast<Scale>(static_cast<uint_like<Scale>>(bits + (rises ? 1 : 0)));
  }
};

/// (q - zero point) · scale, or with no `Zero`, q · scale. A `Power` is the bits of a
/// `float8_e8m0`.
template <element Q, floating Out, std::floating_point C, bool Power, int Zero>
struct dequantize_map : row_map<Q, Out, C, 1 + Zero> {
  template <class V, class... More>
  GUARDIV_MATH V operator()(const V& q, const V& scale, const More&... zero) const {
    return V((q - ... - zero)) * (Power ? power_of(scale) : scale);
  }

 private:
  template <class V>
  GUARDIV_MATH static V power_of(const V& bits) {
    using format = format_t<C>;
    // Adding this leaves the exponent in the last bits.
    constexpr C shift = power_of_two<C>(format::fraction_bits) + (format::bias - 127);
    const V power =
        reinterpret<C>(reinterpret<uint_like<C>>(opaque(bits + V(shift))) << format::fraction_bits);
    return select(bits == V(255), V(limits<C>::quiet_nan()), at_least(power, V(C(0x1p-127))));
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
