#pragma once

#include <guardiv/engine/walk_across.hpp>
#include <guardiv/engine/walk_along.hpp>
#include <guardiv/simd/columns.hpp>

// A reduction's outputs are made a group at a time: as many neighbours as have room for their
// states, and as keep their elements in the cache from one pass to the next. This is all of the
// engine that a description sees.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The states of a group's outputs, with a row for each field.
template <class A>
struct state_table {
  plane states;

  [[nodiscard]] auto* field(int f) const {
    return reinterpret_cast<typename A::field*>(states.at(f));
  }

  state_of<A> operator[](std::int64_t i) const {
    state_of<A> s;
    for_each_index<A::fields>([&](int f) GUARDIV_ALWAYS { s[f] = field(f)[i]; });
    return s;
  }
};

/// Takes in the first chunks of one long output from main memory, several at a time as if each were
/// an output, and says how many that was.
GUARDIV_NOINLINE inline std::int64_t take_chunks_in_turn(pass& work, const outputs& o,
                                                         std::int64_t length) {
  constexpr std::int64_t places = interleaved_places;
  if (!interleaves(o.memory) || !o.loops->along || o.size > 1 || o.loops->reduced.depth() > 1 ||
      work.kernels.lanes == 1 || work.kernels.uses_positions)
    return 0;
  outputs several = o;
  several.size = several.width = places;
  site* const sites = several.room.take<site>(o.loops->sites);
  for (int k = 0; k < o.loops->sites; ++k) {
    sites[k] = o.sites[k];
    sites[k].output = length * sites[k].element;
  }
  several.sites = sites;
  pass chunks = work;
  chunks.totals = work.kernels.total.take(several.room, places);
  if (work.centres != nullptr) {
    chunks.centres = several.room.take(places * work.kernels.lane);
    __builtin_memcpy(chunks.centres, work.centres, static_cast<std::size_t>(work.kernels.lane));
    repeat_bytes(chunks.centres, work.kernels.lane, places * work.kernels.lane);
  }
  std::int64_t done = 0;
  for (; (done + places) * length <= o.count(); done += places, work.fresh = false) {
    chunks.fresh = true;
    along_walk(chunks, several).run(done * length, (done + 1) * length);
    work.absorb(0, 1, chunks.totals, places, chunks.totals.column, work.kernels.merge);
  }
  return done;
}

/// Leaves in `work.totals` those after all elements, of which there is at least one.
GUARDIV_NOINLINE inline void run_pass(pass& work, const outputs& o) {
  const auto walk = [](pass& p, const outputs& some, std::int64_t begin, std::int64_t end) {
    some.loops->along ? along_walk(p, some).run(begin, end) : across_walk::run(p, some, begin, end);
  };
  if (o.count() <= threshold.chunk) return walk(work, o, 0, o.count());

  const std::int64_t length = chunk_length(o.count(), threshold.chunk);
  const std::int64_t chunks = (o.count() - 1) / length + 1;
  const int pieces = o.threads->pieces_for(o.count() * o.size * work.feeds->size, chunks);
  const std::int64_t taken = pieces == 1 ? take_chunks_in_turn(work, o, length) : 0;
  // One thread merges each chunk at once. Several keep them all, to be merged in the same order.
  scratch room = o.room;
  const plane first = work.kernels.total.take(room, o.size);
  const std::int64_t bytes = pieces == 1 ? 0 : first.row * work.kernels.total.fields;
  const buffer kept = pieces == 1 ? buffer() : buffer(chunks * bytes);
  const plane parts{pieces == 1 ? first.data : kept.get(), first.row, first.column};
  o.threads->share(pieces, chunks, room, [&](std::int64_t begin, std::int64_t end, scratch own) {
    outputs mine = o;
    mine.room = own;
    for (std::int64_t i = begin + taken; i < end; ++i) {
      pass chunk = work;
      chunk.totals = {parts.data + i * bytes, parts.row, parts.column};
      chunk.fresh = true;
      walk(chunk, mine, i * length, lesser(o.count(), (i + 1) * length));
      if (pieces > 1) continue;
      work.absorb(0, o.size, parts, 1, 0, work.kernels.merge);
      work.fresh = false;
    }
  });
  if (pieces > 1) work.absorb(0, o.size, parts, chunks, bytes, work.kernels.merge);
}

