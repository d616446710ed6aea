"""The benchmark's Python peers, on one thread and with outputs made beforehand where they allow.

The benchmark sends `prepare (operation, type, arguments...)` and gets the names of the peers; then
`time NAME` for the seconds of one call, and `error NAME` for its largest error in ulp.
"""

import ast
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# PyTorch then asks for huge pages, as NumPy and guardiv do.
os.environ.update(OMP_NUM_THREADS="1", THP_MEM_ALLOC_ENABLE="1")

import bottleneck
import cv2
import numpy as np
import pandas as pd
import torch
from PIL import Image
from scipy import ndimage

Shape = int | tuple[int, ...]
Calls = dict[str, Callable[[], Any]]


@dataclass
class Contest:
    calls: Calls
    exact: Callable[[], Any] | None = None


def random(kind: str, shape: Shape) -> torch.Tensor:
    return (1 + 99 * torch.rand(shape if isinstance(shape, tuple) else (shape,))).to(
        getattr(torch, kind)
    )


def divide(kind: str, top: Shape, bottom: Shape, twist: str = "") -> Contest:
    a, b = random(kind, top), random(kind, bottom)
    out = torch.empty_like(a)
    if twist == "transposed":
        b = b.T.contiguous().T
    mode = None if a.is_floating_point() else "trunc"
    calls: Calls = {}
    # PyTorch has no negative strides, and NumPy no bfloat16.
    if twist != "reversed":
        calls["PyTorch"] = lambda: torch.div(a, b, rounding_mode=mode, out=out)
    if kind != "bfloat16":
        y = b.numpy()[::-1] if twist == "reversed" else b.numpy()
        function: np.ufunc = np.floor_divide if mode else np.divide
        calls["NumPy"] = lambda: function(a.numpy(), y, out=out.numpy())
    return Contest(
        calls,
        lambda: torch.div(
            a.double(), (b.flip(0) if twist == "reversed" else b).double(), rounding_mode=mode
        ),
    )


def new_quotients(kind: str, shape: Shape) -> Contest:
    a, b = random(kind, shape), random(kind, shape)
    return Contest({"PyTorch": lambda: a / b, "NumPy": lambda: a.numpy() / b.numpy()})


def reduction(name: str) -> Callable[..., Contest]:
    def contest(kind: str, shape: Shape, axes: Shape) -> Contest:
        x = random(kind, shape)
        if name == "nanmean":
            x[x < 2] = torch.nan
        narrow = name == "sum" and x.element_size() == 2
        in_torch: dict[str, Any] = {"dtype": torch.float32} if narrow else {}
        in_numpy: dict[str, Any] = {"dtype": np.float32} if narrow else {}
        if name == "var":
            in_torch["correction"] = 0
        ours = getattr(torch.linalg if name == "vector_norm" else torch, name)
        theirs = getattr(np.linalg if name == "vector_norm" else np, name)
        out = ours(x, dim=axes, **in_torch)
        calls: Calls = {"PyTorch": lambda: ours(x, dim=axes, out=out, **in_torch)}
        if kind != "bfloat16":
            calls["NumPy"] = lambda: theirs(x.numpy(), axis=axes, **in_numpy)
        return Contest(calls, lambda: theirs(x.double().numpy(), axis=axes))

    return contest


def normalize(kind: str, shape: Shape) -> Contest:
    x = random(kind, shape)
    out = torch.empty_like(x)
    unit = torch.nn.functional.normalize
    return Contest({"PyTorch": lambda: unit(x, out=out)}, lambda: unit(x.double()))


def standardize(kind: str, shape: tuple[int, int]) -> Contest:
    x = random(kind, shape)
    return Contest({"PyTorch": lambda: torch.nn.functional.layer_norm(x, shape[1:])})


def resize(kind: str, shape: tuple[int, ...], side: int) -> Contest:
    x = random(kind, shape)
    image = Image.fromarray(x.numpy())
    batch = x[None, None] if x.dim() == 2 else x[None].permute(0, 3, 1, 2)
    interpolate = torch.nn.functional.interpolate
    return Contest(
        {
            "Pillow": lambda: image.resize((side, side), Image.Resampling.BICUBIC),
            "PyTorch": lambda: interpolate(batch, side, mode="bicubic", antialias=True),
        }
    )


