#pragma once

#include <guardiv/kernel/map.hpp>
#include <guardiv/kernel/terms.hpp>
#include <guardiv/scalar/exponential.hpp>

// The steps of a softmax: the greatest element, the exponentials of the others less that, and their
// sum.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The greatest element of a row that has no NaN. One that has gets some other number, but its
/// exponentials show the NaN.
template <std::floating_point C, presence P = presence::all>
struct rough_maximum : accumulator_defaults {
  using inputs = inputs_under<P, C>;
  using compute = C;
  using field = C;

  GUARDIV_LOOP_INLINE static state<C, 1> identity() { return {{limits<C>::negative_infinity()}}; }

  template <class S, class Block>
  GUARDIV_LOOP_INLINE static S step(const S& s, const Block& b) {
    const auto term = [&](int i) GUARDIV_LOOP {
      const auto x = b.value(i);
      return S{{b.template if_present<P>(i, x, x, typename S::lanes(identity()[0]))}};
    };
    return b.fold(s, term, [](const S& x, const S& y) GUARDIV_LOOP { return merge(x, y); });
  }

  template <class S>
  GUARDIV_LOOP_INLINE static S merge(const S& s, const S& other) {
    return {{at_least(other[0], s[0])}};
  }
};

/// e^(x - centre).
template <presence P = presence::all>
struct exponential_terms : plain_terms<P> {
  static constexpr bool centred = true;

  template <class Block, class V = typename Block::lanes>
  GUARDIV_LOOP_INLINE static state<V, 1> of(const Block& b, int i) {
    const V x = b.value(i);
    return {{b.template if_present<P>(i, x, exponential(x - b.centre))}};
  }
};

/// The same in two sums: of the elements below the centre, and of those at it, which are each 1.
/// Apart from those, the first keeps its digits for a logarithm.
template <presence P = presence::all>
struct split_exponential_terms : exponential_terms<P> {
  static constexpr int sums = 2;

  template <class Block, class V = typename Block::lanes>
  GUARDIV_LOOP_INLINE static state<V, 2> of(const Block& b, int i) {
    const V e = exponential_terms<P>::of(b, i)[0];
    const auto below = !(b.value(i) - b.centre == V(0));
    return {{only_where(below, e), only_where(!below, e)}};
  }
};

/// A map of an element and `Count` values of its row.
template <std::floating_point C, int Count>
struct row_map {
  using compute = C;
  using inputs =
      std::conditional_t<Count == 1, types<C, per_row<C>>, types<C, per_row<C>, per_row<C>>>;
  using outputs = types<C>;
};

template <std::floating_point C>
struct exponential_map : row_map<C, 1> {
  template <class V>
  GUARDIV_LOOP_INLINE V operator()(const V& x, const V& greatest) const {
    return exponential(x - greatest);
  }
};

/// Scales what `exponential_map` left. An absent element was left as -0, and becomes 0 even beside
/// a NaN.
template <std::floating_point C, bool Masked = false>
struct share_map : row_map<C, 1> {
  template <class V>
  GUARDIV_LOOP_INLINE V operator()(const V& e, const V& reciprocal) const {
    if constexpr (Masked)
      return select(reinterpret<int_like<C>>(e) == int_lanes<V>(limits<int_like<C>>::lowest()),
                    V(0), e * reciprocal);
    return e * reciprocal;
  }
};

/// Both at once.
template <std::floating_point C>
struct softmax_map : row_map<C, 2> {
  template <class V>
  GUARDIV_LOOP_INLINE V operator()(const V& x, const V& greatest, const V& reciprocal) const {
    return exponential(x - greatest) * reciprocal;
  }
};

template <std::floating_point C>
struct log_softmax_map : row_map<C, 2> {
  template <class V>
  GUARDIV_LOOP_INLINE V operator()(const V& x, const V& greatest, const V& logarithm) const {
    return opaque(x - greatest) - logarithm;
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
