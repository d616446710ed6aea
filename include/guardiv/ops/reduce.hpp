#pragma once

#include <guardiv/engine/reduce.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// A user's reduction as one of the library's. Its lanes are single elements, for the compiler to
/// vectorize where the steps allow.
template <element In, element Out, class R, presence P>
struct user_reduction : accumulator_defaults {
  using own_state = decltype(std::declval<const R&>().identity());
  static_assert(std::is_trivially_copyable_v<own_state> && sizeof(own_state) <= 256,
                "guardiv: a reduction's state must be trivially copyable, and 256 bytes at most.");

  /// The bits of a state, which may have no default constructor.
  struct bytes {
    std::byte all[sizeof(own_state)];
  };

  static constexpr bool one_by_one = true;
  static constexpr int depth = 256;
  static constexpr bool uses_positions = requires(const R& r, own_state s, In x) {
    r.step(s, x, std::int64_t{});
  };
  using compute = In;
  using inputs = inputs_under<P, In>;
  using field = std::conditional_t<std::is_arithmetic_v<own_state>, own_state, bytes>;
  using S = state<field, 1>;

  const R* user;

  [[nodiscard]] S identity() const { return wrap(user->identity()); }

  template <class Block>
  [[nodiscard]] GUARDIV_HOST_INLINE S step(const S& given, const Block& b) const {
    auto s = detail::bit_cast<own_state>(given[0]);
    for (int i = 0; i < b.count; ++i) {
      if constexpr (has_mask(P)) {
        if (b.template input<1>(i) == 0) continue;
      }
      if constexpr (uses_positions)
        s = user->step(s, b.value(i), b.positions.first + i * b.positions.row);
      if constexpr (!uses_positions) s = user->step(s, b.value(i));
    }
    return wrap(s);
  }

  [[nodiscard]] GUARDIV_HOST_INLINE S merge(const S& s, const S& other) const {
    return wrap(
        user->merge(detail::bit_cast<own_state>(s[0]), detail::bit_cast<own_state>(other[0])));
  }

  static constexpr std::int64_t bytes_per_output = sizeof(S) + (has_mask(P) ? 8 : 0);

  [[nodiscard]] auto summarize(group& g) const { return accumulate_counted<P, In>(g, *this); }

  [[nodiscard]] auto finish(const auto& s, const elements& /*all*/) const {
    const auto result = user->finish(detail::bit_cast<own_state>(s[0]), s.count);
    if constexpr (integer<Out> && integer<decltype(result)>) {
      if (!holds<Out>(result))
        fail<std::overflow_error>("reduce", "the result does not fit its integer type");
    }
    return result;
  }

  GUARDIV_HOST_INLINE static S wrap(const own_state& s) { return {{detail::bit_cast<field>(s)}}; }
};

template <class... Args>
auto reduction_among(const Args&... args) {
  static_assert(has<kind::reduction, Args...>,
                "guardiv: reduce needs a policy of gd::kind::reduction.");
  return pick<kind::reduction>(0, args...);
}

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Takes the arguments of `sum`, with a `reduction_policy` among the policies.
template <detail::array_or_formula X, class... Args>
auto reduce(const X& x, Args&&... args) {
  using namespace detail;
  auto user = reduction_among(args...);
  auto call =
      reduction_call<decltype(user.finish(user.identity(), std::int64_t{})), kind::reduction>(
          "reduce", x, args...);
  run_reduction(user_reduction<typename decltype(call)::input, typename decltype(call)::output,
                               decltype(user), presence_for<int, Args...>>{{}, &user},
                call);
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
