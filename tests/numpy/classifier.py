"""Holds the gradients of examples/classifier.cpp to PyTorch's. Usage: classifier.py PROGRAM"""

import subprocess
import sys
import tempfile

import numpy as np
import torch
import torch.nn.functional as F

POINTS, WIDTH, CLASSES = 96, 32, 3

with tempfile.NamedTemporaryFile() as file:
    subprocess.run([sys.argv[1], file.name], check=True)
    numbers = torch.from_numpy(np.fromfile(file.name, np.float32)).double()


def take(*shape):
    global numbers
    first, numbers = numbers[: np.prod(shape)], numbers[np.prod(shape) :]
    return first.reshape(shape)


inputs, wanted = take(POINTS, 3), take(POINTS, CLASSES)
shapes = {"in": (3, WIDTH), "gain": (WIDTH,), "out": (WIDTH, CLASSES)}
values = {name: take(*shape).requires_grad_() for name, shape in shapes.items()}
active = F.silu(F.rms_norm(inputs @ values["in"], (WIDTH,), values["gain"], 1e-5))
F.cross_entropy(active @ values["out"], wanted).backward()
for name, value in values.items():
    error = float((take(*value.shape) - value.grad).abs().max() / value.grad.abs().max())
    print(f"{name}: at most {error:.1e} of the largest gradient from PyTorch in double")
    assert error < 1e-3
