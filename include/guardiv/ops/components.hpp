#pragma once

#include <guardiv/array/operand.hpp>
#include <guardiv/vec/vec.hpp>

namespace guardiv::inline GUARDIV_ABI {

/// The memory of an array of vectors as numbers, with the components as a last axis.
template <array_like X>
requires(detail::components_of<detail::item_t<X>> != 0) [[nodiscard]] auto components(X&& vectors) {
  static_assert(!detail::owning_temporary<X>,
                "guardiv: a view would outlive this temporary, so give that a name first.");
  using number = detail::number_t<X>;
  using T = std::conditional_t<std::is_const_v<detail::stored_t<X>>, const number, number>;
  const auto numbers = detail::operand_of(vectors);
  return view<T>(reinterpret_cast<T*>(numbers.data), numbers.shape, numbers.strides);
}

}  // namespace guardiv::inline GUARDIV_ABI
