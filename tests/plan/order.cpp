#include <guardiv/plan/order.hpp>

#include <algorithm>
#include <span>
#include <string>

#include "support/check.hpp"

namespace {

/// A tree in parentheses. An empty one is left out, and the order of two makes no difference.
std::string join(const std::string& a, const std::string& b) {
  return a.empty() || b.empty() ? a + b : "(" + std::min(a, b) + " " + std::max(a, b) + ")";
}

std::string neighbours(std::vector<std::string> terms) {
  for (terms.resize(16); terms.size() > 1; terms.resize(terms.size() / 2)) {
    for (std::size_t i = 0; i < terms.size() / 2; ++i)
      terms[i] = join(terms[2 * i], terms[2 * i + 1]);
  }
  return terms[0];
}

}  // namespace

TEST_CASE("the turns of a block make the tree of its lanes, less the absent elements") {
  test::generator random(1);
  for (const std::size_t lanes : {1U, 8U, 16U}) {
    for (std::size_t count = 1; count <= 16 * lanes; ++count) {
      const bool holes = count % 3 == 0;
      std::vector<std::uint8_t> mask(count, 1);
      for (std::size_t e = 0; holes && e + 1 < count; ++e) mask[e] = random.one_in(2) ? 0 : 1;
      std::vector<std::string> sums(lanes);
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        std::vector<std::string> lines;
        for (std::size_t e = lane; e < count; e += lanes)
          lines.push_back(mask[e] != 0 ? std::to_string(e) : "");
        sums[lane] = neighbours(lines);
      }
      for (std::size_t half = lanes / 2; half > 0; half /= 2) {
        for (std::size_t i = 0; i < half; ++i) sums[i] = join(sums[i], sums[i + half]);
      }

      gd::detail::block_tree tree;
      tree.plan(static_cast<int>(count), static_cast<int>(lanes), holes ? mask.data() : nullptr);
      std::vector<std::string> waiting;
      CAPTURE(lanes, count);
      const std::uint8_t* element = tree.elements;
      for (const gd::detail::turn& next : std::span(tree.turns, tree.turns + tree.turn_count)) {
        std::vector<std::string> leaves(next.leaves);
        for (std::string& leaf : leaves) leaf = std::to_string(*element++);
        std::string made;
        for (std::size_t i = next.trees; i < leaves.size(); ++i) made = join(made, leaves[i]);
        for (int size = 2, end = next.trees; end > 0; end &= ~size, size *= 2) {
          if ((end & size) != 0)
            made = join(neighbours({leaves.begin() + (end - size), leaves.begin() + end}), made);
        }
        for (int m = 0; m < next.merges; ++m, waiting.pop_back()) made = join(waiting.back(), made);
        REQUIRE((next.level == waiting.size() && next.level + next.merges <= tree.levels));
        waiting.push_back(made);
      }
      REQUIRE(waiting == std::vector{sums[0]});
    }
  }
}
