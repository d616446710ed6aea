#pragma once

#include <guardiv/math/description.hpp>

// A few objects of any types. Device code cannot call the members of `std::tuple`.

namespace guardiv::detail::inline GUARDIV_ABI {

template <int K, class T>
struct bundle_part {
  T value;
};

template <class Numbers, class... Ts>
struct numbered_bundle;

template <int... K, class... Ts>
struct numbered_bundle<std::integer_sequence<int, K...>, Ts...> : bundle_part<K, Ts>... {
  using list = types<Ts...>;
  static constexpr int count = sizeof...(Ts);
};

template <class... Ts>
using bundle = numbered_bundle<std::make_integer_sequence<int, sizeof...(Ts)>, Ts...>;

template <class... Ts>
GUARDIV_MATH bundle<Ts...> bundled(const Ts&... parts) {
  return {{parts}...};
}

template <int K, class T>
GUARDIV_MATH const T& part(const bundle_part<K, T>& x) {
  return x.value;
}
template <int K, class T>
GUARDIV_MATH T& part(bundle_part<K, T>& x) {
  return x.value;
}

template <class... Ts, class Numbers>
GUARDIV_MATH auto join(const numbered_bundle<Numbers, Ts...>& all) {
  return all;
}

template <int... K, class... Ts, int... J, class... More, class... Rest>
GUARDIV_MATH auto join(const numbered_bundle<std::integer_sequence<int, K...>, Ts...>& a,
                       const numbered_bundle<std::integer_sequence<int, J...>, More...>& b,
                       const Rest&... rest) {
  static_cast<void>(a), static_cast<void>(b);
  return join(bundled(part<K>(a)..., part<J>(b)...), rest...);
}

/// `f` of all the parts.
GUARDIV_CALLS_EITHER
template <int... K, class... Ts, class F>
GUARDIV_MATH auto unpack(
    [[maybe_unused]] const numbered_bundle<std::integer_sequence<int, K...>, Ts...>& x,
    const F& f) {
  return f(part<K>(x)...);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
