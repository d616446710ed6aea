"""Prints onnx_values.hpp: what onnxruntime's DynamicQuantizeLinear makes of seeded rows."""

import zlib

import numpy as np
import onnxruntime
from onnx import TensorProto, helper

node = helper.make_node("DynamicQuantizeLinear", ["x"], ["q", "scale", "zero"])
kinds = {"q": TensorProto.UINT8, "scale": TensorProto.FLOAT, "zero": TensorProto.UINT8}
graph = helper.make_graph(
    [node],
    "quantize",
    [helper.make_tensor_value_info("x", TensorProto.FLOAT, None)],
    [helper.make_tensor_value_info(name, kind, None) for name, kind in kinds.items()],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=8)
session = onnxruntime.InferenceSession(model.SerializeToString())

state = 1


def draw(count):
    """A number below `count`, from C++'s std::minstd_rand."""
    global state
    state = state * 48271 % 2147483647
    return state % count


print("#pragma once\n")
print(f"// Made by make_onnx_values.py with onnxruntime {onnxruntime.__version__}.\n")
print("namespace test {\n")
print("/// For each row, the Adler-32 of its q, its zero point and its scale.")
sums = []
for row in range(400):
    # Few distinct values make ties, and an offset makes rows of one sign.
    spread, exponent = [1, 5, 511, 1 << 22][row % 4], draw(60) - 40
    offset = draw(3) * spread // 2
    x = np.ldexp([draw(spread) - offset for _ in range(100)], exponent).astype(np.float32)
    q, scale, zero = session.run(None, {"x": x})
    sums.append(zlib.adler32(q.tobytes() + zero.tobytes() + scale.tobytes()))
print(f"inline constexpr unsigned onnx_sums[] = {{{', '.join(map(hex, sums))}}};")
print("\n}  // namespace test")
