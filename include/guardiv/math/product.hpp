#pragma once

#include <guardiv/math/program.hpp>
#include <guardiv/scalar/exact_integer.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// The product of some blocks. An overflow on the way shows in it, but an underflow may be
/// multiplied up again, so that makes it NaN.
struct watched_product {
  using field = double;
  static constexpr int fields = 1;

  GUARDIV_MATH static state<field, fields> identity() { return {{1}}; }

  template <class V>
  GUARDIV_MATH static state<V, 1> of(const state<V, 2>& s) {
    const auto underflowed = magnitude_key(V(limits<double>::min())) > magnitude_key(s[1]);
    return {{select(underflowed, V(limits<double>::quiet_nan()), s[0])}};
  }

  template <class V>
  GUARDIV_MATH static state<V, 1> merge(const state<V, 1>& s, const state<V, 1>& other) {
    const V both = s[0] * other[0];
    return of(state<V, 2>{{both, both}});
  }
};

/// Floats multiply as doubles. Beside the product of a block stands that of its parts below 1,
/// which no partial product is smaller than.
template <std::floating_point In, presence P = presence::all>
struct floating_product : accumulator_defaults {
  using inputs = inputs_under<P, In>;
  using compute = double;
  using field = double;
  using total = watched_product;
  static constexpr int fields = 2;
  static constexpr bool ordered = true;

  GUARDIV_MATH static state<field, fields> identity() { return {{1, 1}}; }

  template <class S, class Block>
  GUARDIV_MATH static S step(const S& s, const Block& b) {
    using V = typename S::lanes;
    struct part {
      S product;
      int size;
    };
    const auto whole = [](const V& x, int size) GUARDIV_LOOP {
      const auto capped = minimum<std::uint32_t>(magnitude_key(x), magnitude_key(V(1)));
      return part{{{x, reinterpret<double>(capped)}}, size};
    };
    const auto leaf = [&](int i) GUARDIV_LOOP {
      const V x = b.value(i);
      return whole(if_present<P>(b, i, x, x, V(1)), 1);
    };
    // One double or six floats cannot underflow, so a part may be twice that long.
    const auto times = [&](const part& x, const part& y) GUARDIV_LOOP {
      return greater(x.size, y.size) <= (sizeof(In) == 8 ? 1 : 6)
                 ? whole(opaque(x.product[0] * y.product[0]), x.size + y.size)
                 : part{merge(x.product, y.product), x.size + y.size};
    };
    return merge(s, b.tree(leaf, times).product);
  }

  template <class S>
  GUARDIV_MATH static S merge(const S& s, const S& other) {
    return {{s[0] * other[0], s[1] * other[1]}};
  }
};

/// The same as fraction · 2^exponent, which nothing overflows or underflows. Where the first needs
/// no second try, the two have the same bits.
template <std::floating_point In, presence P = presence::all>
struct unbounded_product : accumulator_defaults {
  using inputs = inputs_under<P, In>;
  using compute = double;
  using field = double;
  enum { fraction, exponent };
  static constexpr int fields = 2;
  static constexpr bool ordered = true;

  GUARDIV_MATH static state<field, fields> identity() { return {{1, 0}}; }

  template <class S, class Block>
  GUARDIV_MATH static S step(S s, const Block& b) {
    using V = typename S::lanes;
    const auto factor = [&](int i) GUARDIV_LOOP {
      const V x = b.value(i);
      return split(S{{if_present<P>(b, i, x, x, V(1)), V(0)}});
    };
    return split(b.fold(s, factor, [](const S& x, const S& y) GUARDIV_LOOP {
      return S{{x[fraction] * y[fraction], x[exponent] + y[exponent]}};
    }));
  }

  template <class S>
  GUARDIV_MATH static S merge(const S& s, const S& other) {
    return split(S{{s[fraction] * other[fraction], s[exponent] + other[exponent]}});
  }

