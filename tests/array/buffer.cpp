#include <guardiv/array/tensor.hpp>

#include <fstream>
#include <sstream>
#include <string>

#include "support/check.hpp"

#if defined(__linux__)
#include <sys/mman.h>

namespace {

/// Whether the system has been asked for huge pages at an address.
bool wants_huge_pages(const void* at) {
  const auto address = reinterpret_cast<std::uintptr_t>(at);
  std::ifstream maps("/proc/self/smaps");
  bool inside = false;
  for (std::string line; std::getline(maps, line);) {
    if (inside && line.starts_with("VmFlags:")) return line.find(" hg") != std::string::npos;
    std::uintptr_t begin = 0, end = 0;
    char dash = 0;
    if (std::istringstream(line) >> std::hex >> begin >> dash >> end && dash == '-')
      inside = begin <= address && address < end;
  }
  return false;
}

}  // namespace

TEST_CASE("a large tensor asks for huge pages") {
  constexpr std::size_t bytes = 4 << 20;
  void* const own = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(own != MAP_FAILED);
  madvise(own, bytes, MADV_HUGEPAGE);
  const bool system_has_them = wants_huge_pages(own);
  munmap(own, bytes);

  const gd::tensor<std::uint8_t> large({bytes});
  CHECK(wants_huge_pages(large.data() + bytes / 2) == system_has_them);
}
#endif
