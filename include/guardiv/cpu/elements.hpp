#pragma once

#include <guardiv/cpu/panel.hpp>
#include <guardiv/math/accumulator.hpp>
#include <guardiv/scalar/exact_sum.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

inline constexpr std::int64_t most_neighbours = 16;

/// How many outputs are best read together, if there is `room` for so many: those that share a
/// cache line, where rows lie across memory.
inline std::int64_t neighbours_in(const group& g, std::int64_t room) {
  const source& x = *g.arrays;
  if (g.ends != nullptr || stride_order(x.at.column) <= stride_order(x.at.row)) return 1;
  return greater<std::int64_t>(lesser(lesser(room, g.size), most_neighbours), 1);
}

/// The elements of one output, in the types that its inputs are held in.
struct elements {
  const group& g;
  const source* inputs;
  std::int64_t index;
  bool masked = g.masked;

  /// Calls `visit(r, n, mask, inputs...)` for contiguous pieces of them, and of the next ones up to
  /// so many `outputs`, which `r` counts. The mask is null if there is none.
  template <element... Ins, class Visit>
  void for_each_piece(const Visit& visit, std::int64_t outputs = 1) const {
    const source* const mask = masked ? inputs + g.inputs - 1 : nullptr;
    const area run{index, 0, outputs, g.run_from(0)};
    bool direct = run.columns >= 64 && (mask == nullptr || g.lies_in_place(*mask, run, false));
    for (int k = 0; k < int{sizeof...(Ins)}; ++k)
      direct = direct && g.lies_in_place(inputs[k], run, false);
    const std::int64_t staged =
        lesser<std::int64_t>(stage_bytes / outputs / inputs->how->held, 256);
    for (std::int64_t first = 0, n = 0, count = g.count_of(index); first < count; first += n) {
      scratch room = *g.room;
      n = lesser(direct ? g.run_from(first) : staged, count - first);
      const auto piece = [&](const source* x) {
        return x == nullptr ? plane{} : g.fetch(*x, {index, first, outputs, n}, false, room);
      };
      [&]<int... K>(std::integer_sequence<int, K...>) {
        const plane present = piece(mask), all[] = {piece(inputs + K)...};
        for (std::int64_t r = 0; r < outputs; ++r)
          visit(r, n, reinterpret_cast<const std::uint8_t*>(present.at(r)),
                reinterpret_cast<const Ins*>(all[K].at(r))...);
      }
      (std::make_integer_sequence<int, sizeof...(Ins)>{});
    }
  }

  /// Calls `visit(inputs...)` for each that the mask lets through.
  template <element... Ins, class Visit>
  void for_each(const Visit& visit) const {
    for_each_piece<Ins...>(
        [&](std::int64_t /*r*/, std::int64_t n, const std::uint8_t* mask, const Ins*... each) {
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
