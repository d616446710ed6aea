"""Adds PyTorch's times to the table of gpu_benchmarks, which it reads from standard input."""

import sys
from collections.abc import Callable

import torch
import torch.nn.functional as F

# Two arrays of one shape, and the axes.
Case = Callable[[torch.Tensor, torch.Tensor, list[int]], torch.Tensor]


def one_for_each(y: torch.Tensor, axis: int) -> torch.Tensor:
    return y.view(-1)[: y.numel() // y.shape[axis]].unsqueeze(axis)


def quantize(x: torch.Tensor) -> torch.Tensor:
    scales = x.abs().amax(-1, keepdim=True) / 127
    return (x / scales).round_().to(torch.int8)


# An unguarded division is the least that PyTorch can do for ours.
CASES: dict[str, Case] = {
    "divide": lambda x, y, axes: x / y,
    "divide by each": lambda x, y, axes: x / one_for_each(y, axes[0]),
    "divide by a transpose": lambda x, y, axes: x / y.T,
    "divide into floats": lambda x, y, axes: x / 255.0,
    "silu": lambda x, y, axes: F.silu(x),
    "sum": lambda x, y, axes: x.sum(axes),
    "variance": lambda x, y, axes: x.var(axes, correction=0),
    "argmax": lambda x, y, axes: x.argmax(axes[0]),
    "layer_norm": lambda x, y, axes: F.layer_norm(x, y[0].shape, y[0], y[0]),
    "rms_norm": lambda x, y, axes: F.rms_norm(x, y[0].shape, y[0], 1e-5),
    "softmax": lambda x, y, axes: x.softmax(axes[0]),
    "log_softmax": lambda x, y, axes: x.log_softmax(axes[0]),
    "normalize": lambda x, y, axes: F.normalize(x, dim=axes[0]),
    "softmax backward": lambda x, y, axes: torch._softmax_backward_data(x, y, axes[0], x.dtype),
    "quantize": lambda x, y, axes: quantize(x),
}


def microseconds(case: Case, kind: str, shape: list[int], axes: list[int]) -> float:
    x, y = (torch.rand(shape, device="cuda").mul_(4).to(getattr(torch, kind)) for _ in range(2))
    calls = 4
    times: list[float] = []
    for _ in range(7):
        start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        for _ in range(calls):
            case(x, y, axes)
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
            shape = [int(extent) for extent in cells[2].split("×")]
            axes = [int(axis) for axis in cells[3].split(",")]
            print(f"{line} {microseconds(CASES[cells[0]], cells[1], shape, axes):.0f} |")
        else:
            print(line, "PyTorch |" if cells[0] == "Case" else "--- |")


if __name__ == "__main__":
    main()
