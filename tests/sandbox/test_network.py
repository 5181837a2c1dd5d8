"""Networks, tried from a network namespace of the tests' own, which has no way out."""

import asyncio
import os
import socket
import ssl
import subprocess
from pathlib import Path

import pytest
from harbor.models.task.config import NetworkPolicy

from boatyard.sandbox import describe, host_settings, link, network
from boatyard.sandbox.keeper import linux
from boatyard.sandbox.shortfalls import PROXIED
from boatyard.sandbox.store import store_dir
from boatyard.task.errors import BuildError
from sandbox.driver import (
    OFFLINE,
    PUBLIC,
    TINY,
    TOOLS,
    Box,
    create,
    needs_root,
    own_cache,
    started,
    tiny_root,
    web_server,
    write,
)

pytestmark = needs_root

REMOTE, LINK_LOCAL = "198.51.100.7", "169.254.7.7"


@pytest.fixture(scope="module", autouse=True)
def store(tmp_path_factory):
    with own_cache(tmp_path_factory.mktemp("cache"), TOOLS) as store:
        link.shut_down()
        with (
            Path("/proc/thread-self/ns/net").open() as usual,
            pytest.MonkeyPatch.context() as patch,
        ):
            for name in host_settings.proxy_variables():
                patch.delenv(name, raising=False)
            os.unshare(os.CLONE_NEWNET)
            try:
                linux.raise_loopback([REMOTE, LINK_LOCAL])
                yield store
            finally:
                link.shut_down()
                os.setns(usual, os.CLONE_NEWNET)


@pytest.fixture(params=["slirp4netns", "proxy"])
def way_out(request, monkeypatch):
    if request.param == "proxy":
        for module in (network, host_settings):
            monkeypatch.setattr(module, "find_slirp", lambda: None)
    elif not network.find_slirp():
        pytest.skip("slirp4netns cannot run here")
    return request.param


@pytest.fixture(scope="module")
def port(store):
    """Of a server on every address that this namespace has."""
    with web_server("0.0.0.0") as port:
        yield port


def reaches(box: Box, host: str, port: int, options: str = "") -> bool:
    return box.run(f"curl -sf -m 2 {options} http://{host}:{port}/").stdout == "hello"


def test_no_network(tmp_path, port):
    with started(tmp_path, TOOLS) as box:
        assert not any(reaches(box, host, port) for host in (REMOTE, "127.0.0.1", "10.0.2.2"))


def test_public_reaches_others_but_not_the_host(tmp_path, port, way_out):
    with started(tmp_path, TOOLS, network=PUBLIC) as box:
        assert reaches(box, REMOTE, port)
        assert reaches(box, REMOTE, port, "--proxytunnel")
        for host in ("127.0.0.1", "localhost", "0.0.0.0", "[::ffff:127.0.0.1]", LINK_LOCAL):
            assert not reaches(box, host, port, "--noproxy ''")
        assert not reaches(box, "10.0.2.2", port)
        assert (PROXIED in describe(box.environment)) == (way_out == "proxy")


def test_each_sandbox_has_its_own_ports(tmp_path, port):
    serve = f"nohup python3 -m http.server -d /etc {port} >/dev/null 2>&1 &"
    fetch = f"curl -s --retry 20 --retry-connrefused --retry-delay 1 127.0.0.1:{port}/mine"
    with (
        started(tmp_path, TOOLS, network=PUBLIC) as one,
        started(tmp_path, TOOLS, network=PUBLIC) as two,
    ):
        for name, box in (("one", one), ("two", two)):
            box.out(f"echo {name} >/etc/mine; {serve}")
        assert (one.out(fetch), two.out(fetch)) == ("one", "two")


def test_the_network_changes_between_phases(tmp_path, port, way_out):
    with started(tmp_path, TOOLS) as box:
        for _ in range(2):
            box.set_network_policy(PUBLIC)
            assert reaches(box, REMOTE, port)
            proxy = box.out("echo $http_proxy")
            box.set_network_policy(OFFLINE)
            assert not reaches(box, REMOTE, port, f"--proxy '{proxy}'")


def test_a_shell_that_starts_offline_reaches_a_later_network(tmp_path, port, way_out):
    with started(tmp_path, TOOLS, options={"phase_network_policies": [PUBLIC]}) as box:
        box.out("export -p >/first")
        assert not reaches(box, REMOTE, port)
        box.set_network_policy(PUBLIC)
        assert box.out(f"env -i bash -c '. /first; curl -sSf -m 9 {REMOTE}:{port}'") == "hello"


