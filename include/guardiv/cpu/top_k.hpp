#pragma once

#include <guardiv/cpu/states.hpp>
#include <guardiv/math/extrema.hpp>

// The best k of a row. Few elements of a long row beat the worst of the best so far, so vectors
// look for those. Of a short row many do, so there the lanes have a row each, and nothing branches.

namespace guardiv::detail::inline GUARDIV_ABI {

struct candidate {
  std::int64_t key;
  std::int64_t position;

  [[nodiscard]] GUARDIV_LOOP_INLINE bool is_worse_than(const candidate& other) const {
    return rank() < other.rank();
  }
  /// Of equal keys, the later position is the lower. One comparison of these needs no branch.
  [[nodiscard]] GUARDIV_LOOP_INLINE int128 rank() const {
    return int128{key} << 64 | ~static_cast<std::uint64_t>(position);
  }
};

/// The best so far, as a heap with the worst of them on top once it is full.
struct candidates {
  candidate* heap;
  std::int64_t capacity;
  std::int64_t size = 0;
  /// How many elements of the row have been offered or passed over.
  std::int64_t seen = 0;

  /// Puts `next` in the place of entry `hole`, and lets it sink among the first `end`.
  GUARDIV_LOOP_INLINE void sink(std::int64_t hole, const candidate next, std::int64_t end) const {
    for (std::int64_t child = 2 * hole + 1; child < end; hole = child, child = 2 * hole + 1) {
      child += heap[lesser(child + 1, end - 1)].is_worse_than(heap[child]) ? 1 : 0;
      if (!heap[child].is_worse_than(next)) break;
      heap[hole] = heap[child];
    }
    heap[hole] = next;
  }

  GUARDIV_LOOP_INLINE void offer(const candidate& next) {
    if (size == capacity) {
      if (next.key > heap->key) sink(0, next, size);
      return;
    }
    heap[size++] = next;
    for (std::int64_t i = size == capacity ? size / 2 : 0; i-- > 0;) sink(i, heap[i], size);
  }

  /// Leaves the best first.
  void sort() const {
    for (std::int64_t end = size - 1; end > 0; --end) {
      const candidate last = heap[end];
      heap[end] = *heap;
      sink(0, last, end);
    }
  }
};

/// Offers a row of `In` to the `candidates` that are the output. The second input is a mask, or
/// null.
template <element In, element T, bool SkipNan>
struct top_k_kernel {
  using keys = ranking<T, seek::greatest, SkipNan>;

  template <class Arch>
  GUARDIV_WHOLE static void run(const tile& t) {
    using V = line<T, Arch>;
    using K = int_lanes<V>;
    constexpr std::int64_t lanes = lane_traits<V>::size;
    auto best = read<candidates>(t.output().data);
    const std::byte* const row = t.input().data;
    const auto* const mask = reinterpret_cast<const std::uint8_t*>(t.inputs[1].data);
    const std::int64_t n = t.columns;
    const auto key_at = [&]<class Lanes>(std::int64_t i, Lanes*) GUARDIV_LOOP {
      return keys::key(
          reinterpret<typename keys::type>(load<Lanes, In>(row + i * std::int64_t{sizeof(In)})));
    };
    for (std::int64_t i = 0; i < n;) {
      // Bit j says that element i + j is worth a look.
      std::uint64_t hits = 1;
      std::int64_t step = 1;
      if (best.size == best.capacity && n >= 2 * lanes) {
        const K worst(static_cast<typename keys::type>(best.heap->key));
        const auto beats = [&](std::int64_t at) GUARDIV_LOOP {
          return key_at(at, static_cast<V*>(nullptr)) > worst;
        };
        while (i + 4 * lanes <= n && !any_lane(beats(i) | beats(i + lanes))) i += 2 * lanes;
        // The last step goes back over others.
        const std::int64_t start = lesser(i, n - 2 * lanes);
        hits = (lane_bits(beats(start)) | lane_bits(beats(start + lanes)) << lanes) >> (i - start);
        step = 2 * lanes;
      }
      for (; hits != 0; hits &= hits - 1) {
        const std::int64_t at = i + __builtin_ctzll(hits);
        const auto key = keys::tied(key_at(at, static_cast<T*>(nullptr)));
        if ((mask == nullptr || mask[at] != 0) && !(SkipNan && keys::is_nan_key(key)))
          best.offer({key, best.seen + at});
      }
      i += step;
    }
    best.seen += n;
    write(t.output().data, best);
  }
};

/// The same for each column of a tile, which has at least a line of them. The parameter is k. The
/// outputs get a row of keys and one of positions for each rank, with -1 where nothing has that.
template <element In, element T, bool SkipNan>
struct top_k_across_kernel {
  using keys = ranking<T, seek::greatest, SkipNan>;
  using Key = typename keys::type;

  template <class Arch>
  GUARDIV_WHOLE static void run(const tile& given) {
    using K = line<Key, Arch>;
    constexpr std::int64_t lanes = lane_traits<K>::size;
    const tile t = given;
    const auto k = parameters_of<std::int64_t>(t);
    const plane x = t.inputs[0], mask = t.inputs[1];
    for (std::int64_t next = 0; next < t.columns; next += lanes) {
      const std::int64_t c = lesser(next, t.columns - lanes);
      const plane best = t.outputs[0].from(0, c), places = t.outputs[1].from(0, c);
      for (std::int64_t j = 0; j < k; ++j)
        store<Key>(best.at(j), K(limits<Key>::lowest())), store<Key>(places.at(j), K(-1));
      // The last element comes first, and each goes before its equals.
      for (std::int64_t i = t.rows - 1; i >= 0; --i) {
        const K key = keys::tied(keys::key(reinterpret<Key>(load<line<T, Arch>, In>(x.at(i, c)))));
        auto absent = K(0) > K(0);
        if constexpr (SkipNan) absent = keys::is_nan_key(key);
        if (mask.data != nullptr) absent = absent | (load<K, std::uint8_t>(mask.at(i, c)) == K(0));
        // From the rank that it takes on, each entry moves down by one.
        K moving = key, position(static_cast<Key>(i));
        for (std::int64_t j = 0, ranks = lesser(k, t.rows - i); j < ranks; ++j) {
          const K old = load<K>(best.at(j)), old_position = load<K>(places.at(j));
          const auto stays = (old > key) | absent;
          store<Key>(best.at(j), select(stays, old, moving));
          store<Key>(places.at(j), select(stays, old_position, position));
          moving = select(stays, moving, old), position = select(stays, position, old_position);
        }
      }
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
