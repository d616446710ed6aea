#pragma once

#include <guardiv/math/extremum_programs.hpp>

// The positions of extrema.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The greatest key, and the least position that has it. 32-bit keys with a wider `Index` are for
/// rows of over 2^31 elements.
template <element In, presence P, class Keys, integer Index>
struct placed_extremum : accumulator_defaults {
  using search = extremum<In, P, Keys>;
  using inputs = typename search::inputs;
  using compute = typename Keys::type;
  using field = Index;
  enum { key, position };
  static constexpr int fields = 2;
  static constexpr int depth = 32;
  static constexpr bool one_by_one = sizeof(Index) != sizeof(compute);
  static constexpr bool uses_positions = true, idempotent = true;
  static constexpr field nowhere = limits<field>::max();

  GUARDIV_MATH static state<field, fields> identity() { return {{search::none, nowhere}}; }

  template <class S, class Block>
  GUARDIV_MATH static S step(const S& s, const Block& b) {
    using V = typename Block::lanes;
    using I = typename S::lanes;
    if constexpr (Block::leaves == 0 && lane_traits<V>::size > 1) {
      // Most lists of a long row hold nothing better, and need only their greatest key.
      const V most = Keys::tied(search::step(state<V, 1>{{V(search::none)}}, b)[0]);
      const auto is_earlier = s[position] > I(static_cast<field>(b.positions[0]));
      if (!any_lane((most > s[key]) | ((most == s[key]) & is_earlier))) return s;
      return merge(s, S{{most, first_with(most, b)}});
    } else {
      const auto term = [&](int i) GUARDIV_LOOP {
        const V x = search::bits_at(b, i);
        const I at = I(static_cast<field>(b.positions[i])) + lane_offsets<I>(b);
        return S{{I(if_present<P>(b, i, x, Keys::tied(Keys::key(x)), V(search::none))),
                  if_present<P>(b, i, x, at, I(nowhere))}};
      };
      return b.fold(s, term, [](const S& x, const S& y) GUARDIV_LOOP { return merge(x, y); });
    }
  }

  template <class S>
  GUARDIV_MATH static S merge(const S& s, const S& other) {
    const auto if_not_less =
        select(s[key] > other[key], s[position], minimum(s[position], other[position]));
    return {
        {maximum(s[key], other[key]), select(other[key] > s[key], other[position], if_not_less)}};
  }

 private:
  /// How far the element of each lane is from that of the first.
  template <class I, class Block>
  GUARDIV_MATH static I lane_offsets(const Block& b) {
    if constexpr (element<I>) return 0;
    if constexpr (!element<I>)
      return lane_indices(I(0)) * I(static_cast<field>(b.positions.per_lane));
  }

  /// The position of the first element of a list that has its greatest key.
  template <class V, class Block>
  GUARDIV_MATH static V first_with(const V& most, const Block& b) {
    V found = V(nowhere) - lane_offsets<V>(b);
    const auto note = [&](int i, const auto& is_it) GUARDIV_LOOP {
      const V at(static_cast<field>(b.positions[i]));
      found = if_present<P>(b, i, at, select(is_it, at, found), found);
    };
    if (floating<In> && __builtin_expect(any_lane(Keys::is_nan_key(most)), 0)) {
      GUARDIV_NO_UNROLL
      for (int i = b.count - 1; i >= 0; --i) note(i, Keys::key(search::bits_at(b, i)) >= most);
    } else {
      const V bits = Keys::bits(most);
      GUARDIV_NO_UNROLL
      for (int i = b.count - 1; i >= 0; --i) note(i, search::bits_at(b, i) == bits);
    }
    return found + lane_offsets<V>(b);
  }
};

template <element In, integer Index, seek Sought, presence P, integer Out, bool HasDefault>
struct position_program {
  using inputs = types<In>;
  using keys = ranking<placed_t<In>, Sought, drops_nan(P)>;
  using search = placed_extremum<In, mask_of(P), keys, Index>;
  static constexpr bool any_order = true, uses_positions = true;
  static constexpr bool may_refuse = drops_some(P) && !HasDefault;

  default_result<Out> empty;

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    if (tries_mask_alone<P, HasDefault>(rows)) return;
    auto found = rows.fold(search{});
    const auto best = found.field(search::key), first = found.field(search::position);
    const auto is_empty = [](Index key, Index at) {
      return has_nothing<keys, P>(static_cast<typename keys::type>(key),
                                  at == search::nowhere ? 0 : 1);
    };
    if constexpr (may_refuse) rows.template refuse<singly>(is_empty, best, first);
    const auto result = [&](Index key, Index at) {
      return HasDefault && is_empty(key, at) ? empty.value : static_cast<Out>(at);
    };
    rows.template store<Out, singly>(result, best, first);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
