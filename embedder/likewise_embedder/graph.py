"""Writes an ONNX graph one operator at a time, in a chosen precision."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from likewise_embedder.engine import Array

Precision = Literal["fp16", "fp32", "int8", "int8-parts"]
"""fp16 is for CUDA. int8-parts scales a wide input in parts, which is closer to fp32 and a little slower."""
Value = str | Array | list[int]
"""The name of a tensor in the graph, a constant, or a constant shape."""

_MICROSOFT = {
    "Attention",
    "BiasGelu",
    "FusedMatMul",
    "MatMulIntegerToFloat",
    "MultiHeadAttention",
    "PackedAttention",
    "RestorePadding",
    "SkipLayerNormalization",
}
_PARTS = 4
_INLINE_BYTES, _ALIGNMENT = 1024, 64


class Graph:
    def __init__(self, precision: Precision, peaks: Sequence[Array] = ()) -> None:
        """int8 needs `peaks`: the largest value seen in each channel of each `linear`'s input."""
        self.precision = precision
        self._peaks = iter(peaks)
        self._watched: list[str] = []
        self.float_type = TensorProto.FLOAT16 if precision == "fp16" else TensorProto.FLOAT
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._constants: dict[str, Array] = {}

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
        self._constants[name := f"constant{len(self._constants)}"] = array
        return name

    def lookup(self, table: Array, rows: str) -> str:
        """The vocabulary is most of a small model's size, so it is always kept in half precision."""
        found = self.op("Gather", self.constant(table.astype(np.float16, copy=False)), rows)
        return found if self.precision == "fp16" else self.op("Cast", found, to=self.float_type)

    def linear(self, x: str, weight: Array) -> str:
        """x · weightᵀ, for x of [tokens, inputs]."""
        if self.precision == "fp32":
            self._watched.append(x)
        if self.precision in ("fp16", "fp32"):
            return self.op("MatMul", x, weight.T)
        peaks, (outputs, inputs) = next(self._peaks), weight.shape
        if self.precision == "int8" or inputs <= outputs or inputs % _PARTS:
            return self._quantized(x, weight, peaks)
        parts = self.ops(_PARTS, "Split", x, axis=1), np.hsplit(weight, _PARTS), np.split(peaks, _PARTS)
        return self.op("Sum", *map(self._quantized, *parts))

    def _quantized(self, x: str, weight: Array, peaks: Array) -> str:
        op = self.op
        # A few channels are far larger than the rest, and would use up the range. The weights take half
        # of that burden.
        shift = np.sqrt(np.maximum(peaks, np.median(peaks)) / np.maximum(np.abs(weight).max(axis=0), 1e-6))
        x = op("Mul", x, 1 / shift)
        levels, steps = _quantize(weight * shift)
        # Each token is scaled by its own range. The usual dynamic quantization takes one range for the
        # whole batch, which lets one caller's text change another's result.
        step = op("Mul", op("ReduceMax", op("Abs", x), axes=[1], keepdims=0), np.array(1 / 127))
        zero = np.array(128, np.uint8)
        tokens = op("QuantizeLinear", x, step, op("Expand", zero, op("Shape", step)), axis=0)
        return op(
            "MatMulIntegerToFloat", tokens, levels.T.astype(np.int8), op("Unsqueeze", step, [1]), steps, zero
        )

    def save(self, result: str, path: Path) -> None:
        self._nodes.append(helper.make_node("Identity", [result], ["result"]))
        # After its result, an fp32 graph offers the inputs of its `linear`s, from which to take peaks.
        names = ["result", *self._watched]
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in names]
        with path.with_suffix(".weights").open("wb") as file:
            constants = [_stored(name, array, file) for name, array in self._constants.items()]
        model = helper.make_model(
            helper.make_graph(self._nodes, "encoder", self._inputs, outputs, constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
            ir_version=9,
        )
        onnx.save(model, path)

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, list):
            return self.constant(np.array(value, np.int64))
        floats = helper.tensor_dtype_to_np_dtype(self.float_type)
        return self.constant(value.astype(floats, copy=False) if value.dtype.kind == "f" else value)


def _stored(name: str, array: Array, file: BinaryIO) -> TensorProto:
    """Weights go to a file of their own, which is mapped into memory. ONNX's writer copies them thrice."""
    if array.nbytes < _INLINE_BYTES:
        return numpy_helper.from_array(array, name)
    kind = helper.np_dtype_to_tensor_dtype(array.dtype)
    tensor = TensorProto(name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
    file.write(bytes(-file.tell() % _ALIGNMENT))
    for key, value in {
        "location": Path(file.name).name,
        "offset": file.tell(),
        "length": array.nbytes,
    }.items():
        tensor.external_data.add(key=key, value=str(value))
    file.write(array.tobytes())
    return tensor


def _quantize(weight: Array) -> tuple[Array, Array]:
    """Whole numbers from -127 to 127, and the size of a step for each row."""
    steps = np.maximum(np.abs(weight).max(axis=-1), 1e-12) / 127
    return np.rint(weight / steps[..., None]), steps
