"""`likewise sidecar` as a pod runs it, with no operator in reach."""

import asyncio
import json
import os
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager

import certifi
import httpx
import psutil
import pytest
import trustme

from likewise_cli import supervisor
from likewise_cli.tour import free_ports
from tests.support.provider import DONE, Provider, chunk, streaming
from tests.support.served import LIKEWISE, Caller, chat, eventually


def workers(process):
    return psutil.Process(process.pid).children()


@contextmanager
def sidecar(tmp_path, upstream, control=None, launcher=(), flags=(), **env):
    port, admin_port, grpc_port, nobody = free_ports(4)
    (tmp_path / "token").write_text("the-pods-token")
    command = [
        *(
            LIKEWISE,
            "sidecar",
            "--policy=support",
            f"--upstream={json.dumps({'name': 'openai', 'url': upstream})}",
        ),
        *(f"--control=127.0.0.1:{control or nobody}", f"--token-file={tmp_path / 'token'}"),
        *(f"--port={port}", f"--admin-port={admin_port}", f"--grpc-port={grpc_port}", *flags),
    ]
    with subprocess.Popen([*launcher, *command], env={**os.environ, **env}) as process:
        try:
            eventually(lambda: any(len(each.net_connections()) >= 3 for each in workers(process)))
            process.admin_port = admin_port
            yield Caller(f"http://127.0.0.1:{port}/openai"), process
        finally:
            process.kill()


def test_it_relays_and_drains_its_open_streams(tmp_path, provider):
    gate = threading.Event()
    with sidecar(tmp_path, provider.url) as (caller, process):
        assert [caller.ask("Define loam.").reason for _ in range(2)] == ["no-policy"] * 2
        provider.script.append(
            streaming(chunk(content="One "), gate, chunk(content="two."), chunk("stop"), DONE)
        )
        stream = caller.sdk.chat.completions.create(**chat("Count.", stream=True))
        process.send_signal(signal.SIGTERM)
        time.sleep(1.5)
        gate.set()
        assert "".join(each.choices[0].delta.content or "" for each in stream) == "One two."
        assert process.wait(20) == 0


def test_its_token_never_travels_without_tls(tmp_path, provider):
    with (
        socket.create_server(("127.0.0.1", 0)) as plane,
        sidecar(tmp_path, provider.url, plane.getsockname()[1]),
    ):
        plane.settimeout(1.5)
        with pytest.raises(TimeoutError):
            plane.accept()


