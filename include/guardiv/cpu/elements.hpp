#pragma once

#include <guardiv/cpu/panel.hpp>
#include <guardiv/math/accumulator.hpp>
#include <guardiv/scalar/exact_sum.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// The elements of one output, in the types that its inputs are held in.
struct elements {
  const group& g;
  const source* inputs;
  std::int64_t index;
  bool masked = g.masked;

  /// Calls `visit(first, n, mask, inputs...)` for contiguous pieces of them. The mask is null if
  /// there is none.
  template <element... Ins, class Visit>
  void for_each_piece(const Visit& visit) const {
    const source* const mask = masked ? inputs + g.inputs - 1 : nullptr;
    const area run{index, 0, 1, g.run_from(0)};
    bool direct = run.columns >= 64 && (mask == nullptr || g.lies_in_place(*mask, run, false));
    for (int k = 0; k < int{sizeof...(Ins)}; ++k)
      direct = direct && g.lies_in_place(inputs[k], run, false);
    for (std::int64_t first = 0, n = 0, count = g.count_of(index); first < count; first += n) {
      scratch room = *g.room;
      n = lesser<std::int64_t>(direct ? g.run_from(first) : 256, count - first);
      const auto piece = [&]<class T>(const source* x, T /*type*/) {
        return x == nullptr ? nullptr
                            : reinterpret_cast<const T*>(
                                  g.fetch(*x, {index, first, 1, n}, false, room).data);
      };
      [&]<int... K>(std::integer_sequence<int, K...>) {
        visit(first, n, piece(mask, std::uint8_t{}), piece(inputs + K, Ins{})...);
      }
      (std::make_integer_sequence<int, sizeof...(Ins)>{});
    }
  }

  /// Calls `visit(inputs...)` for each that the mask lets through.
  template <element... Ins, class Visit>
  void for_each(const Visit& visit) const {
    for_each_piece<Ins...>(
        [&](std::int64_t /*first*/, std::int64_t n, const std::uint8_t* mask, const Ins*... each) {
          for (std::int64_t i = 0; i < n; ++i) {
            if (mask == nullptr || mask[i] != 0) visit(each[i]...);
          }
        });
  }

  template <floating In, presence P>
  [[nodiscard]] GUARDIV_NOINLINE exact_sum<In> add_exactly() const {
    exact_sum<In> sum;
    scratch room = *g.room;
    if (drops_some(P) || !inputs->is_plain() || g.runs != nullptr ||
        room.left() < 8 * exact_access::bins<In>) {
      for_each<In>([&](In x) {
        if (!drops_nan(P) || !is_nan(x)) sum.add(x);
      });
    } else {
      exact_access::add(sum, room.take<std::uint64_t>(exact_access::bins<In>),
                        reinterpret_cast<const In*>(g.address(*inputs, index, 0)),
                        g.count_of(index), inputs->at.column / std::int64_t{sizeof(In)});
    }
    return sum;
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
