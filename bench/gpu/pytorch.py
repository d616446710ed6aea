"""Adds PyTorch's times to the table of gpu_benchmarks, which it reads from standard input."""

import sys
from collections.abc import Callable

import torch
import torch.nn.functional as F

Case = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

# An unguarded division is the least that PyTorch can do for ours.
CASES: dict[str, Case] = {
    "divide": lambda x, y: x / y,
    "sum_of_all": lambda x, y: x.sum(),
    "sum_of_rows": lambda x, y: x.sum(1),
    "sum_of_columns": lambda x, y: x.sum(0),
    "layer_norm": lambda x, y: F.layer_norm(x, y[0].shape, y[0], y[0]),
    "rms_norm": lambda x, y: F.rms_norm(x, y[0].shape, y[0], 1e-5),
    "softmax": lambda x, y: x.softmax(1),
}


def microseconds(case: Case, kind: str, rows: int, columns: int) -> float:
    x, y = torch.randn(2, rows, columns, device="cuda", dtype=getattr(torch, kind))
    calls = 4
    times: list[float] = []
    for _ in range(15):
        start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        for _ in range(calls):
            case(x, y)
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) * 1000 / calls)
    return min(times)


def main() -> None:
    for line in sys.stdin.read().splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if not cells:
            print(line)
        elif cells[0] in CASES:
            time = microseconds(CASES[cells[0]], cells[1], int(cells[2]), int(cells[3]))
            print(f"{line} {time:.0f} |")
        else:
            print(line, "PyTorch |" if cells[0] == "Case" else "--- |")


if __name__ == "__main__":
    main()