@pytest.mark.parametrize("trusted", [True, False])
def test_an_upstream_behind_a_private_ca_is_reached_only_if_that_is_trusted(tmp_path, trusted):
    ca, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1").configure_cert(context)
    (ca if trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    provider = Provider(context)
    with sidecar(tmp_path, provider.url, SSL_CERT_FILE=str(tmp_path / "ca.pem")) as (caller, _):
        assert caller.post(json=chat("Define loam.")).status_code == (200 if trusted else 502)
    provider.close()


@pytest.mark.parametrize("exempt", ["", "127.0.0.1"])
def test_it_goes_through_the_egress_proxy_unless_the_upstream_is_exempt(tmp_path, provider, exempt):
    egress = Provider()
    with sidecar(tmp_path, provider.url, http_proxy=f"127.0.0.1:{egress.port}", no_proxy=exempt) as (
        caller,
        _,
    ):
        caller.ask("Define loam.")
    egress.close()
    assert len(provider.calls) == bool(exempt)
    assert [call.target for call in egress.calls] == ([] if exempt else [f"{provider.url}/chat/completions"])


def test_a_low_soft_limit_on_files_refuses_no_caller(tmp_path, provider):
    launcher = ("sh", "-c", 'ulimit -Sn 64 && exec "$@"', "sh")
    with sidecar(tmp_path, provider.url, launcher=launcher) as (caller, _), ExitStack() as idle:
        for _ in range(100):
            idle.enter_context(socket.create_connection(("127.0.0.1", httpx.URL(caller.url).port)))
        assert caller.ask("Define loam.").reason == "no-policy"


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_however_its_worker_ends_no_new_call_is_refused_and_no_worker_outlives_it(tmp_path, provider):
    with sidecar(tmp_path, provider.url) as (caller, process):
        for number in (signal.SIGKILL, signal.SIGKILL, signal.SIGSEGV, signal.SIGTERM, signal.SIGKILL):
            (worker,) = workers(process)
            worker.send_signal(number)
            eventually(lambda worker=worker: not worker.is_running())
            assert caller.ask("Define loam.").reason == "no-policy"
        (worker,) = workers(process)
    eventually(lambda: has_ended(worker))


async def test_a_worker_that_hangs_before_its_first_answer_is_replaced(monkeypatch):
    started = asyncio.Queue()

    async def start(*_):
        process = await asyncio.create_subprocess_exec(sys.executable, "-c", "import time; time.sleep(60)")
        started.put_nowait(process)
        return process

    monkeypatch.setattr(supervisor, "start", start)
    (port,) = free_ports(1)
    part = supervisor.Part(
        "sidecar", list, lambda: supervisor.answers("127.0.0.1", port, "/"), start_seconds=0.3
    )
    running = asyncio.create_task(part.run())
    first, _ = await started.get(), await started.get()
    running.cancel()
    await asyncio.wait([running])
    assert first.returncode == -signal.SIGKILL


@pytest.mark.skipif(sys.platform != "linux", reason="127.0.0.2 stands in for the pod's address")
def test_at_the_pods_address_the_metrics_need_the_pods_own_token(tmp_path, provider):
    with sidecar(tmp_path, provider.url, flags=["--admin-host=127.0.0.2"]) as (caller, process):
        caller.ask("Define loam.")

        def get(path, **query):
            return httpx.get(f"http://127.0.0.2:{process.admin_port}{path}", params=query)

        assert get("/healthz").is_success
        assert get("/metrics").status_code == 403
        # The kubelet writes an empty file for an annotation that the pod lacks.
        for token in ("", "0a1b"):
            (tmp_path / "metrics-token").write_text(token)
            for shown in ("", "0a", "0a1c", "the-pods-token", "é"):
                assert {get(path, token=shown).status_code for path in ("/metrics", "/metrics/embedder")} == {
                    403
                }
        assert "likewise_requests_total" in get("/metrics", token="0a1b").text


def test_one_port_takes_http_and_https_and_an_apps_trust_outlasts_a_restart(tmp_path, provider):
    private, folder = trustme.CA(), tmp_path / "tls"
    (tmp_path / "own.pem").write_bytes(private.private_key_pem.bytes() + private.cert_pem.bytes())
    options = {
        "flags": [f"--tls-dir={folder}"],
        "SSL_CERT_FILE": str(tmp_path / "own.pem"),
        "SSL_CERT_DIR": "",
    }
    with sidecar(tmp_path, provider.url, **options):
        trust = ssl.create_default_context(cafile=folder / "ca.pem")
        trust.verify_flags |= ssl.VERIFY_X509_STRICT
    with sidecar(tmp_path, provider.url, **options) as (caller, process):
        address = "127.0.0.1", httpx.URL(caller.url).port
        url, body = caller.url.replace("http:", "https:") + "/chat/completions", chat("Define loam.")
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            httpx.post(url, json=body, verify=ssl.create_default_context(cafile=certifi.where()))
        for opening in (b"", b"\x16", b"\x16 is no handshake"):
            with socket.create_connection(address) as connection:
                connection.sendall(opening)
        with socket.create_connection(address):
            assert caller.ask("Define loam.").reason == "no-policy"
            for host in ("127.0.0.1", "localhost"):
                assert httpx.post(url.replace("127.0.0.1", host), json=body, verify=trust).is_success
            process.terminate()
            assert process.wait(20) == 0

    own, bundle = ((folder / name).read_bytes() for name in ("ca.pem", "bundle.pem"))
    assert own.count(b"BEGIN") == 2 and private.cert_pem.bytes() in own
    assert bundle.startswith(own) and bundle.count(b"BEGIN CERTIFICATE") > 100 and b"PRIVATE" not in bundle
    assert (folder / "server.pem").stat().st_mode & 0o077 == 0
