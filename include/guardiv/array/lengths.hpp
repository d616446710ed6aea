#pragma once

#include <guardiv/array/operand.hpp>
#include <guardiv/policy/select.hpp>

namespace guardiv {
namespace detail {

/// The type of some lengths, which is all that an executor needs to read them.
struct length_type {
  std::int64_t size;
  bool is_signed;

  /// One that 64 signed bits do not hold saturates.
  [[nodiscard]] GUARDIV_INLINE std::int64_t at(const std::byte* place) const {
    return size == 4   ? as<std::int32_t>(place)
           : size == 8 ? as<std::int64_t>(place)
           : size == 2 ? as<std::int16_t>(place)
                       : as<std::int8_t>(place);
  }

 private:
  template <class T>
  GUARDIV_INLINE std::int64_t as(const std::byte* place) const {
    T n;
    __builtin_memcpy(&n, place, sizeof n);
    if (is_signed || n >= 0) return n;
    return sizeof n == 8 ? limits<std::int64_t>::max()
                         : static_cast<std::int64_t>(static_cast<uint_like<T>>(n));
  }
};

struct lengths_policy {
  using policy_kind = kind::lengths;
  strided array;
  length_type type;
};

/// The lengths of a call, and what it does at the end of a row.
struct row_ends {
  strided lengths;
  length_type type;
  /// A shorter row is refused, by this function.
  std::int64_t least;
  void (*refuse)(const char* function, std::int64_t output);
  /// The bits of what is stored for an absent element, from the first byte on.
  std::uint64_t absent;
};

}  // namespace detail

/// A policy of every reduction and row operation over one axis. The integers `n` broadcast to the
/// result under `keep_dims`, and the elements of a row from its `n` on are absent and never read.
/// It refers to their memory.
template <array_like N>
[[nodiscard]] GUARDIV_HOST_INLINE detail::lengths_policy lengths(N&& n) {
  using T = detail::item_t<N>;
  static_assert(detail::integer<T>, "guardiv: lengths must be integers.");
  static_assert(!detail::owning_temporary<N>,
                "guardiv: lengths would outlive this temporary, so give that a name first.");
  return {detail::numbers_of<false>(n), {sizeof(T), std::is_signed_v<T>}};
}

}  // namespace guardiv
