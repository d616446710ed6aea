#pragma once

#include <guardiv/gpu/rows.hpp>
#include <guardiv/math/divide.hpp>

// The one kernel.

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

/// The program of `divide`, `evaluate` and `fill`, whose one input makes their results.
template <element T>
struct copy_program : program {
  struct same : conversion<T, T> {
    using compute = T;
    static constexpr bool one_by_one = true;
  };

  template <class Rows>
  GUARDIV_DEVICE void operator()(const Rows& rows) const {
    rows.map(same{});
  }
};

template <class Program>
inline constexpr bool only_maps = false;
template <element T>
inline constexpr bool only_maps<copy_program<T>> = true;

/// All that a kernel is given. `Held` has the type that the program reads each input in. Unless
/// that only maps, the last of the `Count` arrays numbers the outputs.
template <class Program, class Readers, class Held, class Writers, int Count>
struct job {
  using program_type = Program;
  using held = Held;
  using writers = Writers;
  static constexpr int numbers = Count - 1;

  plan call;
  planned_array arrays[Count];
  Program program;
  Readers readers;
};

/// What the rows need to know of that.
template <class Writers, int Numbers>
struct outlets {
  using writers = Writers;
  static constexpr int numbers = Numbers;
};

/// Under `gd::lengths`, refuses the rows that are too short, and stores the absent elements of the
/// first array.
template <std::unsigned_integral Bits, class Index>
GUARDIV_DEVICE_CALL void end_rows(const seat<Index> who, int numbers) {
  const plan& p = *who.call;
  if (p.refused != nullptr && who.is_head && who.head_count < p.least_count)
    lower(p.refused, static_cast<std::int64_t>(who.head_place(numbers)));
  if (!p.stores || !p.maps || !who.has_row) return;
  const std::uint64_t row = start_of(p, *who.arrays, who.output());
  const int threads = p.parts * p.blocks << p.team_bits;
  const int own = ((who.part * p.blocks + who.block) << p.team_bits) + who.member;
  for (std::int64_t i = who.count + own; i < p.count; i += threads)
    *at_address<Bits>(row + who.arrays->by_element.offset(p.reduced, i)) =
        static_cast<Bits>(p.absent);
}

template <class Layout, class Job, int... K>
GUARDIV_DEVICE void run_seat(const Job& j, std::integer_sequence<int, 0, K...> /*inputs*/) {
  using Arrays = outlets<typename Job::writers, Job::numbers>;
  using Held = typename Job::held;
  constexpr bool maps = only_maps<typename Job::program_type>;
  const plan& p = j.call;
  const auto who = find_seat<Layout, maps>(p, j.arrays, Job::writers::count);
  if constexpr (!maps) {
    if (p.lengths >= 0)
      end_rows<uint_like<typename nth<0, typename Job::writers>::value>>(who, Job::numbers);
  }
  const auto first = settled<Layout, nth<0, Held>>(who, part<0>(j.readers));
  if constexpr (Layout::is_resident && !Layout::is_across) {
    // Memory would otherwise wait while all rows of a multiprocessor are at their arithmetic.
    const int own = ((who.block << p.team_bits) + who.member) * Layout::span_of_member;
    const std::int64_t later = who.output() + p.ahead;
    if (later < p.outputs && own < who.count) who.prefetch_element(later, own);
  }
  j.program(rows<Layout, Arrays, std::remove_const_t<decltype(first)>,
                 input<nth<K, Held>, nth<K, typename decltype(j.readers)::list>>...>(
      who, first, {part<K>(j.readers)}...));
}

/// How many threads must fit the 65,536 registers of a multiprocessor. A map needs few registers,
/// and so do resident rows of narrow numbers, which have the most arithmetic for each byte.
template <class Layout, class Job>
constexpr int least_threads() {
  if constexpr (Layout::is_resident) {
    using stored = typename nth<0, typename decltype(Job::readers)::list>::value;
    return Layout::home::width > 1 && sizeof(stored) <= 2 ? 1024 : 512;
  } else {
    return only_maps<typename Job::program_type> ? 1024 : 512;
  }
}

template <class Layout, class Job>
__global__ void __launch_bounds__(Layout::most_threads,
                                  (least_threads<Layout, Job>() / Layout::most_threads))
    run_program(const __grid_constant__ Job j) {
  run_seat<Layout>(j, std::make_integer_sequence<int, Job::held::count>{});
}

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
