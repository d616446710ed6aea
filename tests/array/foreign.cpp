#include <guardiv/ops/sum.hpp>

#include "support/check.hpp"

using namespace test;

namespace {

/// A contiguous range that is a matrix, in column-major order.
struct matrix : std::vector<float> {
  using vector::vector;
  static int rows() { return 2; }
  [[nodiscard]] int cols() const { return static_cast<int>(size()) / 2; }
  const float& operator()(int i, int j) const { return data()[2 * j + i]; }
};

/// One that does not say where its elements are.
struct block : std::vector<float> {
  std::vector<int> extents;
  [[nodiscard]] const std::vector<int>& shape() const { return extents; }
};

}  // namespace

TEST_CASE("a range that has a shape is seen with it, or refused") {
  CHECK(values(gd::sum(matrix{1, 4, 2, 5, 3, 6}, gd::axes{0})) == list{5, 7, 9});
  CHECK(gd::sum(block{{1, 2, 3, 4}, {4}}) == 10);
  CHECK_THROWS_WITH(gd::sum(block{{1, 2, 3, 4}, {2, 2}}),
                    ContainsSubstring("has shape (2, 2) in an unknown order"));
}
