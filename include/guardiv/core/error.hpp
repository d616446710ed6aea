#pragma once

#include <guardiv/core/abi.hpp>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace guardiv {

/// Shapes, strides or axes that the call cannot use.
class shape_error : public std::invalid_argument {
 public:
  GUARDIV_HOST_INLINE explicit shape_error(const char* what) : std::invalid_argument(what) {}
  GUARDIV_HOST_INLINE explicit shape_error(const std::string& what) : std::invalid_argument(what) {}
};

/// A denominator that `checked` refused.
class division_error : public std::domain_error {
 public:
  GUARDIV_HOST_INLINE division_error(const char* what, std::int64_t index)
      : std::domain_error(what), index_(index) {}

  /// The first refused position in the denominator, in row-major order.
  [[nodiscard]] GUARDIV_HOST_INLINE std::int64_t index() const noexcept { return index_; }

 private:
  std::int64_t index_;
};

}  // namespace guardiv

namespace guardiv::detail::inline GUARDIV_ABI {

/// Throws `Error`, or prints `what` and stops where there are no exceptions. It is not `constexpr`,
/// so reaching it in a constant expression is a compile error.
template <class Error, class... Details>
[[noreturn]] GUARDIV_NOINLINE GUARDIV_HOST_DEVICE void raise(const char* what,
                                                             [[maybe_unused]] Details... details) {
#if defined(__CUDA_ARCH__)
  printf("%s\n", what);
  __trap();
#elif defined(__cpp_exceptions)
  throw Error(what, details...);
#else
  std::fprintf(stderr, "%s\n", what);
  std::abort();
#endif
}

/// The text of an error, built without the heap.
class message {
 public:
  explicit message(const char* function) { *this << "guardiv::" << function << ": "; }

  GUARDIV_NOINLINE message& operator<<(const char* text) {
    while (*text != '\0' && length_ + 1 < sizeof text_) text_[length_++] = *text++;
    return *this;
  }

  GUARDIV_NOINLINE message& operator<<(std::int64_t number) {
    char digits[24];
    std::snprintf(digits, sizeof digits, "%lld", static_cast<long long>(number));
    return *this << digits;
  }

  [[nodiscard]] const char* c_str() const { return text_; }

 private:
  char text_[1024] = {};
  std::size_t length_ = 0;
};

template <class Error, class... Parts>
[[noreturn]] GUARDIV_COLD void fail_with(const char* function, const Parts&... parts) {
  message text(function);
  (text << ... << parts);
  raise<Error>(text.c_str());
}

/// Texts of all lengths share one function.
template <class Error, class... Parts>
[[noreturn]] GUARDIV_HOST_INLINE void fail(const char* function, const Parts&... parts) {
  fail_with<Error, std::decay_t<const Parts>...>(function, parts...);
}

[[noreturn]] GUARDIV_NOINLINE GUARDIV_HOST_DEVICE inline void refuse_overflow(
    const char* function) {
  const char* cause = "the result does not fit its integer type";
#if defined(__CUDA_ARCH__)
  printf("guardiv::%s: ", function);
  raise<std::overflow_error>(cause);
#else
  fail<std::overflow_error>(function, cause);
#endif
}

[[noreturn]] GUARDIV_NOINLINE GUARDIV_HOST_DEVICE inline void refuse_division(const char* function,
                                                                              std::int64_t index,
                                                                              bool overflows) {
  const char* cause = overflows ? " is -1 and its numerator the lowest integer, which overflows"
                                : " is zero, NaN or within epsilon of zero";
#if defined(__CUDA_ARCH__)
  printf("guardiv::%s: the denominator at index %lld", function, static_cast<long long>(index));
  raise<division_error>(cause, index);
#else
  message text(function);
  text << "the denominator at index " << index << cause;
  raise<division_error>(text.c_str(), index);
#endif
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
