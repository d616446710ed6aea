#pragma once

#include <guardiv/math/extrema.hpp>
#include <guardiv/math/integer_sum.hpp>
#include <guardiv/scalar/exact_integer.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// What an output with nothing present gives, if it is not refused.
template <element Out>
struct default_result {
  const char* function;
  Out value;
};

template <class Keys, presence P>
GUARDIV_MATH bool has_nothing(typename Keys::type key, double count) {
  return count == 0 || (drops_nan(P) && Keys::is_nan_key(key));
}

/// A trial needs no elements to see that a mask leaves an output none. This makes such a trial, and
/// says so.
template <presence P, bool HasDefault, class Rows>
GUARDIV_MATH bool tries_mask_alone([[maybe_unused]] const Rows& rows) {
  if constexpr (P == presence::unmasked && !HasDefault) {
    if (rows.only_refuses()) {
      rows.refuse([]<class V>(const V& n) GUARDIV_LOOP { return n == V(0); },
                  count_unmasked<P>(rows));
      return true;
    }
  }
  return false;
}

/// An extremum that is sought, and the type that it is stored as.
template <seek Sought, element Out, bool HasDefault>
struct extremum_output {
  template <element T, presence P>
  using keys = ranking<T, Sought, drops_nan(P)>;

  using result_type = Out;
  default_result<Out> empty;

  /// Stores the elements of the keys that were found as output `K`.
  template <element T, presence P, int K, class Rows, class Found, class Count>
  GUARDIV_MATH void store(const Rows& rows, const Found& found, const Count& count) const {
    using Keys = keys<T, P>;
    using Key = typename Keys::type;
    if constexpr (drops_some(P) && !HasDefault)
      rows.template refuse<singly>([](Key key, double n) { return has_nothing<Keys, P>(key, n); },
                                   found, count);
    if constexpr (std::same_as<T, Out> && !HasDefault) {
      rows.template store<Key, Key, K>([](const auto& key) GUARDIV_LOOP { return Keys::bits(key); },
                                       found);
    } else {
      const auto result = [&](Key key, double n) {
        if (HasDefault && has_nothing<Keys, P>(key, n)) return as_fitted(empty.value);
        return as_result<Out>(empty.function, Keys::value(key));
      };
      rows.template store<Out, singly, K>(result, found, count);
    }
  }
};

/// One `extremum_output`, or two that share their pass.
template <element In, presence P, bool HasDefault, class First, class... Second>
struct extremum_program : First, Second... {
  using inputs = types<In>;
  using search = extremum<In, mask_of(P), typename First::template keys<In, P>,
                          typename Second::template keys<In, P>...>;
  /// A mask is read again, to count it.
  using first_pass = std::conditional_t<std::floating_point<In> && !has_mask(P), search, void>;
  static constexpr bool any_order = true;
  static constexpr bool may_refuse = drops_some(P) && !HasDefault;

  static bool may_overflow(std::int64_t /*count*/) {
    return (may_not_fit<typename First::result_type, In> || ... ||
            may_not_fit<typename Second::result_type, In>);
  }

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    if (tries_mask_alone<P, HasDefault>(rows)) return;
    auto found = rows.fold(search{});
    auto count = count_if_needed(rows, found.field(0));
    First::template store<In, P, 0>(rows, found.field(0), count);
    (Second::template store<In, P, 1>(rows, found.field(1), count), ...);
  }

 private:
  /// A count that is 0 where it should be. Any key but the least shows that something is present.
  template <class Rows, class Keys>
  GUARDIV_MATH static auto count_if_needed(const Rows& rows, [[maybe_unused]] const Keys& keys) {
    if constexpr (has_mask(P)) {
      auto count = rows.template ones<double>();
      const auto is_least = []<class K>(const K& key)
                                GUARDIV_LOOP { return key == K(search::none); };
      if (rows.template any<typename search::field>(is_least, keys))
        count = rows.each(unchanged{}, count_unmasked<P>(rows));
      return count;
    } else {
      return rows.count();
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
