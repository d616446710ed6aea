#pragma once

#include <guardiv/math/integer_sum.hpp>
#include <guardiv/scalar/exact_integer.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// A user's reduction as one of the library's. Its lanes are single elements, for the compiler to
/// vectorize where the steps allow.
template <element In, presence P, element Out, class R>
struct user_program : program, accumulator_defaults {
  using own_state = decltype(std::declval<const R&>().identity());
  static_assert(std::is_trivially_copyable_v<own_state> && sizeof(own_state) <= 256,
                "guardiv: a reduction's state must be trivially copyable, and 256 bytes at most.");
  /// The bits of a state, which may have no default constructor.
  struct bytes {
    std::byte all[sizeof(own_state)];
  };

  static constexpr bool uses_positions = requires(const R& r, own_state s, In x) {
    r.step(s, x, std::int64_t{});
  };
  static constexpr bool any_order = true, one_by_one = true;
  static constexpr int depth = 256;
  using compute = In;
  using inputs = inputs_under<P, In>;
  using field = std::conditional_t<std::is_arithmetic_v<own_state>, own_state, bytes>;
  using S = state<field, 1>;

  R user;

  [[nodiscard]] bool may_overflow(std::int64_t count) const {
    return may_not_fit<Out, decltype(user.finish(user.identity(), count))>;
  }

  [[nodiscard]] GUARDIV_MATH S identity() const { return wrap(user.identity()); }

  template <class Block>
  [[nodiscard]] GUARDIV_MATH S step(const S& given, const Block& b) const {
    auto s = unwrap(given);
    for (int i = 0; i < b.count; ++i) {
      if constexpr (Block::masked) {
        if (b.template input<inputs::count - 1, std::uint8_t>(i) == 0) continue;
      }
      if constexpr (uses_positions) s = user.step(s, b.value(i), b.positions[i]);
      if constexpr (!uses_positions) s = user.step(s, b.value(i));
    }
    return wrap(s);
  }

  [[nodiscard]] GUARDIV_MATH S merge(const S& s, const S& other) const {
    return wrap(user.merge(unwrap(s), unwrap(other)));
  }

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    const auto result = [&](const S& s, double count) {
      return as_result<Out>("reduce", user.finish(unwrap(s), static_cast<std::int64_t>(count)));
    };
    rows.template store<Out, singly>(result, rows.fold(*this), count_unmasked<P>(rows));
  }

 private:
  GUARDIV_MATH static S wrap(const own_state& s) { return {{detail::bit_cast<field>(s)}}; }
  GUARDIV_MATH static own_state unwrap(const S& s) { return detail::bit_cast<own_state>(s[0]); }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
