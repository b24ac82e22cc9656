"""Data folders written by released versions. They are never written again: later versions must open them.

When the format changes, `python -m tests.formats.test_released_data` adds the new version's folder.
"""

import os
import tarfile
import tempfile
from pathlib import Path

import pytest

from likewise.entry import FORMAT_VERSION
from tests.support.provider import Provider, completion, replying
from tests.support.served import Caller, Served, eventually

HERE = Path(__file__).parent
# The upstream is part of every key, so it has a fixed name, and is reached through the stand-in as a proxy.
UPSTREAM = "http://provider.invalid/v1"
POLICY = {"ttl": "30000d", "tenant": {"from": "Header", "key": "x-tenant", "allowed": ["north", "south"]}}
ANSWERS = {
    ("north", "How do I change my password?"): "Open Settings, choose Security and follow the steps.",
    ("south", "How do I change my password?"): "Ask the help desk, which will send you a link.",
    ("north", "怎么修改密码？"): "请打开设置，选择安全，然后按照提示操作。",
}


def cache(folder, provider):
    env = {**os.environ, "http_proxy": f"127.0.0.1:{provider.port}", "no_proxy": ""}
    return Served(folder, UPSTREAM, env=env, **POLICY)


def ask(served, tenant, question, **headers):
    return Caller(served.url, "released-key").ask(
        question, user="u1", headers={"x-tenant": tenant, **headers}
    )


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_data_folder_opens_whole(version, provider, tmp_path):
    with tarfile.open(HERE / f"format-{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with cache(tmp_path, provider) as served:
        assert {asked: ask(served, *asked).text for asked in ANSWERS} == ANSWERS
        assert ask(served, "south", "What's the way to change my password?").reason == "similar"
        assert not provider.calls
        assert served.run("invalidate", "--tenant=south", "--end-user=u1").stdout == "Invalidated 1 entry.\n"
        assert not ask(served, "north", "Define loam.").hit


def test_entries_follow_a_change_of_embedding_model_and_back(provider, tmp_path):
    """Also those that serve only identical requests, which must not begin to serve others."""
    question, reworded = "How do I {} a report?".format, "What's the way to {} a report?".format

    def caller(served):
        return Caller(served.url, "moving-key")

    with Served(tmp_path, provider.url) as served:
        answers = {verb: caller(served).ask(question(verb)).text for verb in ("rename", "delete")}
        exact = caller(served).ask(question("print"), headers={"Likewise-Match": "exact"}).text
        eventually(lambda: served.metric("likewise_entries_written_total") == 3)
    with Served(tmp_path, provider.url, "--model=sentence-transformers/all-MiniLM-L6-v2") as served:
        assert caller(served).ask(reworded("rename")).text == answers["rename"]
        assert caller(served).ask(question("print")).text == exact
        assert not caller(served).ask(reworded("print"), headers={"Cache-Control": "no-store"}).hit
        answers["delete"] = caller(served).ask(question("delete"), headers={"Cache-Control": "no-cache"}).text
        eventually(lambda: served.metric("likewise_entries_written_total") == 1)
    with Served(tmp_path, provider.url) as served:
        assert {verb: caller(served).ask(reworded(verb)).text for verb in answers} == answers


def write():
    provider = Provider()
    with tempfile.TemporaryDirectory() as name:
        with cache(Path(name), provider) as served:
            for asked, answer in ANSWERS.items():
                provider.script.append(replying(completion(answer)))
                ask(served, *asked)
            ask(served, "north", "Define loam.", **{"Likewise-Tags": "soil"})
            eventually(lambda: served.metric("likewise_entries_written_total") == len(ANSWERS) + 1)
            served.run("invalidate", "--tag=soil")
        with tarfile.open(HERE / f"format-{FORMAT_VERSION}.tar.xz", "x:xz") as archive:
            archive.add(Path(name) / "data", "data")


if __name__ == "__main__":
    write()
