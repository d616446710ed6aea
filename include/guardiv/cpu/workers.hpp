#pragma once

#include <guardiv/cpu/scratch.hpp>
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

/// `gd::on_gpu`, which only guardiv/gpu.hpp knows by name.
template <class P>
concept device_policy = requires {
  typename std::remove_cvref_t<P>::device_queue;
};

template <class... Ps>
inline constexpr bool on_device = (device_policy<Ps> || ...);

/// An execution policy with its type erased. The default is this thread.
class workers {
 public:
  workers() = default;

  template <execution_policy P>
  explicit workers(const P& policy) : policy_(&policy) {
    constexpr bool runs = requires(const task& work) { policy.run(policy.threads(), work); };
    static_assert(runs || !std::same_as<P, parallel>,
                  "guardiv: gd::parallel needs OpenMP, so link guardiv::openmp or pass -fopenmp.");
    static_assert(!device_policy<P>, "guardiv: this function does not run under gd::on_gpu.");
    static_assert(runs || std::same_as<P, parallel> || device_policy<P>,
                  "guardiv: an execution policy needs the members threads() and run(count, task).");
    if constexpr (runs) {
      threads_ = policy.threads();
      share_ = &share_on<P>;
    }
  }

  [[nodiscard]] bool is_one() const { return threads_ <= 1; }

  /// How many pieces work on this many bytes is worth, up to `most`.
  [[nodiscard]] int pieces_for(std::int64_t bytes, std::int64_t most) const {
    if (is_one()) return 1;
    return static_cast<int>(greater<std::int64_t>(
        lesser(lesser<std::int64_t>(threads_, most), bytes / threshold.shared_bytes), 1));
  }

  /// Calls `work(begin, end, scratch)` for that many even stretches of [0, count). What the
  /// earliest of them throws reaches the caller. The first gets `room`, and the others their own on
  /// the heap, since one of them may run on a stack that holds `room` already.
  template <class Work>
  void share(int pieces, std::int64_t count, scratch room, const Work& work) const {
    const stretch_work erased = [](const void* self, std::int64_t begin, std::int64_t end,
                                   scratch own) {
      (*static_cast<const Work*>(self))(begin, end, own);
    };
    if (pieces == 1) return erased(&work, 0, count, room);
    share_(policy_, pieces, count, room, erased, &work);
  }

 private:
  using stretch_work = void (*)(const void*, std::int64_t, std::int64_t, scratch);

  template <class P>
  static void share_on(const void* policy, int pieces, std::int64_t count, scratch room,
                       stretch_work work, const void* self) {
    const auto start = [&](int piece) {
      return count / pieces * piece + lesser<std::int64_t>(piece, count % pieces);
    };
    // Each piece runs in the caller's floating-point mode, and hands back the flags that it raised.
    std::fenv_t mode;
    std::fegetenv(&mode);
    int flags = 0;
    const auto one = [&](int piece) {
      const borrowed_mode borrowed(mode, flags);
      scratch_link own;
      work(self, start(piece), start(piece + 1), piece == 0 ? room : scratch(own));
    };
    run_and_rethrow(*static_cast<const P*>(policy), pieces, task(one));
    std::feraiseexcept(flags & ~std::fetestexcept(FE_ALL_EXCEPT));
  }

  template <class P>
  static void run_and_rethrow(const P& policy, int pieces, const task& work) {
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
    policy.run(pieces, task(catching));
    if (error) std::rethrow_exception(error);
#else
    policy.run(pieces, work);
#endif
  }

  void (*share_)(const void*, int, std::int64_t, scratch, stretch_work, const void*) = nullptr;
  const void* policy_ = nullptr;
  int threads_ = 1;
};

inline constexpr workers this_thread;

/// Refers to the execution policy among `policies`, if there is one.
template <class... Ps>
GUARDIV_HOST_INLINE workers workers_for(const Ps&... policies) {
  workers result;
  [[maybe_unused]] const auto take = [&]<class P>(const P& p) {
    if constexpr (execution_policy<P>) result = workers(p);
  };
  (take(policies), ...);
  return result;
}

/// Where a call runs: on `workers`, or on the queue of a device. The executor's functions are
/// overloaded on that.
template <class... Ps>
GUARDIV_HOST_INLINE auto runner_for([[maybe_unused]] const char* function, const Ps&... policies) {
  if constexpr (on_device<Ps...>) {
    const auto device = pick<kind::execution>(0, policies...);
    return typename decltype(device)::device_queue{function, device.stream};
  } else {
    return workers_for(policies...);
  }
}

template <class... Ps>
using runner_t = decltype(runner_for("", std::declval<const Ps&>()...));

template <class... Ps>
constexpr auto require_host_result() {
  static_assert(!on_device<Ps...>,
                "guardiv: a tensor is in the host's memory, so under gd::on_gpu pass an out.");
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
