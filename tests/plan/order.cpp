#include <guardiv/plan/order.hpp>

#include "support/check.hpp"

TEST_CASE("the turns of a block have each element once, and no subtree starts with a gap") {
  using gd::detail::block_tree;
  for (const int lanes : {8, 16}) {
    for (int count = 1; count <= 16 * lanes; ++count) {
      CAPTURE(lanes, count);
      const block_tree tree(count, lanes);
      std::vector<int> seen(static_cast<std::size_t>(count));
      for (int leaf = 0; leaf < tree.turns() * tree.leaves(); ++leaf) {
        const int own = leaf % tree.leaves();
        const int index = tree.index(leaf - own) + tree.index(own);
        if (index >= count) continue;
        ++seen[static_cast<std::size_t>(index)];
        REQUIRE(tree.index(leaf & (leaf - 1)) <= index);
      }
      REQUIRE(seen == std::vector<int>(seen.size(), 1));
    }
  }
}
