#pragma once

#include <guardiv/engine/outputs.hpp>
#include <guardiv/engine/tuning.hpp>

// Runs a map over the elements of some neighbouring outputs. Nothing here depends on their types.

namespace guardiv::detail::inline GUARDIV_ABI {

/// One operand of such a map. One with no `at` has a number for each output, which is in `values`.
struct row_operand {
  feed way;
  const site* at;
  std::byte* values = nullptr;
};

struct row_map_job {
  /// The first takes every input in full. The second takes one value for a row, of each operand
  /// that has no site.
  kernel general;
  kernel by_rows;
  const void* parameters;
  /// The output, and then the inputs.
  const row_operand* operands;
  int count;
  traffic memory;
};

class map_walk {
 public:
  /// Maps elements [begin, end) of each output.
  GUARDIV_NOINLINE static void run(const row_map_job& job, const outputs& o, std::int64_t begin,
                                   std::int64_t end) {
    const site& out = *job.operands->at;
    // A row of the tile is what is contiguous in the output.
    const bool turned =
        o.width >= 4 && (o.count() == 1 || stride_order(out.output) < stride_order(out.element));
    const bool by_rows = !turned && o.count() >= long_row;
    const std::int64_t run = o.run_from(0);
    bool direct = turned ? o.width >= 16 : by_rows && run >= long_row;
    // Long rows need no copy of a value, nor of an array that lies in place. Operands share their
    // spare room.
    const bool within_runs = by_rows && (run >= 4 * long_row || run == o.count());
    std::int64_t bytes = 0;
    std::int64_t spare = 1;
    for (int k = 0; k < job.count; ++k) {
      const row_operand& x = job.operands[k];
      const bool in_place = x.at == nullptr || lies_in_place(x, *x.at, turned);
      direct = direct && in_place;
      if (!in_place || !within_runs) bytes += x.way.size;
      if (x.at != nullptr) spare = greater(spare, outputs::staging_bytes(x.way) - x.way.size);
    }
    bytes += spare;
    const std::int64_t capacity =
        direct ? limits<std::int64_t>::max()
               : greater<std::int64_t>(
                     lesser(3 * stage_bytes, o.usable(o.room) - 3 * job.count * line_bytes) / bytes,
                     1);
    std::int64_t length =
        direct
            ? end - begin
            : lesser(end - begin, turned ? greater<std::int64_t>(capacity / o.size,
                                                                 lesser<std::int64_t>(8, capacity))
                                         : capacity);
    if (length < end - begin && length > 64) length &= -32;
    std::int64_t most = direct ? o.width : lesser(capacity / length, o.size);
    most = most >= o.width ? (turned && o.width < 16 ? most / o.width : 1) * o.width
           : most > 32     ? most & -16
                           : most;
    for (std::int64_t first = 0, size = 0; first < o.size; first += size) {
      size = lesser(most, most >= o.width ? o.size - first
                                          : o.width - (first < o.width ? first : first % o.width));
      const outputs some = size == o.size ? o : o.part(first, size);
      for (std::int64_t e = begin, n = 0; e < end; e += n) {
        n = lesser(length, end - e);
        if (direct || run >= 4 * long_row) n = lesser(n, o.run_from(e));
        run_tile(job, o, some, first, {e, n, turned}, by_rows);
      }
    }
    if (job.memory == traffic::stream) finish_streaming();
  }

 private:
  /// Shorter rows would be mostly tail, so many of them are run as one.
  static constexpr std::int64_t long_row = 24;

  static bool lies_in_place(const row_operand& x, const site& at, bool turned) {
    return x.way.convert == nullptr && at.array->made == nullptr &&
           (turned ? at.output : at.element) == x.way.size;
  }

  static void run_tile(const row_map_job& job, const outputs& all, const outputs& o,
                       std::int64_t first, const outputs::region& r, bool by_rows) {
    scratch room = o.room;
    const std::int64_t rows = r.turned ? r.count : o.size;
    const std::int64_t columns = r.turned ? o.size : r.count;
    const bool flat = !r.turned && !by_rows;
    auto* const planes = room.take<plane>(job.count);
    const auto site_of = [&](const row_operand& x) -> const site& {
      return o.sites[x.at - all.sites];
    };
    bool staged_out = false;
    for (int k = 0; k < job.count; ++k) {
      const row_operand& x = job.operands[k];
      const std::int64_t size = x.way.size;
      if (x.at == nullptr) {
        planes[k] = {x.values + first * size, r.turned ? 0 : size, r.turned ? size : 0};
        if (!flat) continue;
        const plane each = planes[k];
        planes[k] = dense(room.take(rows * columns * size), columns, size);
        run_kernel(x.way.copy, nullptr, rows, columns, planes[k], each);
        continue;
      }
      const site& at = site_of(x);
      planes[k] = {at.data + o.offset(at, r.first), r.turned ? at.element : at.output, size};
      if (o.size == o.width && r.count <= o.run_from(r.first) && lies_in_place(x, at, r.turned) &&
          (!flat || rows == 1 || at.output == columns * size))
        continue;
      if (k == 0) {
        planes[k] = dense(room.take(rows * columns * size), columns, size);
        staged_out = true;
      } else if (by_rows && is_shared(at)) {
        planes[k] = {o.part(0, 1).fetch(x.way, at, r.first, r.count, false, room).data, 0, size};
      } else {
        planes[k] = o.fetch(x.way, at, r.first, r.count, r.turned, room);
      }
    }
    (by_rows ? job.by_rows
             : job.general)({flat ? 1 : rows, flat ? rows * columns : columns, planes, planes + 1,
                             job.parameters, staged_out ? traffic::cached : job.memory});
    if (staged_out) put_back(*job.operands, site_of(*job.operands), o, *planes, r, room);
  }

  /// Whether all outputs have the same elements, as they do of a gain.
  static bool is_shared(const site& at) {
    if (at.array->made == nullptr) return at.output == 0;
    bool shared = true;
    for (int i = 0; i < at.array->made->count; ++i)
      shared = shared && (&at)[at.leaves + i].output == 0;
    return shared;
  }

  static void put_back(const row_operand& x, const site& at, const outputs& o, plane made,
                       const outputs::region& r, scratch room) {
    if (x.way.convert != nullptr) {
      const std::int64_t columns = r.turned ? o.size : r.count;
      const plane stored = o.in_place(at, r);
      if (stored.data != nullptr)
        return run_kernel(x.way.convert, nullptr, r.turned ? r.count : o.size, columns, stored,
                          made);
      const plane converted = dense(room.take(o.size * r.count * at.array->element_size), columns,
                                    at.array->element_size);
      run_kernel(x.way.convert, nullptr, 1, o.size * r.count, converted, made);
      made = converted;
    }
    o.move(made, x.way.copy, at, r, true);
  }
};

/// The same for all elements, on the threads of the outputs.
inline void map_elements(const row_map_job& job, const outputs& o) {
  if (o.count() == 0) return;
  const std::int64_t lines = (o.count() + line_bytes - 1) / line_bytes;
  const int pieces = o.threads->pieces_for(2 * o.count() * o.size * job.operands->way.size, lines);
  if (pieces == 1) return map_walk::run(job, o, 0, o.count());
  o.threads->share(pieces, lines, o.room, [&](std::int64_t begin, std::int64_t end, scratch own) {
    outputs mine = o;
    mine.room = own;
    map_walk::run(job, mine, begin * line_bytes, lesser(end * line_bytes, o.count()));
  });
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
