#pragma once

#include <guardiv/policy/execution.hpp>

#include <cfenv>
#include <exception>

namespace guardiv::detail::inline GUARDIV_ABI {

/// Gives this thread another's floating-point mode, for as long as it lives.
class borrowed_mode {
 public:
  borrowed_mode(const std::fenv_t& mode, int& raised) : raised_(raised) {
    std::fegetenv(&own_);
    std::fesetenv(&mode);
  }
  borrowed_mode(const borrowed_mode&) = delete;
  borrowed_mode& operator=(const borrowed_mode&) = delete;

  ~borrowed_mode() {
    __atomic_fetch_or(&raised_, std::fetestexcept(FE_ALL_EXCEPT), __ATOMIC_RELAXED);
    std::fesetenv(&own_);
  }

 private:
  std::fenv_t own_;
  int& raised_;
};

/// An execution policy with its type erased. The default is this thread.
class workers {
 public:
  workers() = default;

  template <execution_policy P>
  explicit workers(const P& policy) : policy_(&policy) {
    constexpr bool runs = requires(const task& work) { policy.run(policy.threads(), work); };
    static_assert(runs || !std::same_as<P, parallel>,
                  "guardiv: gd::parallel needs OpenMP, so link guardiv::openmp or pass -fopenmp.");
    static_assert(runs || std::same_as<P, parallel>,
                  "guardiv: an execution policy needs the members threads() and run(count, task).");
    if constexpr (runs) {
      threads_ = policy.threads();
      run_ = &run_and_rethrow<P>;
    }
  }

  /// How many pieces work on this many bytes is worth, up to `most`. A piece takes several times as
  /// long as waking a thread does.
  [[nodiscard]] int pieces_for(std::int64_t bytes, std::int64_t most) const {
    constexpr std::int64_t least_bytes = 384 << 10;
    if (threads_ <= 1) return 1;
    return static_cast<int>(greater<std::int64_t>(
        lesser(lesser<std::int64_t>(threads_, most), bytes / least_bytes), 1));
  }

  /// Calls `work(begin, end)` for that many even stretches of [0, count). What the earliest of them
  /// throws reaches the caller.
  template <class Work>
  void share(int pieces, std::int64_t count, const Work& work) const {
    if (pieces == 1) return work(std::int64_t{0}, count);
    const auto start = [&](int piece) {
      return count / pieces * piece + lesser<std::int64_t>(piece, count % pieces);
    };

    // Each piece runs in the caller's floating-point mode, and hands back the flags that it raised.
    std::fenv_t mode;
    std::fegetenv(&mode);
    int flags = 0;
    const auto one = [&](int piece) {
      const borrowed_mode borrowed(mode, flags);
      work(start(piece), start(piece + 1));
    };
    run_(policy_, pieces, task(one));
    std::feraiseexcept(flags & ~std::fetestexcept(FE_ALL_EXCEPT));
  }

 private:
  template <class P>
  static void run_and_rethrow(const void* policy, int pieces, const task& work) {
#if defined(__cpp_exceptions)
    std::exception_ptr error;
    int failed = pieces;
    bool busy = false;
    const auto catching = [&](int piece) {
      try {
        work(piece);
      } catch (...) {
        while (__atomic_test_and_set(&busy, __ATOMIC_ACQUIRE)) {
        }
        if (piece < failed) error = std::current_exception();
        failed = lesser(failed, piece);
        __atomic_clear(&busy, __ATOMIC_RELEASE);
      }
    };
    static_cast<const P*>(policy)->run(pieces, task(catching));
    if (error) std::rethrow_exception(error);
#else
    static_cast<const P*>(policy)->run(pieces, work);
#endif
  }

  void (*run_)(const void*, int, const task&) = nullptr;
  const void* policy_ = nullptr;
  int threads_ = 1;
};

/// Refers to the execution policy among `policies`, if there is one.
template <policy... Ps>
workers workers_for(const Ps&... policies) {
  workers result;
  [[maybe_unused]] const auto take = [&]<class P>(const P& p) {
    if constexpr (execution_policy<P>) result = workers(p);
  };
  (take(policies), ...);
  return result;
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