/// The same with the fused kernels of the call.
GUARDIV_NOINLINE inline void run_fused_pass(const pass& plain, const outputs& o) {
  feed feeds[most_fused_arrays];
  int sites[most_fused_arrays];
  int count = 0;
  for (int k = 0; k < plain.inputs; ++k) {
    const site& at = plain.site_of(o, k);
    const derivation* const made = at.array->made;
    for (int i = 0; i < (made != nullptr ? made->count : 1); ++i, ++count) {
      feeds[count] = made != nullptr
                         ? made->leaves[i]
                         : feed{at.array, plain.feeds[k].copy, nullptr, at.array->element_size};
      sites[count] = plain.sites[k] + (made != nullptr ? at.leaves + i : 0);
    }
  }
  pass_kernels kernels = plain.kernels;
  kernels.along = o.loops->fused->along;
  kernels.across = o.loops->fused->across;
  pass work{kernels, o.loops->fused->parameters, feeds, sites, count, nullptr, plain.totals};
  run_pass(work, o);
}

/// What a pass may be given besides its accumulator.
struct pass_options {
  /// For one that is `centred`.
  const void* centres = nullptr;
  /// Takes the place of the first input's conversion.
  kernel convert = nullptr;
  /// The site of the first input.
  int first = 0;
};

struct group : outputs {
  [[nodiscard]] group part(std::int64_t offset, std::int64_t length) const {
    return {outputs::part(offset, length)};
  }

  /// The same, with the second output in the place of the first.
  [[nodiscard]] group to_second_out() const {
    group other = *this;
    site* const changed = other.room.take<site>(loops->sites);
    for (int k = 0; k < loops->sites; ++k)
      changed[k] = &sites[k] == &out() ? second_out() : sites[k];
    other.sites = changed;
    return other;
  }

  /// Room for a number of each output. A pass may read a line past them.
  template <class T>
  T* take_each() {
    T* const values = room.take<T>(size + line_bytes / std::int64_t{sizeof(T)});
    __builtin_memset(values + size, 0, line_bytes);
    return values;
  }

  template <class A>
  state_table<A> take_table() {
    return {state_size{sizeof(typename A::field), A::fields}.take(room, size)};
  }

  /// One pass, over inputs whose elements are `Ins`, and the mask if the accumulator has one. The
  /// table is of totals, or where `is_one_block` may be of the accumulator's own states.
  template <element... Ins, accumulator A, class Table>
  void accumulate(const A& a, const state_table<Table>& table,
                  const pass_options& given = {}) const {
    using Total = total_t<A>;
    if (count() == 0) {
      const state_of<Table> nothing = identity_of<Table>(a);
      for (int f = 0; f < Table::fields; ++f) {
        for (std::int64_t i = 0; i < size; ++i) table.field(f)[i] = nothing[f];
      }
      return;
    }
    const bool absorbs = !std::same_as<Table, A> || !is_one_block<A>();
    const pass_kernels kernels{kernel_for<along_kernel<A>>(),
                               kernel_for<across_kernel<A>>(),
                               absorbs ? kernel_for<absorb_kernel<A>>() : nullptr,
                               kernel_for<merge_kernel<Total>>(),
                               {sizeof(typename A::field), A::fields},
                               {sizeof(typename Total::field), Total::fields},
                               sizeof(typename A::compute),
                               line_lanes<A>,
                               block_length<A>,
                               A::ordered,
                               A::uses_positions};
    constexpr int inputs = A::inputs::count;
    feed feeds[inputs];
    int numbers[inputs];
    for (int k = 0; k < inputs; ++k)
      numbers[k] =
          k < int{sizeof...(Ins)} ? given.first + k : loops->inputs + reduction_loops::mask;
    [&]<int... K>(std::integer_sequence<int, K...>) {
      ((feeds[K] = input_as<nth<K, typename A::inputs>, nth<K, types<Ins..., std::uint8_t>>>(
            *sites[numbers[K]].array)),
       ...);
    }
    (std::make_integer_sequence<int, inputs>{});
    if (given.convert != nullptr) feeds->convert = given.convert;
    pass work{kernels, &a, feeds, numbers, inputs, as_bytes(given.centres), table.states};
    const bool fused = loops->fused != nullptr && given.convert == nullptr;
    fused ? run_fused_pass(work, *this) : run_pass(work, *this);
  }

  template <element... Ins, accumulator A>
  state_table<total_t<A>> accumulate(const A& a, const pass_options& given = {}) {
    const auto table = take_table<total_t<A>>();
    accumulate<Ins...>(a, table, given);
    return table;
  }

  /// Whether a pass ends with the state of its first block, and needs no total.
  template <accumulator A>
  [[nodiscard]] bool is_one_block() const {
    return count() <= lesser(block_length<A>, 256) &&
           (!A::uses_positions || loops->reduced.depth() <= 1);
  }

