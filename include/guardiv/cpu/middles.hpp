#pragma once

#include <guardiv/cpu/elements.hpp>
#include <guardiv/cpu/select.hpp>
#include <guardiv/math/extrema.hpp>

// Finds the middle two of the elements that are present, for each output of a group.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Those of `rows` outputs from `top` on, with a column for each. If a row has a NaN, so is its
/// `low`.
template <element T>
struct middles {
  std::int64_t top;
  std::int64_t rows;
  plane low;
  plane high;
  /// How many elements each has, or if that is null, all have.
  const uint_like<T>* counts;
  std::int64_t count;

  [[nodiscard]] double count_of(std::int64_t r) const {
    return static_cast<double>(counts == nullptr ? count : static_cast<std::int64_t>(counts[r]));
  }
};

template <element In, presence P>
class middle_search {
 public:
  using T = ranked_t<In>;

  /// Calls `visit(middles, room)` until all outputs have had theirs. Many short rows are sorted
  /// side by side, and any other is searched alone. Unless `lows` is null, the lower middles may
  /// go there.
  template <class Visit>
  static void for_each_part(const group& g, std::byte* lows, const Visit& visit) {
    if (g.count == 0 || g.count > most_sorted || g.size < 8) return search_rows(g, visit);
    sort_parts(g, lows, visit);
  }

 private:
  using order = ranking<T, seek::greatest, false>;
  using Key = typename order::type;
  static constexpr std::int64_t key_bytes = sizeof(Key), lanes = line_bytes / key_bytes;
  /// The keys of several rows take no more.
  static constexpr std::int64_t most_copied_bytes = 1 << 20;

  /// The keys of the elements of a row that are present.
  struct key_list {
    Key* keys;
    std::int64_t count;
    /// It only has to show a NaN.
    Key most;

    void add(std::int64_t n, const std::uint8_t* mask, const In* x) {
      Key* const to = keys;
      std::int64_t kept = count;
      Key top = most;
      for (std::int64_t i = 0; i < n; ++i) {
        const Key key = to[kept] = key_at<Key>(as_bytes(x + i));
        const bool present = !is_absent(key, as_bytes(mask), i);
        kept += int{present};
        // Given a selection, GCC would branch on the data.
        if constexpr (!drops_nan(P)) top = greater(top, static_cast<Key>(key & -int{present}));
      }
      count = kept, most = top;
    }
  };

  template <class Visit>
  static void search_rows(const group& g, const Visit& visit) {
    const std::int64_t together =
        neighbours_in(g, most_copied_bytes / greater<std::int64_t>(g.count * key_bytes, 1));
    const std::int64_t bytes = together * g.count * key_bytes;
    const buffer large = bytes > stage_bytes ? buffer(bytes) : buffer();
    Key* const keys =
        bytes > stage_bytes ? large.get<Key>() : g.room->take<Key>(together * g.count);
    key_list lists[most_neighbours];
    for (std::int64_t top = 0; top < g.size; top += together) {
      const std::int64_t rows = lesser(together, g.size - top);
      for (std::int64_t r = 0; r < rows; ++r) lists[r] = {keys + r * g.count, 0, 0};
      elements{g, g.arrays, top}.for_each_piece<In>(
          [&](std::int64_t r, auto... piece) { lists[r].add(piece...); }, rows);
      for (std::int64_t r = 0; r < rows; ++r) {
        const key_list& row = lists[r];
        const auto middle = row.count > 0 && g.refused == nullptr
                                ? select_middle(row.keys, row.count, *g.room)
                                : middle_keys<Key>{};
        Key low = lower_bits(middle.low, row.most), high = order::bits(middle.high);
        visit(middles<T>{top + r, 1, dense(&low, 0, key_bytes), dense(&high, 0, key_bytes), nullptr,
                         row.count},
              *g.room);
      }
    }
  }

  /// What the sort of some rows reads, and its room.
  struct sorting {
    plane x;
    plane mask;
    const exchange* exchanges;
    const exchange* end;
    std::byte* keys;
  };

  template <class Visit>
  static void sort_parts(const group& g, std::byte* lows, const Visit& visit) {
    const auto count = static_cast<int>(g.count);
    const bool are_few = count >= 3 && count <= 5;
    const auto sort_part = !are_few     ? sort<0>
                           : count == 3 ? sort<3>
                           : count == 4 ? sort<4>
                                        : sort<5>;
    sorting work{};
    if (!are_few) {
      // There are fewer than 12 exchanges for each key.
      auto* const exchanges = g.room->take<exchange>(12 * count);
      work.exchanges = exchanges, work.end = list_exchanges(count, exchanges);
      work.keys = g.room->take(count * line_bytes);
    }
    const area all{0, 0, g.size, count};
    const bool in_place = g.lies_in_place(*g.arrays, all, true) &&
                          (!has_mask(P) || g.lies_in_place(*g.mask(), all, true));
    const std::int64_t most =
        greater(stage_bytes / key_bytes / (in_place ? 2 : greater(count, 2)) & -lanes, lanes);
    for (area part{0, 0, 0, count}; part.r < g.size; part.r += part.rows) {
      part.rows = lesser(most, g.size - part.r);
      scratch room = *g.room;
      // The last lanes step back over others. Before the first row, that takes a line to spare.
      const bool is_narrow = part.rows < lanes;
      const auto fetch = [&](const source& x) {
        return is_narrow ? g.gather(x, part, true, room) : g.fetch(x, part, true, room);
      };
      const auto take = [&] { return room.take(line_bytes + part.rows * key_bytes) + line_bytes; };
      work.x = fetch(*g.arrays);
      if constexpr (has_mask(P)) work.mask = fetch(*g.mask());
      std::byte* const low = lows == nullptr || is_narrow ? take() : lows + part.r * key_bytes;
      const middles<T> found{part.r,
                             part.rows,
                             dense(low, 0, key_bytes),
                             dense(drops_some(P) || count % 2 == 0 ? take() : low, 0, key_bytes),
                             drops_some(P) ? reinterpret_cast<uint_like<T>*>(take()) : nullptr,
                             count};
      sort_part(work, found);
      visit(found, room);
    }
  }

