"""Prints the libraries of one image: the project's dependencies, less those that its part never imports.

Versions come from the lock files, which the Dockerfile gives to pip as constraints.
"""

import re
import sys
import tomllib
from pathlib import Path

_ROOT = Path(__file__).parents[1]
_MODELS = {"huggingface-hub", "ml-dtypes", "onnx", "safetensors", "tokenizers"}
_LEFT_OUT = {
    "sidecar": {*_MODELS, "qdrant-edge-py"},
    "operator": _MODELS,
    "embedder": {"qdrant-client", "qdrant-edge-py"},
}


def requirements(part: str, device: str = "cpu") -> list[str]:
    project = tomllib.loads((_ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    left_out = {*_LEFT_OUT[part], "onnxruntime", "onnxruntime-gpu"}
    chosen = [line for line in project["dependencies"] if re.split(r"[^\w-]", line)[0] not in left_out]
    if part == "operator":
        chosen += extras["operator"]
    elif part == "embedder" and device == "cuda":
        chosen += extras["gpu"]
    elif part == "embedder":
        # The lock prefers the GPU build, which is many times larger, so its pin is taken without the marker.
        chosen += re.findall(r"^onnxruntime==\S+", (_ROOT / "requirements.lock").read_text(), re.MULTILINE)
    return chosen


if __name__ == "__main__":
    print(*requirements(*sys.argv[1:]), sep="\n")
