"""The script that starts Qdrant. A stand-in for the image's entry point prints what it is given."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "charts/likewise/files/qdrant.sh"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the script uses GNU stat")


@pytest.fixture
def script(tmp_path):
    (tmp_path / "entrypoint.sh").write_text('#!/bin/sh\necho "$@"\n')
    (tmp_path / "entrypoint.sh").chmod(0o755)
    (tmp_path / "tls.crt").write_text("first")

    def call(ordinal, *arguments):
        env = {"POD_NAME": f"my-qdrant-{ordinal}", "QDRANT__TLS__CERT": "tls.crt", "TMPDIR": str(tmp_path)}
        return subprocess.run(
            ["bash", SCRIPT, *arguments], cwd=tmp_path, env=os.environ | env, capture_output=True, text=True
        )

    return call


def test_the_first_pod_founds_the_cluster_and_the_others_join_it(script):
    assert script(0, "start", "peers").stdout == "--uri https://my-qdrant-0.peers:6335\n"
    assert script(10, "start", "peers").stdout == (
        "--uri https://my-qdrant-10.peers:6335 --bootstrap https://my-qdrant-0.peers:6335\n"
    )


def test_pods_restart_in_turn_for_a_renewed_certificate_and_only_once(script, tmp_path):
    def restarting():
        return [ordinal for ordinal in range(3) if script(ordinal, "current").returncode]

    script(0, "start", "peers")
    assert restarting() == []
    (tmp_path / "tls.crt").write_text("second")
    assert restarting() == [0]
    os.utime(tmp_path / "tls.crt", (0, time.time() - 400))
    assert restarting() == [0, 1]
    script(0, "start", "peers")
    assert restarting() == []