  /// The lanes have a row each. Unless `Count` is 0, those have so many keys, which then stay in
  /// registers. Absent elements get the greatest key and the least in turn, so that they move the
  /// middle by at most half a place.
  template <int Count>
  GUARDIV_WHOLE GUARDIV_NOINLINE static void sort(const sorting& given, const middles<T>& where) {
    using Lanes = std::conditional_t<Count == 0, line<Key, native_arch>, single<Key, native_arch>>;
    using V = std::conditional_t<GUARDIV_SIMD != 0, Lanes, Key>;
    using U = uint_lanes<V>;
    constexpr std::int64_t width = lane_traits<V>::size;
    // Copies, since a store through bytes could otherwise change them.
    sorting work = given;
    middles<T> found = where;
    const int count = Count != 0 ? Count : static_cast<int>(found.count);
    V few[greater(Count, 1)] = {};
    const auto get = [&](std::int64_t i) GUARDIV_LOOP {
      if constexpr (Count != 0) return few[i];
      if constexpr (Count == 0) return load<V>(work.keys + i * line_bytes);
    };
    const auto put = [&](std::int64_t i, const V& key) GUARDIV_LOOP {
      if constexpr (Count != 0) few[i] = key;
      if constexpr (Count == 0) store<Key>(work.keys + i * line_bytes, key);
    };
    const auto put_in_order = [&](exchange e) GUARDIV_LOOP {
      V a = get(e.first), b = get(e.second);
      put(e.first, minimum(a, b)), put(e.second, maximum(a, b));
    };
    for (std::int64_t next = 0; next < found.rows; next += width) {
      const std::int64_t r = lesser(next, found.rows - width);
      V stand_in(limits<Key>::max()), most(limits<Key>::lowest());
      U present(0);
      const auto make_key = [&](int i) GUARDIV_LOOP {
        V key = key_at<V>(work.x.at(0, i) + r * std::int64_t{sizeof(In)});
        if constexpr (drops_some(P)) {
          const auto absent = is_absent(key, work.mask.at(0, i), r);
          most = select(absent, most, maximum(most, key)), key = select(absent, stand_in, key);
          stand_in = V(stand_in ^ only_where(absent, V(-1)));
          present = U(present + only_where(!absent, U(1)));
        }
        put(i, key);
      };
      if constexpr (Count != 0) {
        for_each_index<Count>(make_key);
        for_each_index<most_few_exchanges>(
            [&](int i) GUARDIV_LOOP { put_in_order(few_exchanges<Count>[i]); });
      } else {
        for (int i = 0; i < count; ++i) make_key(i);
        for (const exchange* e = work.exchanges; e != work.end; ++e) put_in_order(*e);
      }
      V low = get((count - 1) / 2), high = get(count / 2);
      if constexpr (drops_some(P)) {
        high = where_negative(stand_in, low, high);
        low = where_negative(stand_in, get(greater(count - 2, 0) / 2), low);
        store<uint_like<T>>(as_bytes(found.counts + r), present);
      } else {
        most = get(count - 1);
      }
      if (drops_some(P) || count % 2 == 0)
        store<Key>(found.high.data + r * key_bytes, order::bits(high));
      store<Key>(found.low.data + r * key_bytes, lower_bits(low, most));
    }
  }

  /// The bits of the lower middle. The greatest key shows a NaN.
  template <class V>
  GUARDIV_LOOP_INLINE static V lower_bits(const V& low, [[maybe_unused]] const V& most) {
    if constexpr (floating<In>) return order::bits(select(order::is_nan_key(most), most, low));
    if constexpr (!floating<In>) return order::bits(low);
  }

  template <class V>
  GUARDIV_LOOP_INLINE static V key_at(const std::byte* from) {
    if constexpr (std::same_as<In, T>) return order::key(load<V>(from));
    if constexpr (!std::same_as<In, T>)
      return order::key(reinterpret<Key>(load<rebind_t<T, V>, In>(from)));
  }

  template <class V>
  GUARDIV_LOOP_INLINE static auto is_absent(const V& key, const std::byte* mask, std::int64_t i) {
    auto absent = V(0) > V(0);
    if constexpr (drops_nan(P)) absent = order::is_nan_key(key);
    if constexpr (has_mask(P)) absent = either(absent, load<V, std::int8_t>(mask + i) == V(0));
    return absent;
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
