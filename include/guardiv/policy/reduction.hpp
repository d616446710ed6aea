#pragma once

#include <guardiv/core/error.hpp>
#include <guardiv/number/convert.hpp>
#include <guardiv/policy/select.hpp>

namespace guardiv {

/// Names, as its member `type`, the floating type that a reduction's blocks are added in.
template <class P>
concept accumulation_policy = policy_of<P, kind::accumulation>;

/// A user's own reduction, for `gd::reduce`. Its const members are `identity()`, which gives a
/// state; `step(state, x)` or `step(state, x, position)`; `merge(state, state)`; and `finish(state,
/// count)`, which gives a number. Elements come in an order that depends on the layout.
template <class P>
concept reduction_policy = policy_of<P, kind::reduction>;

namespace detail {

template <class T>
struct accumulation_in {
  static_assert(std::same_as<T, float> || std::same_as<T, double>,
                "guardiv: accumulate_in takes float or double.");
  using policy_kind = kind::accumulation;
  using type = T;
};

struct exact_policy {
  using policy_kind = kind::accumulation;
  using type = double;
};

struct skip_nan_policy {
  using policy_kind = kind::missing;
};

enum class total_kind { sum, l1, l2, max };

template <total_kind Which>
struct total_policy {
  using policy_kind = kind::total;
  static constexpr total_kind which = Which;
};

struct keep_dims_policy {
  using policy_kind = kind::result_shape;
};

}  // namespace detail

/// Adds the short blocks of a reduction in `T`. The returned type does not change.
template <class T>
inline constexpr detail::accumulation_in<T> accumulate_in{};

/// A sum or mean is the exact one, rounded once, so no order or layout changes it.
inline constexpr detail::exact_policy exact{};

/// NaN elements count as absent.
inline constexpr detail::skip_nan_policy skip_nan{};

/// The total that `norm` gives and `normalize` divides by.
namespace by {
inline constexpr detail::total_policy<detail::total_kind::sum> sum{};
inline constexpr detail::total_policy<detail::total_kind::l1> l1{};
inline constexpr detail::total_policy<detail::total_kind::l2> l2{};
/// The greatest magnitude.
inline constexpr detail::total_policy<detail::total_kind::max> max{};
}  // namespace by

/// A variance divides by the count less this.
class ddof {
 public:
  using policy_kind = kind::freedom;

  GUARDIV_INLINE constexpr explicit ddof(element auto lost) : lost_(detail::convert<double>(lost)) {
    if (!detail::is_finite(lost_) || lost_ < 0) {
      detail::raise<std::invalid_argument>("guardiv: ddof must be finite and not negative");
    }
  }

  [[nodiscard]] GUARDIV_INLINE constexpr double value() const { return lost_; }

 private:
  double lost_;
};

/// What an extremum or its position is where nothing is present, in place of an error.
template <element T>
struct if_empty {
  using policy_kind = kind::empty;
  T value;
};

template <element T>
if_empty(T) -> if_empty<T>;

/// The result keeps its reduced axes, with extent 1.
inline constexpr detail::keep_dims_policy keep_dims{};

}  // namespace guardiv
