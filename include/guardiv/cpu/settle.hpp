#pragma once

#include <guardiv/cpu/along.hpp>
#include <guardiv/cpu/panel.hpp>

// What the verbs do to a whole group with no kernel of their own. Nothing here depends on types.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The inputs of a group as its folds are to read them.
struct settled {
  const source* inputs;
  /// Whether all are contiguous rows of their kernels' types, of a length that one call takes.
  bool ready;
};

/// Scratch that elements may take for as long as their group lasts.
GUARDIV_HOST_INLINE std::int64_t room_for_elements(const group& g) {
  return g.room->left() - g.size * g.bytes_per_output - (6 << 10);
}

inline bool is_same_input(const source& x, const source& y) {
  return x.how == y.how && x.made == nullptr && y.made == nullptr && same_array(*x.array, *y.array);
}

/// Stages once for the whole group those inputs that are not in place, as far as there is room.
GUARDIV_ENGINE_ENTRY settled settle(const group& g, const source* given) {
  source* const inputs = g.room->take<source>(g.inputs);
  const area all{0, 0, g.size, g.count};
  bool ready = !g.across && g.positions == nullptr && g.count <= threshold.chunk;
  for (int k = 0; k < g.inputs; ++k) {
    source& x = inputs[k] = given[k];
    if (g.lies_in_place(x, all, g.across) && (!g.across || x.at.row != 0)) continue;
    // An array that a formula names twice is staged once.
    const source* twin = given;
    while (twin < given + k && !is_same_input(*twin, x)) ++twin;
    if (twin < given + k) {
      x = inputs[twin - given];
      continue;
    }
    // The walks take layers as they lie, if those fill the lanes.
    const area layer{0, 0, lesser(g.width, g.size), g.count};
    const bool fills_lanes = g.across
                                 ? (g.packed || layer.rows * x.how->held >= register_bytes()) &&
                                       x.lies_across(g.takes_every_other)
                                 : g.count >= short_count && g.lies_in_place(x, layer, false);
    // What is scattered is gathered before it is converted.
    const bool in_rows = !g.across && x.at.column == x.how->stored && g.run_from(0) >= short_count;
    const std::int64_t bytes = (x.repeats() ? 1 : g.size) * g.count *
                               (x.how->held + (x.is_plain() || in_rows ? 0 : x.how->stored));
    if (fills_lanes || g.takes_runs(x) || g.leaves_to_map(given[k]) ||
        bytes > room_for_elements(g) || (g.across && x.repeats())) {
      ready = false;
      continue;
    }
    x = {g.gather(x, all, g.across, *g.room), x.how->staged};
  }
  return {inputs, ready};
}

/// A count of elements after which all are absent in every row, and that is worth stopping at.
GUARDIV_NOINLINE inline std::int64_t without_padding(const group& g, const plane& mask) {
  if (g.maps && (!g.out().is_plain() || g.out().gap != 0 || g.runs != nullptr)) return g.count;
  std::int64_t most = line_bytes;
  for (std::int64_t r = mask.row == 0 ? 0 : g.size - 1; r >= 0 && most < g.count; --r) {
    std::int64_t end = g.count;
    const auto word = [&](int back) { return read<std::uint64_t>(mask.at(r) + end - back); };
    while (end > most && (word(8) | word(16) | word(24) | word(32)) == 0) end -= 32;
    if (end > most && (word(8) | word(16)) == 0) end -= 16;
    most = greater(most, (end + short_count - 1) & -short_count);
  }
  return most;
}

/// Maps all elements of a group into `out`, on its threads. The tiles follow what is contiguous
/// there.
GUARDIV_ENGINE_ENTRY void map_group(const group& g, const recipe& map, const source& out,
                                    const source* inputs, bool turned, traffic memory,
                                    std::int64_t ahead) {
  const std::int64_t lines = (g.count + line_bytes - 1) / line_bytes;
  const int pieces = g.threads->pieces_for(2 * g.count * g.size * out.how->held, lines);
  g.threads->share(pieces, lines, *g.room, [&](std::int64_t begin, std::int64_t end, scratch room) {
    source* const placed = room.take<source>(1 + map.inputs);
    const auto map_tile = [&](const panel::piece& tile, scratch own) {
      for (int k = 0; k <= map.inputs; ++k)
        g.place(k == 0 ? out : inputs[k - 1], tile, placed[k], own);
      walker(map, placed, placed + 1, tile.rows, tile.columns, memory, own)
          .run(0, 0, turned ? 0 : ahead);
    };
    for (area part{0, begin * line_bytes, g.ends != nullptr ? 1 : g.size, 0}; part.r < g.size;
         part.r += part.rows) {
      part.columns = lesser(end * line_bytes, g.count_of(part.r)) - part.c;
      if (part.columns > 0) g.for_each_tile(part, turned, room, map_tile);
    }
    if (pieces > 1 && memory == traffic::stream) finish_streaming();
  });
}

/// Copies a result for each output to its place.
GUARDIV_NOINLINE inline void scatter(const group& g, kernel copy, void* results, std::int64_t size,
                                     const source& out) {
  const std::int64_t width = lesser(g.width, g.size);
  run_kernel(copy, nullptr, g.size / width, width,
             {out.at.data, width * out.at.row + out.gap, out.at.row}, dense(results, width, size));
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