  /// For a second try: calls `visit(offset, part)` for parts that cover the outputs for which
  /// `wanted(i)` holds. An output has the same bits in any part, so a part has the others between
  /// them too.
  template <class Wanted, class Visit>
  void for_each_part(const Wanted& wanted, const Visit& visit) const {
    const std::int64_t unit = size == width ? 1 : width;
    for (std::int64_t begin = 0; begin < size; ++begin) {
      if (!wanted(begin)) continue;
      begin -= begin % unit;
      std::int64_t end = lesser(size, begin + greater(most_retried / unit * unit, unit));
      while (!wanted(end - 1)) --end;
      end += (unit - end % unit) % unit;
      visit(begin, part(begin, end - begin));
      begin = end - 1;
    }
  }

  /// The memory of an output array if it is `T`s that follow each other; else null.
  template <element T>
  [[nodiscard]] T* contiguous(const site& at) const {
    return is_dense({at.data, at.row, at.output}, rows(), width, sizeof(T))
               ? reinterpret_cast<T*>(at.data)
               : nullptr;
  }

  /// Stores the lanes that `result(i, lanes)` gives, as simd/columns.hpp calls it.
  template <element Out, element T = double, class Result>
  void store_lanes(const Result& result, const site& at) const {
    Out* const direct = contiguous<Out>(at);
    Out* const to = direct != nullptr ? direct : scratch(room).take<Out>(size);
    for_each_lanes<T>(size, [&](std::int64_t i, auto lanes)
                                GUARDIV_ALWAYS { store_in(to, i, result(i, lanes)); });
    if (direct == nullptr)
      run_kernel(copier<Out>(), nullptr, rows(), width, {at.data, at.row, at.output},
                 dense(to, width, sizeof(Out)));
  }

  /// Stores `result(i)` for each output.
  template <element Out, class Result>
  void store_each(const Result& result, const site& at) const {
    const plane to{at.data, at.row, at.output};
    for (std::int64_t r = 0, n = rows(), columns = width; r < n; ++r) {
      for (std::int64_t c = 0; c < columns; ++c)
        write(to.at(r, c), convert<Out>(result(r * columns + c)));
    }
  }

 private:
  template <class Table, class A>
  static state_of<Table> identity_of(const A& a) {
    if constexpr (std::same_as<Table, A>) return a.identity();
    if constexpr (!std::same_as<Table, A>) return Table::identity();
  }
};

/// The elements of one output, for a finish that needs their number or must read them again.
struct elements {
  const group& owner;
  std::int64_t index;

  [[nodiscard]] std::int64_t count() const { return owner.count(); }

  /// Calls `visit(first, n, mask, inputs...)` for pieces of them, as arrays of `Ins`. The mask is
  /// null if there is none.
  template <element... Ins, class Visit>
  void for_each_piece(const Visit& visit) const {
    if (count() == 0) return;
    const group one = owner.part(index, 1);
    const site& mask = one.other(reduction_loops::mask);
    const auto lies_in_place = [](const site& at) {
      return at.array == nullptr ||
             (at.array->made == nullptr && at.element == at.array->element_size);
    };
    bool direct = lies_in_place(mask) && one.run_from(0) >= 64;
    for (int k = 0; k < int{sizeof...(Ins)}; ++k) direct = direct && lies_in_place(one.sites[k]);
    for (std::int64_t first = 0, n = 0; first < count(); first += n) {
      scratch room = one.room;
      n = direct ? one.run_from(first) : lesser<std::int64_t>(256, count() - first);
      const auto piece = [&]<class T>(const site& at, T /*type*/) -> const T* {
        if (at.array == nullptr) return nullptr;
        if (lies_in_place(at) && n <= one.run_from(first))
          return reinterpret_cast<const T*>(at.data + one.offset(at, first));
        return reinterpret_cast<const T*>(
            one.fetch(input_as<T, T>(*at.array), at, first, n, false, room).data);
      };
      [&]<int... K>(std::integer_sequence<int, K...>) {
        visit(first, n, piece(mask, std::uint8_t{}), piece(one.sites[K], Ins{})...);
      }
      (std::make_integer_sequence<int, sizeof...(Ins)>{});
    }
  }

  /// Calls `visit(inputs...)` for each that the mask lets through.
  template <element... Ins, class Visit>
  void for_each(const Visit& visit) const {
    for_each_piece<Ins...>([&](std::int64_t /*first*/, std::int64_t n, const std::uint8_t* mask,
                               const Ins*... inputs) {
      for (std::int64_t i = 0; i < n; ++i) {
        if (mask == nullptr || mask[i] != 0) visit(inputs[i]...);
      }
    });
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
