"""What each image would install, checked without building it."""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from images.requirements import requirements

ROOT = Path(__file__).parents[2]
IMPORT_WITHOUT = """
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys(sys.argv[2].split()))
import likewise_cli.main
for name in sys.argv[1].split():
    package = importlib.import_module(name)
    for module in pkgutil.walk_packages(package.__path__, name + "."):
        importlib.import_module(module.name)
"""


def installed_by(lines):
    """The distributions that these requirements bring, by the metadata of the test's own environment."""
    seen, waiting = set(), [(line, "") for line in lines]
    while waiting:
        line, extra = waiting.pop()
        wanted = Requirement(line)
        if wanted.marker and not wanted.marker.evaluate({"extra": extra}):
            continue
        name = canonicalize_name(wanted.name)
        if name == "onnxruntime":
            name = canonicalize_name(metadata.packages_distributions()[name][0])
        for each in {"", *wanted.extras}:
            if (name, each) not in seen:
                seen.add((name, each))
                waiting += [(more, each) for more in metadata.requires(name) or ()]
    return {name for name, _ in seen}


def pinned(path):
    return {Requirement(line).name for line in (ROOT / path).read_text().splitlines()}


def test_the_sidecars_image_holds_no_model_runtime_and_no_kopf():
    heavy = {"onnxruntime", "onnxruntime-gpu", "onnx", "tokenizers", "qdrant-edge-py", "kopf", "kubernetes"}
    assert not installed_by(requirements("sidecar")) & heavy


@pytest.mark.parametrize(
    ("image", "packages"),
    [
        ("sidecar", "likewise_sidecar"),
        ("operator", "likewise_operator likewise_control likewise_store"),
        ("embedder", "likewise_embedder"),
    ],
)
def test_each_part_imports_with_only_its_images_libraries_and_all_are_pinned(image, packages):
    present = installed_by(requirements(image))
    assert present <= pinned("requirements.lock")
    absent = [
        module
        for module, owners in metadata.packages_distributions().items()
        if not {*present, "likewise"} & set(map(canonicalize_name, owners))
        and module not in sys.stdlib_module_names
    ]
    assert "pytest" in absent
    subprocess.run([sys.executable, "-c", IMPORT_WITHOUT, packages, " ".join(absent)], check=True)


def test_the_locks_name_versions_and_never_a_url():
    for path in ("requirements.lock", "images/gpu.lock"):
        for line in (ROOT / path).read_text().splitlines():
            assert [each.operator for each in Requirement(line).specifier] == ["=="]


@pytest.mark.parametrize("target", ["images", "e2e"])
def test_make_asks_for_a_registry(target):
    command = ["make", "--dry-run", "--assume-old=.venv/installed", target, "REGISTRY="]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode and f"make {target} REGISTRY=" in done.stderr
