"""Prints the instructions that typical calls run, and the bytes of code that each compiles to.

Usage: costs.py XSIMD_INCLUDE_FOLDER

Unlike times, these repeat exactly for one compiler and processor. It needs Valgrind and AVX2.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Each call's name, the rows and columns of its arrays, and its code.
CALLS = [
    ("a / b", 1, 16, "gd::divide(a, b, out, gd::guard{})"),
    ("a / row", 128, 384, "gd::divide(a, row, out, gd::guard{})"),
    ("(a - b) / (a + b)", 128, 384, "gd::divide(lazy(a) - b, lazy(a) + b, out, gd::guard{})"),
    ("sum of a row", 1, 384, "gd::sum(a, gd::axes{1}, column)"),
    ("mean of columns", 128, 384, "gd::mean(a, gd::axes{0}, row)"),
    ("masked mean of rows", 128, 384, "gd::mean(a, gd::axes{1}, column, gd::where(lazy(a) != 0))"),
    ("variance of rows", 1024, 32, "gd::variance(a, gd::axes{1}, column)"),
    ("amax of rows", 128, 384, "gd::amax(a, gd::axes{1}, column)"),
    ("layer norm", 4, 384, "gd::layer_norm(a, gd::axes{1}, out, gd::affine(row, row))"),
    ("RMS norm of halves", 128, 384, "gd::rms_norm(halves, gd::axes{1}, halves, gd::affine(row))"),
    ("softmax", 128, 384, "gd::softmax(a, gd::axes{1}, out)"),
    ("int8 by rows", 128, 384, "gd::quantize(a, gd::axes{1}, bytes, column)"),
]

ARRAYS = """
#include <guardiv/array/tensor.hpp>
struct arrays {
  gd::tensor<float> a, b, out, row, column;
  gd::tensor<gd::half> halves;
  gd::tensor<std::int8_t> bytes;
};
void call(arrays& all);
"""

CALL = """
#include <guardiv/guardiv.hpp>
using gd::lazy;
void call(arrays& all) {
  auto& [a, b, out, row, column, halves, bytes] = all;
"""

# The first call pays for dynamic linking, so the second is counted.
MAIN = """
[[gnu::noipa]] void counted(arrays& all) { call(all); asm(""); }
int main(int, char** argv) {
  const gd::dims shape{std::atoi(argv[1]), std::atoi(argv[2])};
  using floats = gd::tensor<float>;
  arrays all{floats(shape), floats(shape), floats(shape), floats({shape[1]}), floats({shape[0]}),
             gd::tensor<gd::half>(shape), gd::tensor<std::int8_t>(shape)};
  for (int i = 0; i < all.a.size(); ++i) {
    all.a.data()[i] = all.row.data()[i % shape[1]] = float(1 + i % 7);
    all.halves.data()[i] = gd::half(all.b.data()[i] = float(1 + i % 5));
  }
  call(all);
  counted(all);
}
"""


def compile_object(source: str, output: Path) -> None:
    folders = [Path(__file__).parents[1] / "include", *sys.argv[1:]]
    flags = ["-std=c++20", "-O2", "-march=x86-64-v3", *(f"-I{folder}" for folder in folders)]
    command = ["g++", *flags, "-c", "-xc++", "-", "-o", str(output)]
    subprocess.run(command, input=ARRAYS + source, text=True, check=True)


def measure(work: Path, valgrind: str, number: int) -> str:
    name, rows, columns, code = CALLS[number]
    program = f"./call{number:02}"
    compile_object(f"{CALL}{code}; }}", work / f"{program}.o")
    subprocess.run(["g++", "main.o", f"{program}.o", "-o", program], cwd=work, check=True)
    size = subprocess.check_output(["size", f"{program}.o"], cwd=work, text=True).split()[6]
    counting = [valgrind, "-q", "--tool=callgrind", "--toggle-collect=counted*"]
    arguments = [f"--callgrind-out-file={program}.out", program, str(rows), str(columns)]
    # The environment moves the stack, and an address near the end of a page costs instructions.
    subprocess.run([*counting, *arguments], cwd=work, env={}, check=True)
    (count,) = re.findall(r"^totals: (\d+)", (work / f"{program}.out").read_text(), re.MULTILINE)
    return f"| {name} | {rows} × {columns} | {int(count):,} | {int(size):,} |"


def main() -> None:
    valgrind = shutil.which("valgrind") or sys.exit("costs.py needs valgrind")
    print("| Call | Size | Instructions | Bytes of code |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        work = Path(folder)
        compile_object(MAIN, work / "main.o")
        for row in pool.map(lambda number: measure(work, valgrind, number), range(len(CALLS))):
            print(row, flush=True)


if __name__ == "__main__":
    main()
