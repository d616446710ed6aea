// Arrays that end where a page does, before one that is not mapped. Emulators fault on a masked
// access that reaches it, as AMD's processors may.

#include <guardiv/guardiv.hpp>

#include <sys/mman.h>
#include <unistd.h>

template <class T>
bool run(std::byte* end) {
  bool right = true;
  for (int n = 1; n < 70; ++n) {
    const gd::view x(reinterpret_cast<T*>(end) - n, {n});
    gd::fill(x, 6);
    gd::divide(x, 2, x);
    gd::divide(x, x, x, gd::checked{});
    right = right && gd::mean(x) == 1 && gd::argmax(x) == 0 &&
            gd::mean(x.unsqueeze(0), gd::axes{0})(n - 1) == 1 &&
            gd::median(x.unsqueeze(0), gd::axes{0})(n - 1) == 1;
    for (int step = 2; step <= 3; ++step) {
      const auto some = x.slice(0, (n - 1) % step, n, step);
      right = right && gd::mean(some) == 1 && gd::amax(some.unsqueeze(0), gd::axes{0})(0) == 1;
    }
  }
  return right;
}

int main() {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* pages = mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::byte* const end = static_cast<std::byte*>(pages) + page;
  return munmap(end, page) == 0 && run<float>(end) && run<double>(end) && run<int>(end) ? 0 : 1;
}
