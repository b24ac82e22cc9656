"""The chart's queries, and promtool."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

FILES = Path(__file__).parents[2] / "charts" / "likewise" / "files"


def alerts():
    (group,) = yaml.safe_load((FILES / "alerts.yaml").read_text())["groups"]
    return group["rules"]


def queries():
    panels = json.loads((FILES / "dashboard.json").read_text())["panels"]
    return [
        each["expr"] for each in (*alerts(), *(target for panel in panels for target in panel["targets"]))
    ]


def unexported(samples, *, by_operator=False):
    """What the queries select, by name and fixed labels, that is not among the samples."""
    selectors = re.findall(r"(likewise_\w+)(\{.*?\})?", " ".join(queries()))
    own = [each for each in selectors if each[0].startswith("likewise_operator_") == by_operator]
    assert own

    def is_exported(name, labels):
        fixed = set(re.findall(r'(\w+)="(.*?)"', labels))
        return any(each.name == name and fixed <= each.labels.items() for each in samples)

    return {name + labels for name, labels in own if not is_exported(name, labels)}


def promtool():
    """From the PATH, or else unpacked from Debian's package, since conda-forge's leaves it out."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "likewise-tests" / "promtool"
    if found := shutil.which("promtool", path=f"{os.environ['PATH']}{os.pathsep}{home}"):
        return found
    if not shutil.which("apt-get"):
        pytest.skip("promtool is not on the PATH")
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home) as name:
        folder = Path(name)
        (folder / "partial").mkdir()
        apt = ["apt-get", "-qq", f"-oDir::State::Lists={folder}", f"-oDir::Cache={folder}"]
        subprocess.run([*apt, "update"], check=True)
        # Later releases give promtool a package of its own.
        if subprocess.run([*apt, "download", "promtool"], cwd=folder, capture_output=True).returncode:
            subprocess.run([*apt, "download", "prometheus"], cwd=folder, check=True)
        subprocess.run(["dpkg-deb", "--extract", next(folder.glob("*.deb")), folder], check=True)
        return (folder / "usr/bin/promtool").rename(home / "promtool")
