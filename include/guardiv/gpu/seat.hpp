#pragma once

#include <guardiv/gpu/plan.hpp>

// Each thread's place in a plan.

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

/// Where an output starts in an array.
GUARDIV_DEVICE std::uint64_t start_of(const plan& p, const planned_array& x, std::int64_t output) {
  return x.start + x.by_output.offset(p.kept, output);
}

/// The elements that `gd::lengths` leave an output.
GUARDIV_DEVICE_CALL std::int64_t length_of(const plan& p, const planned_array* arrays,
                                           std::int64_t output) {
  const auto* const place = at_address<std::byte>(start_of(p, arrays[p.lengths], output));
  return lesser(greater<std::int64_t>(p.type_of_lengths.at(place), 0), p.count);
}

/// A thread works on the elements of one output, as a member of a team. The first threads of a
/// thread block are also the **heads** of its outputs, one each. A head alone holds its output's
/// values and does the arithmetic on them, which is mostly in `double`.
template <std::signed_integral Index>
struct seat {
  /// What numbers the elements of an output.
  using index = Index;

  const plan* call;
  const planned_array* arrays;
  /// The first array of the inputs.
  const planned_array* lead;
  /// The first output of the thread block, and which part of their work it does.
  std::int64_t first_output;
  int part;
  int row;
  int block;
  int member;
  /// The elements of the output that it works on, of the one that it heads, and of the longest in
  /// the thread block. A thread with no such output has none.
  Index count;
  Index head_count;
  Index longest;
  bool has_row;
  bool is_head;
  /// Whether the thread blocks of the launch can wait for each other.
  bool cooperates;

  [[nodiscard]] GUARDIV_DEVICE std::int64_t output() const { return first_output + hidden(row); }
  [[nodiscard]] GUARDIV_DEVICE std::int64_t head_output() const {
    return first_output + thread_index();
  }
  /// Where that output is in array `k`.
  [[nodiscard]] GUARDIV_DEVICE std::uint64_t head_place(int k) const {
    return start_of(*call, arrays[k], head_output());
  }

  GUARDIV_DEVICE void prefetch_element(std::int64_t of_output, Index i) const {
    prefetch(start_of(*call, *lead, of_output) + lead->by_element.offset(call->reduced, i));
  }
};

/// This thread's seat. A program that `OnlyMaps` has one output and no lengths.
template <class Layout, bool OnlyMaps>
GUARDIV_DEVICE auto find_seat(const plan& p, const planned_array* arrays, int lead) {
  using Index = typename Layout::index;
  const int t = thread_index();
  const int group = OnlyMaps              ? 0
                    : Layout::is_resident ? block_index()
                                          : static_cast<int>(block_index() / p.by_parts);
  const int outer = OnlyMaps ? 0 : t / p.neighbours;
  const int bits = Layout::team_bits(p);
  seat<Index> who{};
  who.call = &p, who.arrays = arrays, who.lead = arrays + lead,
  who.first_output = std::int64_t{group} * p.rows;
  who.part = Layout::is_resident ? 0 : block_index() - group * p.parts;
  who.row = Layout::is_across ? t - outer * p.rows : outer;
  who.block = Layout::is_across ? outer : (t >> bits) - outer * p.blocks;
  who.member = t & ((1 << bits) - 1);
  const auto rows = static_cast<int>(lesser<std::int64_t>(p.outputs - who.first_output, p.rows));
  who.has_row = OnlyMaps || who.row < rows;
  who.is_head = t < rows;
  who.cooperates = !OnlyMaps && !Layout::is_resident && p.flags != nullptr;
  const auto count = static_cast<Index>(p.count);
  who.count = who.has_row ? count : 0, who.head_count = who.is_head ? count : 0;
  who.longest = count;
  if (!OnlyMaps && p.lengths >= 0) {
    const auto length = [&](std::int64_t output) GUARDIV_LOOP {
      return static_cast<Index>(length_of(p, arrays, output));
    };
    if (who.has_row) who.count = length(who.output());
    if (who.is_head) who.head_count = length(who.head_output());
    if (!Layout::is_resident && p.rows == 1) who.longest = length(who.first_output);
  }
  return who;
}

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
