#pragma once

#include <guardiv/cpu/elementwise.hpp>

namespace guardiv::inline GUARDIV_ABI {

/// Stores `value` in every element. A value of the elements' type keeps its exact bits, a
/// signalling NaN's too. Any other is converted as a result would be, but an integer that does not
/// fit is refused.
template <array_like Out, detail::item Value, policy... Ps>
void fill(Out&& out, const Value& value, const Ps&... policies) {
  detail::accepts<kind::execution>::check<Ps...>();
  detail::require_writable<Out>();
  using T = detail::number_t<Out>;
  using From = detail::scalar_t<Value>;
  constexpr int components = detail::components_of<Value>;
  static_assert(components == 0 || components == detail::components_of<detail::item_t<Out>>,
                "guardiv: fill takes a number, or a vector of the length that out holds.");
  T converted[detail::greater(components, 1)];
  for (int i = 0; i < detail::greater(components, 1); ++i) {
    const auto x =
        detail::read<From>(reinterpret_cast<const std::byte*>(&value) + i * int{sizeof(From)});
    if constexpr (detail::integer<T> && detail::integer<From>) {
      if (!detail::holds<T>(x)) {
        detail::fail<std::invalid_argument>("fill", "the value does not fit the elements of out");
      }
    }
    converted[i] = detail::convert<T>(x);
  }
  const auto to = detail::operand_of(out);
  detail::check_output("fill", to, to.shape);
  if (detail::element_count(to.shape) == 0) return;
  using Bits = detail::uint_like<T>;
  [[maybe_unused]] const auto repeat = [&](const auto& runner) {
    detail::operand<Bits, components == 0> from(
        converted, components == 0 ? detail::layout{} : detail::layout{{components}, {1}});
    from.by_value = true;
    run_map(detail::repetition<Bits>{}, runner, to.shape, detail::operand<Bits>(to.data, to), from);
  };
  if constexpr (detail::on_device<Ps...>) return repeat(detail::runner_for("fill", policies...));
  if constexpr (components == 0) {
    // A map writes a large array around the cache.
    const std::int64_t bytes = detail::element_count(to.shape) * to.element_size;
    if (detail::traffic_for(bytes, bytes) == detail::traffic::stream)
      return repeat(detail::runner_for("fill", policies...));
  }
  detail::copy_array(detail::copier<T>(), to, detail::operand_of(converted));
}

}  // namespace guardiv::inline GUARDIV_ABI
