"""Writes an ONNX graph one operator at a time, in a chosen precision."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Precision = Literal["fp16", "int8", "int8-blocks"]
"""fp16 is for CUDA. On the CPU, scaling by blocks halves the error of int8, at two thirds of its speed."""
Array = NDArray[Any]
Value = str | Array | list[int]
"""The name of a tensor in the graph, a constant, or a constant shape."""

_MICROSOFT = {
    "Attention",
    "BiasGelu",
    "FusedMatMul",
    "MatMulIntegerToFloat",
    "MatMulNBits",
    "MultiHeadAttention",
    "PackedAttention",
    "RestorePadding",
    "SkipLayerNormalization",
}
_BLOCK = 128


class Graph:
    def __init__(self, precision: Precision) -> None:
        self.precision = precision
        self.float_type = TensorProto.FLOAT16 if precision == "fp16" else TensorProto.FLOAT
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._constants: list[TensorProto] = []

    def input(self, name: str, *dimensions: str) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.INT32, dimensions))
        return name

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        return self.ops(1, kind, *inputs, **attributes)[0]

    def ops(self, outputs: int, kind: str, *inputs: Value, **attributes: Any) -> list[str]:
        names = [f"{kind}{len(self._nodes)}.{index}" for index in range(outputs)]
        domain = "com.microsoft" if kind in _MICROSOFT else ""
        self._nodes.append(
            helper.make_node(kind, [*map(self._name, inputs)], names, names[0], domain=domain, **attributes)
        )
        return names

    def constant(self, array: Array) -> str:
        """A constant of exactly the array's type. Passed straight to `op`, floats take the graph's."""
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def lookup(self, table: Array, rows: str) -> str:
        """The vocabulary is most of a small model's size, so it is always kept in half precision."""
        found = self.op("Gather", self.constant(table.astype(np.float16)), rows)
        return found if self.precision == "fp16" else self.op("Cast", found, to=self.float_type)

    def linear(self, x: str, weight: Array) -> str:
        """x · weightᵀ, for x of [tokens, inputs]."""
        op = self.op
        if self.precision == "fp16":
            return op("MatMul", x, weight.T)
        # Each token is scaled by its own range. The usual dynamic quantization takes one range for the
        # whole batch, which lets one caller's text change another's result.
        outputs, inputs = weight.shape
        if self.precision == "int8-blocks" and inputs % _BLOCK == 0:
            levels, steps = _quantize(weight.reshape(outputs, -1, _BLOCK))
            shape = {"K": inputs, "N": outputs, "block_size": _BLOCK}
            return op(
                "MatMulNBits", x, (levels + 128).astype(np.uint8), steps, bits=8, accuracy_level=4, **shape
            )
        levels, steps = _quantize(weight)
        step = op("Mul", op("ReduceMax", op("Abs", x), axes=[1], keepdims=0), np.array(1 / 127))
        zero = np.array(128, np.uint8)
        tokens = op("QuantizeLinear", x, step, op("Expand", zero, op("Shape", step)), axis=0)
        return op(
            "MatMulIntegerToFloat", tokens, levels.T.astype(np.int8), op("Unsqueeze", step, [1]), steps, zero
        )

    def save(self, result: str, path: Path) -> None:
        self._nodes.append(helper.make_node("Identity", [result], ["result"]))
        output = helper.make_tensor_value_info("result", TensorProto.FLOAT, ["batch", None])
        model = helper.make_model(
            helper.make_graph(self._nodes, "encoder", self._inputs, [output], self._constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
            ir_version=9,
        )
        # Weights in a file of their own are mapped into memory, not parsed.
        onnx.save(model, path, save_as_external_data=True, location=path.stem + ".weights")

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, list):
            return self.constant(np.array(value, np.int64))
        floats = helper.tensor_dtype_to_np_dtype(self.float_type)
        return self.constant(value.astype(floats) if value.dtype.kind == "f" else value)


def _quantize(weight: Array) -> tuple[Array, Array]:
    """Whole numbers from -127 to 127, and the size of a step for each stretch along the last axis."""
    steps = np.maximum(np.abs(weight).max(axis=-1), 1e-12) / 127
    return np.rint(weight / steps[..., None]), steps
