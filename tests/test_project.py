"""The project as it is handed to users: its pages, examples and package."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from docs.generate import pages

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(("name", "lines"), [pytest.param(*page, id=page[0]) for page in pages()])
def test_generated_pages_are_current(name, lines):
    assert (ROOT / "docs" / name).read_text().splitlines() == lines, "run python docs/generate.py"


def test_the_installed_package_works_away_from_the_checkout(tmp_path):
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--quiet", ROOT]
    subprocess.run(install, check=True)
    # A path file lends the dependencies, but not the editable install of the checkout beside them.
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    demo = subprocess.run(
        [python.with_name("likewise"), "demo"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (demo.returncode, " hit " in demo.stdout) == (0, True), demo.stderr
