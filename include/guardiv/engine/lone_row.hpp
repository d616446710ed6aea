#pragma once

#include <guardiv/engine/call.hpp>
#include <guardiv/kernel/along.hpp>

// The short way in for a call on one small contiguous row, as when a model makes one token.
// Planning would take several times as long as its work, and would only arrive at one call of each
// kernel. Those calls are made here, so the bits are the same.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Contiguous elements that fill a line and are at most one chunk.
struct lone_row {
  std::byte* data;
  std::int64_t count;
  /// Where a row operation's results go.
  std::byte* out = nullptr;

  /// One pass, for an accumulator whose only input is the elements as they are.
  template <accumulator A>
  [[nodiscard]] total_of<A> accumulate(typename A::compute centre = {}) const {
    using Total = total_t<A>;
    constexpr std::int64_t most_blocks = least_chunk / block_length<A>;
    typename A::field blocks[A::fields][most_blocks];
    run_kernel(kernel_for<along_kernel<A>>(), nullptr, 1, count,
               dense(blocks, most_blocks, sizeof(typename A::field)), dense(data, 0, 0),
               dense(&centre, 0, 0));
    const auto block = [&](std::int64_t b) GUARDIV_ALWAYS {
      state_of<A> s;
      for_each_index<A::fields>([&](int f) GUARDIV_ALWAYS { s[f] = blocks[f][b]; });
      if constexpr (std::same_as<Total, A>) return s;
      if constexpr (!std::same_as<Total, A>) return Total::of(s);
    };
    total_of<A> total = block(0);
    for (std::int64_t b = 1; b * block_length<A> < count; ++b)
      total = Total::merge(total, block(b));
    return total;
  }
};

/// The axis along which the values of a call are a lone row, or -1.
inline int lone_axis(const call_arrays& call) {
  const strided& x = call.values;
  const std::int64_t count = element_count(x.shape);
  if (count < short_count || count > threshold.chunk || x.made != nullptr) return -1;
  int axis = x.shape.size() - 1;
  while (x.shape[axis] == 1) --axis;
  return x.shape[axis] == count && x.strides[axis] == 1 && contains(call.axes, axis) ? axis : -1;
}

/// Whether `x` and `out` are both contiguous along the axis of a lone row, and `x` is either where
/// `out` is or apart from it.
inline bool lies_beside(const strided& x, const strided& out, int axis) {
  const std::int64_t count = out.shape[axis];
  const std::intptr_t gap =
      reinterpret_cast<std::intptr_t>(x.data) - reinterpret_cast<std::intptr_t>(out.data);
  const bool apart = gap >= count * out.element_size || -gap >= count * x.element_size;
  return (apart || (gap == 0 && x.element_size == out.element_size)) && x.made == nullptr &&
         out.strides[axis] == 1 && broadcast_stride(x, axis, out.shape.size()) == 1;
}

/// Whether `R` can summarize a lone row, by `summarize_alone(row, summary)`. That says no
/// if the row needs a second try, and has then written nothing.
template <class R, class Summary>
concept summarizes_alone = requires(const lone_row& row, Summary& summary) {
  R::summarize_alone(row, summary);
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
