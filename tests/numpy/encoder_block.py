"""Holds examples/encoder_block.cpp to PyTorch's encoder layer. Usage: encoder_block.py PROGRAM"""

import subprocess
import sys
import tempfile

import numpy as np
import torch

WIDTH, TOKENS, LENGTHS = 48, 20, [20, 7, 13]

with tempfile.NamedTemporaryFile() as file:
    subprocess.run([sys.argv[1], file.name], check=True)
    numbers = torch.from_numpy(np.fromfile(file.name, np.float32)).double()


def take(*shape):
    global numbers
    first, numbers = numbers[: np.prod(shape)], numbers[np.prod(shape) :]
    return first.reshape(shape)


layer = torch.nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, 0, batch_first=True).double()
state = {name: torch.zeros_like(value) for name, value in layer.state_dict().items()}
state["self_attn.in_proj_weight"] = take(WIDTH, 3 * WIDTH).T
state["self_attn.out_proj.weight"] = take(WIDTH, WIDTH).T
state["linear1.weight"] = take(WIDTH, 2 * WIDTH).T
state["linear2.weight"] = take(2 * WIDTH, WIDTH).T
for name in "norm1.weight", "norm1.bias", "norm2.weight", "norm2.bias":
    state[name] = take(WIDTH)
layer.load_state_dict(state)

present = torch.arange(TOKENS) < torch.tensor(LENGTHS)[:, None]
expected = layer(take(3, TOKENS, WIDTH), src_key_padding_mask=~present).detach()
pooled = torch.nn.functional.normalize((expected * present[..., None]).sum(1))
for name, wanted in ("output", expected), ("embeddings", pooled):
    error = float((take(*wanted.shape) - wanted).abs().max())
    print(f"{name}: at most {error:.1e} from PyTorch in double")
    assert error < 1e-5