def test_going_offline_cuts_open_connections(tmp_path, way_out):
    with (
        socket.create_server((REMOTE, 0)) as server,
        started(tmp_path, TOOLS, network=PUBLIC) as box,
    ):
        box.out(f"curl -s http://{REMOTE}:{server.getsockname()[1]} >/dev/null &")
        server.settimeout(30)
        connection, _ = box.wait(asyncio.to_thread(server.accept))
        with connection:
            connection.settimeout(30)
            assert box.wait(asyncio.to_thread(connection.recv, 4096)).startswith(b"GET")
            box.set_network_policy(OFFLINE)
            assert box.wait(asyncio.to_thread(connection.recv, 4096)) == b""


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", REMOTE, "models.example"])
def test_one_endpoint_is_let_in(tmp_path, port, host, monkeypatch):
    look_up = socket.getaddrinfo
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda name, *a, **k: look_up(REMOTE if "." in name else name, *a, **k),
    )
    options = {"endpoint": f"http://{host}:{port}/v1"}
    with web_server("0.0.0.0") as other, started(tmp_path, TOOLS, options=options) as box:
        assert reaches(box, host, port)
        assert not reaches(box, host, other)


def test_allowlists_are_refused(tmp_path):
    policy = NetworkPolicy(network_mode="allowlist", allowed_hosts=["models.example"])
    with pytest.raises(ValueError, match="allowlist"):
        create(write(tmp_path, {"Dockerfile": TOOLS}), network=policy)


@pytest.fixture
def private_index(tmp_path, monkeypatch):
    """On the host's loopback, with a password, and signed by an authority of the host's."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subprocess.run(
        f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test "
        f"-addext subjectAltName=DNS:localhost -keyout {key} -out {certificate}".split(),
        check=True,
        capture_output=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with web_server(tls=tls) as port:
        monkeypatch.setenv("PIP_INDEX_URL", f"https://me:hunter2@localhost:{port}/simple")
        monkeypatch.setenv("PIP_CERT", str(certificate))
        yield ["hunter2", certificate.read_text().splitlines()[1]]


def test_a_build_borrows_the_hosts_settings_and_keeps_none(tmp_path, port, private_index, way_out):
    step = f'RUN curl -sSf "$PIP_INDEX_URL" {REMOTE}:{port}/{way_out} >/got\n'
    with started(tmp_path, TOOLS + step) as box:
        assert box.out("cat /got") == "hellohello"
        assert_keeps_none(box, private_index)


def test_so_does_a_build_by_buildah(tmp_path, port, private_index, way_out):
    step = (
        f"RUN --mount=target=/given bash /given/fetch {way_out} && "
        'grep -qF -f /given/authority "$PIP_CERT"\n'
    )
    fetch = 'port=${PIP_INDEX_URL##*:}; : </dev/tcp/localhost/${port%/*} && : >"/$1"'
    write(tmp_path / "environment", {"fetch": fetch, "authority": private_index[1]})
    tiny_root(tmp_path / "environment/root")
    with started(tmp_path, TINY + step) as box:
        box.out(f"test -e /{way_out}")
        assert_keeps_none(box, private_index)


def assert_keeps_none(box: Box, secrets: list[str]) -> None:
    assert box.out("export | grep -iE 'pip|ssl|proxy'; ls -d /dev/.host 2>/dev/null; :") == ""
    layers = [store_dir() / name for name in box.environment._running.image.layers[1:]]
    patterns = [word for secret in secrets for word in ("-e", secret)]
    assert subprocess.run(["grep", "-rqF", *patterns, *layers], check=False).returncode == 1


def test_add_reaches_no_more_than_a_step_does(tmp_path, way_out):
    asked = []
    with web_server("0.0.0.0", lambda path, _: asked.append(path) or b"hello") as port:
        steps = f"ADD http://{REMOTE}:{port}/far /\nADD http://127.0.0.1:{port}/near /\n"
        with pytest.raises(BuildError, match="refused"):
            started(tmp_path, "FROM scratch\n" + steps).__enter__()
    assert set(asked) == {"/far"}


def test_a_build_uses_the_hosts_proxy(tmp_path, monkeypatch, way_out):
    with web_server(answer=lambda path, _: path.encode()) as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy}")
        step = f"RUN curl -sSf http://packages.example/{way_out} >/got\n"
        with started(tmp_path, TOOLS + step) as box:
            assert box.out("cat /got") == f"http://packages.example/{way_out}"


def test_commands_get_the_hosts_settings_on_request_while_public(tmp_path, private_index):
    with started(tmp_path, TOOLS, network=PUBLIC, options={"host_settings": True}) as box:
        assert box.out('curl -sSf "$PIP_INDEX_URL"') == "hello"
        url = box.out("echo $PIP_INDEX_URL")
        box.set_network_policy(OFFLINE)
        assert box.fails(f"curl -k {url}")


def test_a_transient_step_has_no_network(tmp_path, port):
    step = f"# This task only.\nRUN curl -sf -m 2 {REMOTE}:{port} >/got || echo offline >/got\n"
    with started(tmp_path, TOOLS + step) as box:
        assert box.out("cat /got") == "offline"