def blur(kind: str, shape: Shape, peer: str) -> Contest:
    x = random(kind, shape).numpy()
    out = np.empty_like(x)
    taps = cv2.getGaussianKernel(17, 2, cv2.CV_32F)
    calls: Calls = {
        "SciPy": lambda: ndimage.gaussian_filter(x, 2, output=out, mode="constant"),
        "OpenCV": lambda: cv2.sepFilter2D(x, -1, taps, taps, out, borderType=cv2.BORDER_CONSTANT),
    }
    return Contest({peer: calls[peer]})


def layer(kind: str, shape: tuple[int, int], name: str) -> Contest:
    x = (random(kind, shape) - 50) / 12
    gain, bias = random(kind, shape[1]), random(kind, shape[1])
    functions = torch.nn.functional
    calls: Calls = {
        "layer_norm": lambda: functions.layer_norm(x, shape[1:], gain, bias),
        "rms_norm": lambda: functions.rms_norm(x, shape[1:], gain, 1e-5),
        "softmax": lambda: functions.softmax(x, 1),
    }
    return Contest({"PyTorch": calls[name]})


def quantize_e4m3(kind: str, shape: Shape) -> Contest:
    x = random(kind, shape) - 50
    wide, out = torch.empty_like(x), torch.empty_like(x, dtype=torch.float8_e4m3fn)

    def call() -> torch.Tensor:
        scales = torch.abs(x, out=wide).amax(1, keepdim=True) / 448
        return out.copy_(torch.div(x, scales, out=wide))

    return Contest({"PyTorch": call})


def opencv(kind: str, shape: Shape, name: str) -> Contest:
    x = random(kind, shape).numpy()
    return Contest({"OpenCV": lambda: getattr(cv2, name)(x)})


def top_k(kind: str, count: int, k: int) -> Contest:
    x = random(kind, count)
    return Contest({"PyTorch": lambda: torch.topk(x, k)})


def group_mean(kind: str, count: int, groups: int, in_runs: int) -> Contest:
    x = random(kind, count).numpy()
    labels = np.random.default_rng(1).integers(groups, size=count)
    if in_runs:
        labels.sort()
    return Contest({"NumPy": lambda: np.bincount(labels, x) / np.bincount(labels)})


def moving_mean(kind: str, shape: Shape, window: int, axis: int) -> Contest:
    x = random(kind, shape).numpy()
    return Contest({"bottleneck": lambda: bottleneck.move_mean(x, window, 1, axis)})


def moving_stddev(kind: str, shape: Shape, window: int, axis: int) -> Contest:
    x = random(kind, shape).numpy()
    return Contest({"bottleneck": lambda: bottleneck.move_std(x, window, 1, axis)})


def cumsum(kind: str, shape: Shape, axis: int) -> Contest:
    x = random(kind, shape).numpy()
    out = np.empty_like(x)
    return Contest({"NumPy": lambda: np.cumsum(x, axis, out=out)})


def ewm_mean(kind: str, shape: Shape, alpha: float, axis: int) -> Contest:
    x = random(kind, shape).numpy()
    frame = pd.DataFrame(x.T if axis == 1 else x, copy=False)
    return Contest({"pandas": lambda: frame.ewm(alpha=alpha).mean()})


def median(kind: str, shape: Shape, axis: int) -> Contest:
    x = random(kind, shape).numpy()
    return Contest({"NumPy": lambda: np.median(x, axis)})


def largest_error(result: Any, exact: Any) -> float:
    got = torch.as_tensor(result)
    wanted = torch.as_tensor(exact).double()
    distance = (got.double() - wanted).abs()
    if got.is_floating_point():
        distance /= torch.finfo(got.dtype).eps * 2 ** wanted.abs().log2().floor()
    return float(distance.max())


def main() -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    contest = Contest({})
    for line in sys.stdin:
        command, argument = line.strip().split(" ", 1)
        if command == "prepare":
            name, *arguments = ast.literal_eval(argument)
            contest = globals().get(name, reduction(name))(*arguments)
            for call in contest.calls.values():
                call()
            print(*contest.calls, flush=True)
        elif command == "time":
            start = time.perf_counter()
            contest.calls[argument]()
            print(time.perf_counter() - start, flush=True)
        else:
            # Doubles have no wider reference here.
            result = contest.calls[argument]()
            exact = contest.exact
            known = exact and torch.as_tensor(result).dtype != torch.float64
            print(largest_error(result, exact()) if exact and known else "nan", flush=True)


if __name__ == "__main__":
    main()
