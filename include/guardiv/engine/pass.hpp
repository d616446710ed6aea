#pragma once

#include <guardiv/engine/feed.hpp>
#include <guardiv/engine/workers.hpp>
#include <guardiv/kernel/reduce.hpp>
#include <guardiv/plan/reduction_plan.hpp>

// One pass of an accumulator over the elements of some neighbouring outputs, in the order of a
// plan. Nothing here depends on their types.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The three loops of an accumulator, and what they need of its state.
struct pass_kernels {
  kernel along;
  kernel across;
  kernel merge;
  const void* parameters;
  const void* identity;
  std::int64_t field_size;
  int fields;
  int carried;
};

/// Room for `count` states, with a row for each field.
inline plane take_states(scratch& room, std::int64_t count, int fields, std::int64_t field_size) {
  const std::int64_t row = (count * field_size + 63) & -64;
  return {room.take(fields * row), row, field_size};
}

struct reduction_pass {
  const reduction_plan& plan;
  const reduction_arrays& arrays;
  const pass_kernels& kernels;
  const feed* feeds;
  /// The step of the plan's kept loops that the outputs start at, and their number.
  std::int64_t first;
  std::int64_t outputs;
  traffic memory;

  /// Leaves in `states` those after all elements. Carried fields are the caller's to set.
  GUARDIV_NOINLINE void run(const plane& states, const workers& threads, scratch room) const {
    reset(states, outputs, nullptr);
    if (plan.count <= plan.chunk) return run_chunk(states, 0, room);
    const std::int64_t chunks = (plan.count - 1) / plan.chunk + 1;
    const int pieces = threads.pieces_for(plan.count * outputs * feeds->size, chunks);
    // One thread merges each chunk at once. Several keep them all, to be merged in the same order.
    const std::int64_t bytes = states.row * kernels.fields;
    const buffer kept = pieces == 1 ? buffer() : buffer(chunks * bytes);
    const plane parts{pieces == 1 ? room.take(bytes) : kept.get(), pieces == 1 ? 0 : bytes, 0};
    const auto part = [&](std::int64_t i) { return plane{parts.at(i), states.row, states.column}; };
    threads.share(pieces, chunks, room, [&](std::int64_t begin, std::int64_t end, scratch own) {
      for (std::int64_t i = begin; i < end; ++i) {
        reset(part(i), outputs, &states);
        run_chunk(part(i), i, own);
        if (pieces == 1) merge(states, part(i), outputs, i == 0);
      }
    });
    for (std::int64_t i = 0; pieces > 1 && i < chunks; ++i) merge(states, part(i), outputs, i == 0);
  }

  /// Sets `count` states to the identity. Their carried fields repeat those of `like`.
  GUARDIV_NOINLINE void reset(const plane& states, std::int64_t count, const plane* like) const {
    const std::int64_t size = kernels.field_size;
    for (int f = 0; f < kernels.fields; ++f) {
      const bool own = f < kernels.fields - kernels.carried;
      if (!own && like == nullptr) break;
      const std::int64_t period = own ? size : outputs * size;
      __builtin_memcpy(states.at(f), own ? as_bytes(kernels.identity) + f * size : like->at(f),
                       static_cast<std::size_t>(period));
      repeat_bytes(states.at(f), period, count * size);
    }
  }

  void merge(const plane& to, const plane& from, std::int64_t count, bool replace = false) const {
    if (replace)
      return void(
          __builtin_memcpy(to.data, from.data, static_cast<std::size_t>(to.row * kernels.fields)));
    run_kernel(kernels.merge, kernels.parameters, 1, count, to, from);
  }

