#pragma once

#include <guardiv/core/abi.hpp>
#include <guardiv/number/bits.hpp>

#include <new>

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

/// Uninitialised memory that starts on a cache line.
class buffer {
 public:
  GUARDIV_HOST_INLINE buffer() = default;
  GUARDIV_HOST_INLINE explicit buffer(std::int64_t bytes)
      : data_(::operator new(static_cast<std::size_t>(bytes), alignment)) {
    ask_for_huge_pages(get(), static_cast<std::size_t>(bytes));
  }
  GUARDIV_HOST_INLINE buffer(buffer&& other) noexcept { swap(other); }
  GUARDIV_HOST_INLINE buffer& operator=(buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  GUARDIV_HOST_INLINE ~buffer() {
    if (data_ != nullptr) ::operator delete(data_, alignment);
  }

  template <class T = std::byte>
  [[nodiscard]] GUARDIV_HOST_INLINE T* get() const {
    return static_cast<T*>(data_);
  }

 private:
  static constexpr std::align_val_t alignment{64};

  GUARDIV_HOST_INLINE void swap(buffer& other) noexcept {
    void* const mine = data_;
    data_ = other.data_;
    other.data_ = mine;
  }

  void* data_ = nullptr;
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
