#pragma once

#include <guardiv/math/extrema.hpp>
#include <guardiv/math/sum.hpp>
#include <guardiv/scalar/exponential.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// The greatest element of a row that has no NaN. One that has gets some other number, but its
/// exponentials show the NaN.
template <element In, std::floating_point C, presence P = presence::all>
struct rough_maximum : accumulator_defaults {
  using inputs = inputs_under<P, In>;
  using compute = C;
  using field = C;

  GUARDIV_MATH static state<C, 1> identity() { return {{limits<C>::negative_infinity()}}; }

  template <class S, class Block>
  GUARDIV_MATH static S step(const S& s, const Block& b) {
    const auto term = [&](int i) GUARDIV_LOOP {
      const auto x = b.value(i);
      return S{{if_present<P>(b, i, x, x, typename S::lanes(identity()[0]))}};
    };
    return b.fold(s, term, [](const S& x, const S& y) GUARDIV_LOOP { return merge(x, y); });
  }

  template <class S>
  GUARDIV_MATH static S merge(const S& s, const S& other) {
    return {{at_least(other[0], s[0])}};
  }
};

/// What the exponents are taken from: the greatest element, or with nothing above -infinity 0, so
/// that every exponential is 0 and none is NaN.
template <element In, std::floating_point C, presence P, class Rows>
GUARDIV_MATH auto top_of(const Rows& rows) {
  const auto usable = []<class V>(const V& x) GUARDIV_LOOP {
    return only_where(!either(x == V(limits<C>::negative_infinity()), x == V(0)), x);
  };
  return rows.template each<C, C>(usable, rows.fold(rough_maximum<In, C, P>{}).field(0));
}

template <element In, std::floating_point C>
struct exponential_map : row_map<In, C, C, 1> {
  template <class V>
  GUARDIV_MATH V operator()(const V& x, const V& top) const {
    return exponential(x - top);
  }
};

template <element Out, std::floating_point C>
struct share_map : row_map<C, Out, C, 1> {
  template <class V>
  GUARDIV_MATH V operator()(const V& e, const V& reciprocal) const {
    return e * reciprocal;
  }
};

template <element In, std::floating_point C, presence P, element Out>
struct softmax_program : program {
  using inputs = types<In>;
  using output = Out;

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& given) const {
    const auto rows =
        given.replace(under_mask<P>(exponential_map<In, C>{}), top_of<In, C, P>(given));
    // A sum is at least 1 unless it is 0, and then the row needs no scale.
    const auto reciprocal = rows.template each<C>(
        []<class V>(const V& sum) GUARDIV_LOOP { return quotient(V(1), at_least(sum, V(1))); },
        rows.fold(floating_sum<C, C, value_terms>{})[0]);
    rows.map(under_mask<P>(share_map<Out, C>{}), reciprocal);
  }
};

/// The exponentials that are not 1, and those that are. Apart from those, the first sum keeps its
/// digits.
struct split_terms : plain_terms<presence::all, 2> {
  template <class Block, class V = typename Block::lanes>
  GUARDIV_MATH static state<V, 2> of(const Block& b, int i) {
    const V e = b.value(i);
    return {{only_where(!(e == V(1)), e), only_where(e == V(1), e)}};
  }
};

/// The logarithm of the sum of e^(x - top), as an `R`. That of a sum of 0 is 0.
template <element R, element In, std::floating_point C, presence P, class Rows, class Top>
GUARDIV_MATH auto log_of_sum(const Rows& rows, const Top& top) {
  auto sums = rows.keep(under_mask<P>(exponential_map<In, C>{}), top)
                  .fold(floating_sum<C, C, split_terms>{});
  const auto log = []<class V>(const V& rest, const V& ones) GUARDIV_LOOP {
    return logarithm_of_one_plus(at_least(opaque(ones - V(1)) + rest, V(0)));
  };
  return rows.template each<R>(log, sums[0], sums[1]);
}

template <element In, element Out, std::floating_point C>
struct log_softmax_map : row_map<In, Out, C, 2> {
  template <class V>
  GUARDIV_MATH V operator()(const V& x, const V& top, const V& log) const {
    return opaque(x - top) - log;
  }
};

template <element In, std::floating_point C, presence P, element Out>
struct log_softmax_program : program {
  using inputs = types<In>;
  using output = Out;
  static constexpr C absent = limits<C>::negative_infinity();

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    const auto top = top_of<In, C, P>(rows);
    rows.map(under_mask<P>(log_softmax_map<In, Out, C>{}, absent), top,
             log_of_sum<C, In, C, P>(rows, top));
  }
};

template <element In, std::floating_point C, presence P, element Out>
struct logsumexp_program : program {
  using inputs = types<In>;

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    // The greatest element is exact here, since it is the result where it is not finite.
    using keys = ranking<C, seek::greatest, false>;
    const auto top = rows.template each<C, typename keys::type>(
        [](const auto& key) GUARDIV_LOOP { return reinterpret<C>(keys::bits(key)); },
        rows.fold(extremum<In, P, keys>{}).field(0));
    const auto result = [](const auto& x, const auto& log)
                            GUARDIV_LOOP { return select(unbounded_lanes(x), x, x + log); };
    rows.template store<Out>(result, top, log_of_sum<double, In, C, P>(rows, top));
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