  GUARDIV_NOINLINE void run_chunk(const plane& states, std::int64_t chunk, scratch room) const {
    const bool along = plan.way == reduction_plan::direction::along;
    const loop_nest& rows = along ? plan.kept : plan.reduced;
    const loop_nest& columns = along ? plan.reduced : plan.kept;
    auto* const inputs = room.take<plane>(arrays.input_count);
    const std::int64_t begin = chunk * plan.chunk;
    plan.reduced.for_each_run(
        begin, lesser(plan.count, begin + plan.chunk), [&](std::int64_t step, std::int64_t length) {
          const auto place = [&](const strided& x) {
            return numbering{plan.kept.offset(x, first) + plan.reduced.offset(x, step),
                             rows.stride(x, 0), columns.stride(x, 0)};
          };
          for (int k = 0; k < arrays.input_count; ++k) {
            const numbering at = place(*arrays.inputs[k]);
            inputs[k] = {arrays.inputs[k]->data + at.first, at.row, at.column};
          }
          tile t{along ? outputs : length,
                 along ? length : outputs,
                 &states,
                 inputs,
                 kernels.parameters,
                 memory};
          if (arrays.positions != nullptr) t.positions = place(*arrays.positions);
          if (plan.way == reduction_plan::direction::folded) return run_folded(t, inputs, room);
          run_tile(t, along, room);
        });
  }

  /// Takes several rows as one, so that N×3 fills the lanes, and merges their states at the end.
  GUARDIV_NOINLINE void run_folded(tile t, plane* inputs, scratch room) const {
    const plane& states = t.output();
    const std::int64_t rows = t.rows;
    std::int64_t ways = reduction_plan::ways(rows, outputs, kernels.fields * kernels.field_size);
    const plane wide = take_states(room, ways * outputs, kernels.fields, kernels.field_size);
    reset(wide, ways * outputs, &states);
    t.outputs = &wide;
    t.rows = rows / ways;
    t.columns = ways * outputs;
    for (int k = 0; k < arrays.input_count; ++k) inputs[k].row *= ways;
    run_tile(t, false, room);
    for (int k = 0; k < arrays.input_count; ++k) inputs[k] = inputs[k].from(t.rows, 0);
    t.rows = 1;
    t.columns = rows % ways * outputs;
    if (t.columns != 0) run_tile(t, false, room);
    for (ways /= 2; ways > 0; ways /= 2) merge(wide, wide.from(0, ways * outputs), ways * outputs);
    merge(states, wide, outputs);
  }

  GUARDIV_NOINLINE void run_tile(tile t, bool along, scratch room) const {
    const kernel work = along ? kernels.along : kernels.across;
    const int count = arrays.input_count;
    const auto staged = [&](int k) {
      return !feeds[k].feeds_directly(t.inputs[k], along ? t.columns : 0);
    };
    bool direct = true;
    std::int64_t widest = 1;
    for (int k = 0; k < count; ++k) {
      direct = direct && !staged(k);
      widest = greater(widest, feeds[k].widest());
    }
    t.deep = !direct || plan.deep_blocks(t.rows, t.input().row);
    if (direct) return work(t);

    // Blocks across are a tree of eight rows, or all of a short axis.
    const std::int64_t capacity = pass_stage_bytes / widest;
    const std::int64_t piece = reduction_plan::staged_row_bytes / widest;
    const std::int64_t depth = t.rows < reduction_plan::short_axis ? t.rows : 8;
    const std::int64_t rows = along ? capacity / lesser(t.columns, piece) : depth;
    const std::int64_t columns = along ? piece : capacity / rows / 32 * 32;
    auto* const inputs = room.take<plane>(count);
    auto* const stages = room.take<stage>(count);
    for (int k = 0; k < count; ++k) stages[k] = {room.take(pass_stage_bytes)};
    std::byte* const spare = room.take(pass_stage_bytes);
    for (std::int64_t top = 0; top < t.rows; top += rows) {
      for (std::int64_t left = 0; left < t.columns; left += columns) {
        const plane states = t.output().from(0, along ? top : left);
        tile part{lesser(rows, t.rows - top),
                  lesser(columns, t.columns - left),
                  &states,
                  inputs,
                  t.parameters,
                  memory,
                  true,
                  t.positions};
        part.positions.first += top * t.positions.row + (along ? left * t.positions.column : 0);
        for (int k = 0; k < count; ++k) {
          inputs[k] = t.inputs[k].from(top, left);
          if (staged(k))
            inputs[k] = stages[k].fetch(feeds[k], inputs[k], part.rows, part.columns, spare);
        }
        work(part);
      }
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
