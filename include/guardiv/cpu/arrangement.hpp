#pragma once

#include <guardiv/cpu/job.hpp>

// Chooses which loops of a job make its panels. `kept` are the loops over its outputs, and
// `reduced` those over their elements.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Whether the loops over the elements pass their positions, which are array `k`, out of order. A
/// kernel then takes one run at a time. So if the loops `may_move`, the runs are made long, or else
/// the positions are put in order.
GUARDIV_NOINLINE inline bool shuffles_positions(loop_nest& reduced, int k, bool may_move) {
  if (may_move && !reduced.is_even(k)) {
    if (reduced.extent(0) < shortest_shuffled_run) reduced.bring_longest_to(0);
    if (reduced.extent(0) < shortest_shuffled_run) reduced.follow(k);
  }
  return !reduced.is_even(k);
}

/// Whether the two inner loops over the outputs make a group that is `packed`. Layers of pairs and
/// triples are quicker to part into rows if they are long, or only a few bytes.
inline bool has_packed_layers(const job& j, const loop_nest& kept, const loop_nest& reduced) {
  const std::int64_t width = kept.extent(0), count = reduced.extent(0);
  bool packed = j.is_light && j.inputs == 1 && j.shortened == nullptr && reduced.depth() == 1 &&
                (j.arrays->is_plain() || j.fused != nullptr) &&
                (width >= 4 || (count < 64 && kept.strides(0)[1] >= 32));
  for (int k = 0; packed && k < j.all_arrays; ++k) {
    const std::int64_t size = j.arrays[k].array->element_size;
    packed = j.is_output(k) || (kept.strides(k)[0] == size && *reduced.strides(k) == width * size &&
                                kept.strides(k)[1] == count * width * size);
  }
  return packed;
}

/// A panel is the innermost loop over outputs, and if it has several `layers`, the next loop too.
struct arrangement {
  std::int64_t layers = 1;
  bool packed = false;
  /// Whether its rows are the heads of an attention, and the next loop has their neighbours.
  bool are_heads = false;
};

/// Brings the loops of a panel to the inside.
inline arrangement arrange(const job& j, loop_nest& kept, const loop_nest& reduced) {
  const std::int64_t elements = reduced.steps();
  const bool lie_across = stride_order(*kept.strides(0)) < stride_order(*reduced.strides(0));
  const bool has_many_layers = j.is_program && kept.extent(1) >= short_count;
  const bool packed = has_many_layers && has_packed_layers(j, kept, reduced);
  // A few outputs take longer to set up than to reduce, so a longer loop takes their place. They
  // stay if they are tuples that fill the lanes, or small layers that do so together, as in a
  // pooling.
  const bool are_tuples = lie_across && (elements >= 256 || kept.extent(0) >= short_count / 2);
  const bool are_layers = has_many_layers && (kept.extent(0) >= 4 || packed) &&
                          (lie_across || (reduced.extent(0) <= 4 && elements < short_count));
  if (kept.extent(0) < short_count && !are_tuples && !are_layers) kept.bring_longest_to(0);
  // The heads of an attention share their lengths, and so the cost of a group; or they share a
  // condition, which is then made once for all of them.
  const bool makes_mask = j.masked && j.mask()->made != nullptr && elements >= 64;
  const std::int64_t* const own = kept.strides(makes_mask ? j.inputs - 1 : j.all_arrays - 1);
  const bool are_heads = (makes_mask || j.shortened != nullptr) && !lie_across &&
                         kept.extent(1) >= 4 && own[0] != 0 && own[1] == 0;
  if (are_heads) kept.swap(0, 1);
  const std::int64_t width = kept.extent(0);
  // A few small layers give way to a longer loop as well.
  if (kept.extent(1) < 8 && width * kept.extent(1) * elements <= 2048) kept.bring_longest_to(1);
  // The rows of small panels are the layers of one, so that they share its cost.
  const bool has_layers = j.is_program && j.shortened == nullptr && !are_heads && width <= 1024 &&
                          width * elements <= stage_bytes;
  return {has_layers ? kept.extent(1) : 1, has_layers && packed, are_heads};
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
