#pragma once

#include <guardiv/array/buffer.hpp>
#include <guardiv/cpu/tuning.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// Blocks on the heap that working memory goes on in when it is full. Each starts with the link to
/// the next, and is used again for the rest of the call.
struct scratch_link {
  buffer block;
  std::int64_t bytes = 0;

  scratch_link() = default;
  scratch_link(const scratch_link&) = delete;
  scratch_link& operator=(const scratch_link&) = delete;
  GUARDIV_HOST_INLINE ~scratch_link() {
    if (bytes > 0) free_next();
  }

  // The standard library's placement is an inline function, which files with different flags would
  // share.
  static void* operator new(std::size_t /*size*/, std::byte* place) noexcept { return place; }
  static void operator delete(void* /*link*/, std::byte* /*place*/) {}

  [[nodiscard]] scratch_link* next() const { return block.get<scratch_link>(); }

  GUARDIV_COLD void free_next() const { next()->~scratch_link(); }

  /// The link to a block with this much room. One that is too small is passed over.
  GUARDIV_NOINLINE scratch_link& reserve(std::int64_t needed) {
    if (bytes > 0) return bytes >= needed ? *this : next()->reserve(needed);
    block = buffer(line_bytes + needed);
    new (block.get()) scratch_link;
    bytes = needed;
    return *this;
  }
};

/// What is left of a call's working memory. Whatever is taken from a copy is free again once that
/// copy is gone, so passing it by value lends it.
class scratch {
 public:
  scratch(std::byte* memory, std::int64_t bytes, scratch_link& more)
      : next_(memory), left_(bytes), more_(&more) {}

  explicit scratch(scratch_link& heap, std::int64_t bytes = scratch_bytes) {
    const scratch_link& link = heap.reserve(bytes);
    *this = {link.block.get() + line_bytes, link.bytes, *link.next()};
  }

  /// Field by field, since `take` has often just written them.
  GUARDIV_HOST_INLINE scratch(const scratch& other)
      : next_(other.next_), left_(apart(other.left_)), more_(other.more_) {}
  scratch& operator=(const scratch&) = default;
  ~scratch() = default;

  /// What can be taken before the heap is needed.
  [[nodiscard]] std::int64_t left() const { return left_; }

  /// Room for `count` values, from the start of a cache line.
  template <class T = std::byte>
  GUARDIV_HOST_INLINE T* take(std::int64_t count) {
    const std::int64_t bytes = (count * std::int64_t{sizeof(T)} + 63) & -64;
    if (__builtin_expect(bytes > left_, 0)) go_on_in_heap(bytes);
    left_ -= bytes;
    next_ += bytes;
    return reinterpret_cast<T*>(next_ - bytes);
  }

 private:
  GUARDIV_COLD void go_on_in_heap(std::int64_t bytes) {
    *this = scratch(*more_, bytes + scratch_bytes);
  }

  std::byte* next_;
  std::int64_t left_;
  scratch_link* more_;
};

template <class Work>
GUARDIV_NOINLINE void with_scratch_on_stack(scratch_link& heap, const Work& work) {
  alignas(64) std::byte memory[scratch_bytes];
  work(scratch(memory, scratch_bytes, heap));
}

/// Calls `work(scratch)` for a call whose formulas have this many arrays.
template <class Work>
void with_scratch(int formula_arrays, const Work& work) {
  scratch_link heap;
  if (formula_arrays > most_arrays_beside_scratch) return work(scratch(heap));
  with_scratch_on_stack(heap, work);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
