#pragma once

#include <guardiv/core/error.hpp>
#include <guardiv/number/convert.hpp>
#include <guardiv/policy/select.hpp>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace guardiv {

/// One call's work, cut into numbered pieces. Calling it never throws.
class task {
 public:
  template <class F>
  requires(!std::same_as<F, task>) GUARDIV_HOST_INLINE explicit task(const F& f)
      : call_(&call<F>), self_(&f) {}

  GUARDIV_HOST_INLINE void operator()(int piece) const { call_(self_, piece); }

 private:
  template <class F>
  GUARDIV_TAGGED static void call(const void* self, int piece) {
    (*static_cast<const F*>(self))(piece);
  }

  void (*call_)(const void*, int);
  const void* self_;
};

/// Says where a call's pieces run. `threads()` is the most pieces worth making, and `run(count,
/// task)` calls `task(0)` to `task(count - 1)`, in any order or at once, and returns when all have.
template <class P>
concept execution_policy = policy_of<P, kind::execution>;

namespace detail {

GUARDIV_HOST_INLINE int to_threads(std::integral auto count) {
  if (count < 1 || !holds<int>(count)) {
    raise<std::invalid_argument>("guardiv: a number of threads must be at least 1 and fit an int");
  }
  return static_cast<int>(count);
}

template <class Executor>
struct executor_policy {
  using policy_kind = kind::execution;
  Executor* executor;
  int count;

  [[nodiscard]] GUARDIV_HOST_INLINE int threads() const { return count; }
  GUARDIV_HOST_INLINE void run(int pieces, const task& work) const { (*executor)(pieces, work); }
};

}  // namespace detail

/// Runs on OpenMP, with all its threads unless given a number.
class parallel {
 public:
  using policy_kind = kind::execution;

  GUARDIV_HOST_INLINE parallel() = default;
  GUARDIV_HOST_INLINE explicit parallel(std::integral auto threads)
      : threads_(detail::to_threads(threads)) {}

#if defined(_OPENMP)
  [[nodiscard]] GUARDIV_HOST_INLINE int threads() const {
    return threads_ == 0 ? omp_get_max_threads() : threads_;
  }

  GUARDIV_TAGGED static void run(int pieces, const task& work) {
#pragma omp parallel for num_threads(pieces) schedule(static)
    for (int piece = 0; piece < pieces; ++piece) work(piece);
  }
#endif

 private:
#if defined(__clang__)
  [[maybe_unused]]  // Without OpenMP it is, and only Clang minds.
#endif
  int threads_ = 0;
};

/// Runs on the caller's own threads: `executor(count, task)` is to do what an execution policy's
/// `run` does, for a count of at most `threads`. The policy refers to the executor, and does not
/// own it.
template <class Executor, std::integral Count = int>
requires std::invocable<Executor&, int, task>
[[nodiscard]] GUARDIV_HOST_INLINE auto parallel_on(Executor&& executor, Count threads = 16) {
  return detail::executor_policy<std::remove_reference_t<Executor>>{&executor,
                                                                    detail::to_threads(threads)};
}

}  // namespace guardiv