 private:
  /// The same value with a fraction from 1 to 2. A fraction of 0, infinity or NaN stays.
  template <class S>
  GUARDIV_MATH static S split(const S& s) {
    using V = typename S::lanes;
    using U = uint_lanes<V>;
    const auto subnormal = V(limits<double>::min()) > absolute(s[fraction]);
    const V x = s[fraction] * select(subnormal, V(0x1p64), V(1));
    const U bits = reinterpret<std::uint64_t>(x);
    const U exponent_bits = bits & U(double_format::infinity);
    const V biased =
        reinterpret<double>((exponent_bits >> 52) ^ U(double_format::power_of_two(52)));
    const V power = opaque(biased - V(0x1p52)) - select(subnormal, V(1023 + 64), V(1023));
    const auto special = (exponent_bits == U(0)) | (exponent_bits == U(double_format::infinity));
    const V scaled = reinterpret<double>(bits ^ exponent_bits ^ U(double_format::power_of_two(0)));
    return {{select(special, x, scaled), s[exponent] + power}};
  }
};

/// The product modulo 2^64, and the bits of its rough value as a double, which tell whether that is
/// all of it. The rough magnitude stops at 2^100, so that a later zero still gives zero.
template <integer In, presence P>
requires(sizeof(In) == 8) struct integer_product : accumulator_defaults {
  using inputs = inputs_under<P, In>;
  using compute = In;
  using field = std::uint64_t;
  static constexpr int fields = 2;

  GUARDIV_MATH static state<field, fields> identity() {
    return {{1, double_format::power_of_two(0)}};
  }

  template <class S, class Block>
  GUARDIV_MATH static S step(S s, const Block& b) {
    b.for_each([&](int i) GUARDIV_LOOP {
      const auto given = b.value(i);
      const auto x = if_present<P>(b, i, given, given, decltype(given)(1));
      s = merge(s, S{{reinterpret<field>(x), reinterpret<field>(widened<double>(x))}});
    });
    return s;
  }

  template <class S>
  GUARDIV_MATH static S merge(const S& s, const S& other) {
    using D = rebind_t<double, typename S::lanes>;
    const D rough = reinterpret<double>(s[1]) * reinterpret<double>(other[1]);
    const D limit(0x1p100);
    return {{s[0] * other[0], reinterpret<field>(select(absolute(rough) > limit, limit, rough))}};
  }
};

/// Where a partial product left the range of `double`, a second pass keeps the exponents apart.
template <std::floating_point In, presence P, element Out>
struct product_program : program {
  using inputs = types<In>;

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    auto plain = rows.fold(floating_product<In, P>{});
    const auto left_range = [](const auto& x) GUARDIV_LOOP { return unbounded_lanes(x); };
    if (!rows.any(left_range, plain.field(0)))
      return rows.template store<Out>(unchanged{}, plain.field(0));
    const auto result = [](const auto& first, const auto& again) {
      return is_finite(first[0]) ? first[0] : __builtin_ldexp(again[0], convert<int>(again[1]));
    };
    rows.template store<Out, singly>(result, plain, rows.fold(unbounded_product<In, P>{}));
  }
};

template <integer In, presence P, element Out>
struct integer_product_program : program {
  using inputs = types<In>;

  static bool may_overflow(std::int64_t /*count*/) { return true; }

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    const auto result = [](const auto& s) {
      const auto rough = bit_cast<double>(s[1]);
      const std::uint64_t magnitude = rough < 0 ? 0 - s[0] : s[0];
      // A product that wrapped is at least 2^64 away from what is left of it.
      if (absolute(rough) - static_cast<double>(magnitude) > 0x1p63) return fitted<Out>{{}, "prod"};
      return exact_integer(rough < 0 ? -int128{magnitude} : int128{magnitude})
          .template as<Out>("prod");
    };
    rows.template store<Out, singly>(result, rows.fold(integer_product<In, P>{}));
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
