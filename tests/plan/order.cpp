#include <guardiv/plan/order.hpp>

#include <numeric>

#include "support/check.hpp"

TEST_CASE("the branches of a block are one tree of all its elements, no more than 8 deep") {
  struct subtree {
    std::vector<int> elements;
    int depth;
  };
  for (const int lanes : {1, 8, 16}) {
    for (int count = 1; count <= 16 * lanes; ++count) {
      CAPTURE(lanes, count);
      std::vector<subtree> stack;
      gd::detail::for_each_branch(count, lanes, [&](const int* elements, int leaves, int merges) {
        subtree next{{elements, elements + leaves}, leaves == 0 ? 0 : std::ilogb(leaves)};
        REQUIRE((std::ssize(stack) >= merges && std::ssize(stack) <= gd::detail::deepest_stack));
        for (int m = 0; m < merges; ++m, stack.pop_back()) {
          next.depth = std::max(next.depth, stack.back().depth) + 1;
          next.elements.insert(next.elements.end(), stack.back().elements.begin(),
                               stack.back().elements.end());
        }
        stack.push_back(next);
      });
      REQUIRE(stack.size() == 1);
      std::vector<int> all(static_cast<std::size_t>(count));
      std::iota(all.begin(), all.end(), 0);
      std::sort(stack[0].elements.begin(), stack[0].elements.end());
      CHECK((stack[0].elements == all && stack[0].depth <= 8));
    }
  }
}
