// What must hold under -Ofast and -fno-exceptions. With an argument, it makes an error.

#include <guardiv/guardiv.hpp>

#include <cfenv>
#include <vector>

#if defined(EXACT)
const float refused = gd::sum(std::vector<float>{}, gd::exact);
#endif

int main(int argc, char** /*argv*/) {
  const float nan = gd::limits<float>::quiet_nan();
  const std::size_t n = 36 + static_cast<std::size_t>(argc);
  std::vector<float> b(n, 2);
  b[3] = b[36] = nan;
  b[4] = b[35] = 0;
  std::vector<float> q(n);
  if (argc > 1) gd::divide(1, b, q, gd::checked{});

  std::feclearexcept(FE_ALL_EXCEPT);
  gd::divide(std::vector<float>(n, 6), b, q, gd::guard{0, 7});
  bool right = std::fetestexcept(FE_INVALID | FE_DIVBYZERO) == 0;
  right = right && q[2] == 3 && q[3] == 7 && q[4] == 7 && q[35] == 7 && q[36] == 7;
  right = right && gd::divide(1.0F, b[3], gd::guard{0, 7}) == 7;
  right = right && gd::sum(b, gd::skip_nan) == 66 && gd::amax(b, gd::skip_nan) == 2 &&
          gd::argmax(b) == 3;

  const auto x = gd::lazy(b);
  right = right && gd::count(isnan(min(x, 1))) == 2 && gd::count(isnan(max(x, 1))) == 2 &&
          gd::count(isnan(min(1, x))) == 2 && gd::count(isnan(max(1, x))) == 2;

  std::vector<std::int16_t> top;
  std::vector<std::int16_t> bottom;
  for (int i = 0; i < 300 * 299; ++i) {
    top.push_back(static_cast<std::int16_t>(i / 299));
    bottom.push_back(static_cast<std::int16_t>(i % 299 + 1));
  }
  const auto whole = gd::divide(top, bottom);
  for (std::size_t i = 0; i < top.size(); ++i)
    right = right && whole.data()[i] == top[i] / bottom[i];
  right = right && gd::divide(top, 1)(2 * 299) == 2 &&
          gd::divide(std::vector(n, 169), std::vector(n, 13))(0) == 13;
  return right ? 0 : 1;
}
