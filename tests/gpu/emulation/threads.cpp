// Each thread of a kernel is a fiber. A warp runs until all its threads are at a barrier, and only
// then does the next one start, so a missing barrier shows in one of the two orders.

#include <cuda_runtime.h>

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "threads.hpp"

dim3 threadIdx, blockIdx, blockDim, gridDim;
alignas(16) unsigned char guardiv_shared_memory[emulation::most_shared_bytes];

namespace emulation {

bool backward = false;

namespace {

enum class wait { none, shuffle, block, grid, done };

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "emulation: %s\n", what);
  std::abort();
}

/// Stacks are kept for the next launch.
struct kept_stack {
  static constexpr std::size_t bytes = 128 << 10;

  static std::vector<std::unique_ptr<char[]>>& unused() {
    static std::vector<std::unique_ptr<char[]>> stacks;
    return stacks;
  }

  static boost::context::stack_context allocate() {
    if (unused().empty()) unused().emplace_back(new char[bytes]);
    boost::context::stack_context stack;
    stack.size = bytes, stack.sp = unused().back().release() + bytes;
    unused().pop_back();
    return stack;
  }

  static void deallocate(boost::context::stack_context& stack) {
    // The outermost frames of a fiber never return.
    ASAN_UNPOISON_MEMORY_REGION(static_cast<char*>(stack.sp) - 4096, 4096);
    unused().emplace_back(static_cast<char*>(stack.sp) - bytes);
  }
};

struct thread {
  boost::context::fiber other_side;
  wait at = wait::none;
  unsigned word = 0;
  unsigned partner = 0;
};

thread* current = nullptr;

unsigned wait_at(wait what, unsigned word = 0, unsigned partner = 0) {
  thread& self = *current;
  self.at = what, self.word = word, self.partner = partner;
  self.other_side = std::move(self.other_side).resume();
  return self.word;
}

/// Calls `visit(i)` from `first` to before `last`, in the order of the moment.
template <class Visit>
void in_turn(unsigned first, unsigned last, const Visit& visit) {
  for (unsigned i = first; i < last; ++i) visit(backward ? first + last - 1 - i : i);
}

class thread_block {
 public:
  thread_block(unsigned index, std::size_t shared_bytes, const std::function<void()>& kernel)
      : index_(index), threads_(blockDim.x), fibers_(blockDim.x), shared_(shared_bytes, 0xCD) {
    for (unsigned t = 0; t < blockDim.x; ++t) {
      fibers_[t] = {std::allocator_arg, kept_stack{},
                    [&kernel, self = &threads_[t]](boost::context::fiber&& scheduler) {
                      self->other_side = std::move(scheduler);
                      kernel();
                      self->at = wait::done;
                      return std::move(self->other_side);
                    }};
    }
  }

  /// Runs to the end, or to a barrier of the grid.
  wait run() {
    blockIdx.x = index_;
    std::copy(shared_.begin(), shared_.end(), guardiv_shared_memory);
    do {
      in_turn(0, (blockDim.x + 31) / 32, [&](unsigned warp) { run_warp(32 * warp); });
      unsigned any = 0;
      for (const thread& t : threads_) {
        require(t.at == threads_[0].at, "the threads of a block are at different barriers");
        any |= t.word;
      }
      for (thread& t : threads_) t.word = any;
    } while (threads_[0].at == wait::block);
    std::copy_n(guardiv_shared_memory, shared_.size(), shared_.begin());
    return threads_[0].at;
  }

 private:
  void run_warp(unsigned first) {
    const unsigned last = std::min(first + 32, blockDim.x);
    for (bool shuffles = true; shuffles;) {
      in_turn(first, last, [&](unsigned t) {
        threadIdx.x = t, current = &threads_[t];
        fibers_[t] = std::move(fibers_[t]).resume();
      });
      thread* const warp = &threads_[first];
      shuffles = warp->at == wait::shuffle;
      require(!shuffles || last == first + 32, "a shuffle names threads that do not exist");
      for (unsigned t = 0; t < last - first; ++t) {
        require(warp[t].at == warp->at && warp[t].partner == warp->partner,
                "the threads of a warp have parted");
        if (shuffles && t < (t ^ warp->partner))
          std::swap(warp[t].word, warp[t ^ warp->partner].word);
      }
    }
  }

  unsigned index_;
  std::vector<thread> threads_;
  std::vector<boost::context::fiber> fibers_;
  std::vector<unsigned char> shared_;
};

}  // namespace

void run_grid(dim3 blocks, dim3 threads, std::size_t shared_bytes, bool cooperative,
              const std::function<void()>& kernel) {
  gridDim = blocks, blockDim = threads;
  ASAN_UNPOISON_MEMORY_REGION(guardiv_shared_memory, shared_bytes);
  ASAN_POISON_MEMORY_REGION(guardiv_shared_memory + shared_bytes, most_shared_bytes - shared_bytes);
  std::vector<std::unique_ptr<thread_block>> alive(blocks.x);
  for (unsigned waiting = 1; waiting > 0;) {
    waiting = 0;
    in_turn(0, blocks.x, [&](unsigned b) {
      if (!alive[b]) alive[b] = std::make_unique<thread_block>(b, shared_bytes, kernel);
      alive[b]->run() == wait::grid ? void(++waiting) : alive[b].reset();
    });
    require(waiting == 0 || (cooperative && waiting == blocks.x),
            "a barrier of the grid cannot be passed");
  }
}

void grid_barrier() { wait_at(wait::grid); }

}  // namespace emulation

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)

int __syncthreads_or(int mine) {
  return static_cast<int>(emulation::wait_at(emulation::wait::block, mine != 0 ? 1 : 0));
}

void __syncthreads() { __syncthreads_or(0); }

unsigned __shfl_xor_sync(unsigned /*mask*/, unsigned mine, int distance) {
  return emulation::wait_at(emulation::wait::shuffle, mine, static_cast<unsigned>(distance));
}

void atomicMin(unsigned long long* least, unsigned long long number) {
  *least = std::min(*least, number);
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
