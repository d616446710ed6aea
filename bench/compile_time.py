"""Times compiling small files against their Eigen equivalents.

Usage: compile_time.py INCLUDE_FOLDER... (those of xsimd and Eigen)
"""

import subprocess
import sys
import time
from pathlib import Path

OURS = "#include <guardiv/guardiv.hpp>\nusing A = gd::view<float>;\n"
EIGEN = "#include <Eigen/Core>\nusing A = Eigen::Map<Eigen::ArrayXXf>;\n"
CASES = {
    "one divide and one mean": (
        "gd::divide(a, b, out, gd::guard{}); return gd::mean(out);",
        "out = (b.abs() > 0).select(a / b, 0); return out.mean();",
    ),
    "five formulas": (
        """auto x = gd::lazy(a), y = gd::lazy(b);
        gd::divide(x - y, x + y, out, gd::guard{});
        gd::evaluate(gd::select(x > y, x * 2, y), out);
        gd::evaluate(sqrt(x * x + y * y), out);
        return gd::sum(x * y) + gd::mean(gd::quotient(a, b, gd::guard{}));""",
        """out = ((a + b).abs() > 0).select((a - b) / (a + b), 0);
        out = (a > b).select(a * 2, b);
        out = (a * a + b * b).sqrt();
        return (a * b).sum() + (b.abs() > 0).select(a / b, 0).mean();""",
    ),
}


def seconds_for(start: str, body: str, *flags: str) -> float:
    folders = [Path(__file__).parents[1] / "include", *sys.argv[1:]]
    command = ["g++", "-std=c++20", "-O2", "-c", "-xc++", "-", "-o", "/dev/null", *flags]
    source = f"{start}float work(A a, A b, A out) {{ {body} }}"
    before = time.monotonic()
    subprocess.run([*command, *(f"-I{f}" for f in folders)], input=source.encode(), check=True)
    return time.monotonic() - before


def main() -> None:
    for name, (our_body, their_body) in CASES.items():
        builds = [(EIGEN, their_body), (OURS, our_body), (OURS, our_body, "-DGUARDIV_DISPATCH")]
        turns = [[seconds_for(*build) for build in builds] for _ in range(5)]
        theirs, ours, dispatched = map(min, zip(*turns, strict=True))
        print(f"{name}: Eigen {theirs:.2f} s; ours {ours / theirs:.2f} times that", end=", ")
        print(f"and with dispatch {dispatched / theirs:.2f}")


if __name__ == "__main__":
    main()
