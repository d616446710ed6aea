#pragma once

#include <guardiv/core/abi.hpp>
#include <guardiv/number/bits.hpp>

#include <new>

#if defined(__SANITIZE_ADDRESS__)
#define GUARDIV_CHECKS_ADDRESSES
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define GUARDIV_CHECKS_ADDRESSES
#endif
#endif
#if defined(GUARDIV_CHECKS_ADDRESSES)
#include <sanitizer/asan_interface.h>
#endif

// Memory on the heap. The standard containers' members are inline functions, which files with
// different flags would share, so these stand in for them.

namespace guardiv::detail {

#if defined(__linux__)
// Its header would bring macros such as MAP_TYPE into every file.
int advise_system(void* start, std::size_t bytes, int advice) __asm__("madvise");
#endif

/// Faults on small pages take several times as long as a division into new memory does. The system
/// is free to refuse, and is not asked about less than two pages.
GUARDIV_HOST_INLINE void ask_for_huge_pages([[maybe_unused]] std::byte* block,
                                            [[maybe_unused]] std::size_t bytes) {
#if defined(__linux__)
  constexpr int madv_hugepage = 14;
  constexpr std::size_t page = 2 << 20;
  if (bytes < 2 * page) return;
  const std::size_t before = (0 - reinterpret_cast<std::uintptr_t>(block)) % page;
  advise_system(block + before, (bytes - before) / page * page, madv_hugepage);
#endif
}

/// Has AddressSanitizer report any access from `begin` to `end`, until that memory is freed.
GUARDIV_HOST_INLINE void forbid([[maybe_unused]] std::byte* begin,
                                [[maybe_unused]] std::byte* end) {
#if defined(GUARDIV_CHECKS_ADDRESSES)
  __asan_poison_memory_region(begin, static_cast<std::size_t>(end - begin));
#endif
}

/// Uninitialised memory that starts on a cache line. It takes a line more than it needs, since an
/// aligned allocation takes glibc four times as long.
class buffer {
 public:
  GUARDIV_HOST_INLINE buffer() = default;
  GUARDIV_HOST_INLINE explicit buffer(std::int64_t bytes)
      : block_(static_cast<std::byte*>(::operator new(static_cast<std::size_t>(bytes) + line))) {
    forbid(block_, get()), forbid(get() + bytes, block_ + bytes + line);
    ask_for_huge_pages(get(), static_cast<std::size_t>(bytes));
  }
  GUARDIV_HOST_INLINE buffer(buffer&& other) noexcept { swap(other); }
  GUARDIV_HOST_INLINE buffer& operator=(buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  GUARDIV_HOST_INLINE ~buffer() {
    if (block_ != nullptr) ::operator delete(block_);
  }

  template <class T = std::byte>
  [[nodiscard]] GUARDIV_HOST_INLINE T* get() const {
    return reinterpret_cast<T*>(block_ + (0 - reinterpret_cast<std::uintptr_t>(block_)) % line);
  }

 private:
  static constexpr std::size_t line = 64;

  GUARDIV_HOST_INLINE void swap(buffer& other) noexcept {
    std::byte* const mine = block_;
    block_ = other.block_;
    other.block_ = mine;
  }

  std::byte* block_ = nullptr;
};

/// A list that grows at its end.
template <class T>
requires std::is_trivially_copyable_v<T>
class sequence {
 public:
  GUARDIV_HOST_INLINE sequence() = default;
  GUARDIV_HOST_INLINE sequence(const sequence& other) : size_(other.size_) {
    move_to(other.size_, other);
  }
  GUARDIV_HOST_INLINE sequence(sequence&& other) noexcept { take(other); }
  GUARDIV_HOST_INLINE sequence& operator=(sequence other) noexcept {
    take(other);
    return *this;
  }
  GUARDIV_HOST_INLINE ~sequence() = default;

  [[nodiscard]] GUARDIV_HOST_INLINE std::int64_t size() const { return size_; }
  [[nodiscard]] GUARDIV_HOST_INLINE T* data() const { return memory_.get<T>(); }
  GUARDIV_HOST_INLINE T& operator[](std::int64_t i) const { return data()[i]; }

  GUARDIV_HOST_INLINE void clear() { size_ = 0; }
  GUARDIV_HOST_INLINE void push_back(T value) {
    if (size_ == capacity_) move_to(2 * size_ + 16, *this);
    data()[size_++] = value;
  }

 private:
  GUARDIV_TAGGED void move_to(std::int64_t capacity, const sequence& from) {
    buffer room(capacity * std::int64_t{sizeof(T)});
    if (size_ > 0)
      __builtin_memcpy(room.get(), from.data(), static_cast<std::size_t>(size_) * sizeof(T));
    memory_ = static_cast<buffer&&>(room);
    capacity_ = capacity;
  }

  GUARDIV_HOST_INLINE void take(sequence& other) {
    memory_ = static_cast<buffer&&>(other.memory_);
    size_ = other.size_;
    capacity_ = other.capacity_;
    other.size_ = other.capacity_ = 0;
  }

  buffer memory_;
  std::int64_t size_ = 0;
  std::int64_t capacity_ = 0;
};

}  // namespace guardiv::detail
