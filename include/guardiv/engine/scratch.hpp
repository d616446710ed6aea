#pragma once

#include <guardiv/array/buffer.hpp>
#include <guardiv/engine/tuning.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// What is left of a call's working memory. Whatever is taken from a copy is free again once that
/// copy is gone, so passing it by value lends it.
class scratch {
 public:
  scratch(std::byte* memory, std::int64_t bytes) : next_(memory), left_(bytes) {}

  [[nodiscard]] std::int64_t left() const { return left_; }

  /// Room for `count` values, from the start of a cache line.
  template <class T = std::byte>
  T* take(std::int64_t count) {
    const std::int64_t bytes = (count * std::int64_t{sizeof(T)} + 63) & -64;
    if ((left_ -= bytes) < 0) __builtin_trap();  // The sizes of engine/tuning.hpp rule this out.
    next_ += bytes;
    return reinterpret_cast<T*>(next_ - bytes);
  }

 private:
  std::byte* next_;
  std::int64_t left_;
};

/// The working memory itself, for the stack of a function that is not inlined.
struct scratch_memory {
  scratch_memory() {}  // NOLINT(modernize-use-equals-default): never cleared.

  scratch all() { return {bytes, scratch_bytes}; }

  alignas(64) std::byte bytes[scratch_bytes];
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
