#include "support/check.hpp"

#include <cfenv>
#include <cstdlib>
#include <new>
#include <sstream>

namespace {

thread_local std::int64_t allocation_count = 0;
thread_local std::int64_t allocation_bytes = 0;

void* allocate(std::size_t size, std::size_t alignment) {
  ++allocation_count;
  allocation_bytes += static_cast<std::int64_t>(size);
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, size) != 0) throw std::bad_alloc();
  return memory;
}

}  // namespace

void* operator new(std::size_t size) { return allocate(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size);
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  return allocate(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

namespace test {

void require_close(const gd::dims& shape, const by_index& actual, const by_index& expected,
                   const by_index& bound) {
  for_each_index(shape, [&](const gd::dims& index) {
    const real got = actual(index);
    const real want = expected(index);
    if (same(got, want) || (bound && std::isfinite(want) && std::fabs(got - want) <= bound(index)))
      return;
    std::ostringstream text;
    text.precision(21);
    text << "at " << index << ": got " << got << ", expected " << want;
    FAIL(text.str());
  });
  SUCCEED();
}

std::int64_t refused_index(const std::function<void()>& call) {
  try {
    call();
  } catch (const gd::division_error& error) {
    return error.index();
  }
  return -1;
}

std::int64_t allocations(const std::function<void()>& call) {
  const std::int64_t before = allocation_count;
  call();
  return allocation_count - before;
}

std::int64_t allocated_bytes(const std::function<void()>& call) {
  const std::int64_t before = allocation_bytes;
  call();
  return allocation_bytes - before;
}

int raised_flags(const std::function<void()>& call) {
  std::feclearexcept(FE_ALL_EXCEPT);
  call();
  return std::fetestexcept(FE_INVALID | FE_DIVBYZERO);
}

reduction_case::reduction_case(generator& random)
    : shape(random.shape()),
      axes(random.axes(shape.size())),
      reduced(static_cast<std::size_t>(shape.size())) {
  for (const std::int64_t axis : axes)
    reduced[static_cast<std::size_t>(axis < 0 ? axis + shape.size() : axis)] = true;
  const bool keep = random.one_in(2);
  for (std::size_t i = 0; i < reduced.size(); ++i) {
    if (keep || !reduced[i]) out_shape.push_back(reduced[i] ? 1 : shape[i]);
  }
}

std::vector<gd::dims> reduction_case::members(const gd::dims& index) const {
  gd::dims box = shape;
  for (std::size_t i = 0; i < reduced.size(); ++i) box[i] = reduced[i] ? shape[i] : 1;
  std::vector<gd::dims> result;
  for_each_index(box, [&](gd::dims member) {
    for (std::size_t i = 0, j = 0; i < reduced.size(); ++i) {
      if (!reduced[i]) member[i] = index[j];
      if (!reduced[i] || index.size() == shape.size()) ++j;
    }
    result.push_back(member);
  });
  return result;
}

}  // namespace test
