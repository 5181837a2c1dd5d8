"""Choosing an environment, and refusing what the sandbox cannot run."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from boatyard.sandbox import Runtime, debian_sources, describe, obstacles
from boatyard.sandbox.package_index import configured_index
from boatyard.task.errors import BuildError, SandboxError, SourceError
from sandbox.driver import BASE, OFFLINE, PUBLIC, create, make_task, python, write


@pytest.fixture
def fake_docker(tmp_path, monkeypatch):
    """Answers everything, and fails to build. Its calls go to `calls`."""
    script = (
        f'#!/bin/sh\necho "$@" >>{tmp_path}/calls\n'
        'for last; do :; done; [ "$last" != build ] || { echo no such package; exit 1; }\n'
    )
    (write(tmp_path / "bin", {"docker": script}) / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    return tmp_path / "calls"


@pytest.fixture
def no_sandbox(tmp_path, monkeypatch):
    monkeypatch.setenv("BOATYARD_CACHE", str(write(tmp_path, {"file": ""}) / "file"))


def resolve(runtime: Runtime, task: Path | None = None) -> str:
    return asyncio.run(runtime.resolve(task)).name


def test_importing_is_light():
    script = "import sys; from boatyard.sandbox import Runtime, cache_dir; print(*sys.modules)"
    assert "harbor" not in python(script).communicate()[0].split()


def test_auto_prefers_the_sandbox(fake_docker):
    assert resolve(Runtime()) == "sandbox"


def test_auto_falls_back_on_docker(no_sandbox, fake_docker):
    assert resolve(Runtime()) == "docker"


def test_with_nothing_to_run_on_the_error_says_what_to_do(no_sandbox, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SandboxError, match="cannot start here") as failure:
        resolve(Runtime())
    assert "BOATYARD_CACHE" in failure.value.next_step
    assert "--env docker" in failure.value.next_step


def test_other_systems_are_sent_to_docker(monkeypatch, fake_docker):
    resolve(Runtime("docker"))  # Imports, before the platform is changed under them.
    resolve(Runtime("sandbox"))
    monkeypatch.setattr(sys, "platform", "darwin")
    assert resolve(Runtime()) == "docker"
    with pytest.raises(SandboxError, match="needs Linux"):
        resolve(Runtime("sandbox"))


def test_forbidden_user_namespaces_are_named(tmp_path):
    forbid = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"'
    task = make_task(tmp_path / "task", "", "true")
    harbor = [Path(sys.executable).with_name("harbor"), "run", "-p", task, "-o", tmp_path / "jobs"]
    command = ["unshare", "-r", "sh", "-c", forbid, "-", *harbor, "-e", "boatyard.sandbox:Sandbox"]
    env = {**os.environ, "BOATYARD_CACHE": str(tmp_path / "cache")}
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert result.returncode
    assert "sudo sysctl -w user.max_user_namespaces=" in result.stderr
    assert "Traceback" not in result.stderr


def test_ubuntus_apparmor_setting_is_named(monkeypatch):
    settings = {"kernel.apparmor_restrict_unprivileged_userns": "1"}
    monkeypatch.setattr(obstacles, "_setting", settings.get)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    fix = obstacles.cannot_start("[Errno 13] bind: Permission denied").next_step
    assert "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0" in fix


@pytest.mark.parametrize(
    ("need", "files", "settings"),
    [
        ("Docker Compose", {"docker-compose.yaml": "services: {}\n"}, {}),
        ("a GPU", {}, {"gpus": 1}),
        ("Windows", {}, {"os": "windows"}),
    ],
)
def test_tasks_that_need_an_engine(tmp_path, fake_docker, monkeypatch, need, files, settings):
    toml = "[environment]\n" + "".join(f"{key} = {value!r}\n" for key, value in settings.items())
    task = make_task(tmp_path / "task", "", "true", toml)
    with pytest.raises(SandboxError, match=f"needs {need}.*\n.*--env docker"):
        create(write(task / "environment", files), **settings)
    assert resolve(Runtime(), task) == "docker"
    with pytest.raises(SandboxError, match="only in the embedded sandbox"):
        resolve(Runtime(base_aliases={"a": "b"}), task)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SandboxError, match=f"needs {need}, and neither Docker nor Podman"):
        resolve(Runtime(), task)


def test_options_reach_harbor():
    config = Runtime("sandbox", {"max_processes": "99", "override_cpus": "2"}, {"a": "b"}).config()
    assert config.kwargs == {"max_processes": 99, "base_alias": {"a": "b"}}
    assert config.override_cpus == 2
    assert Runtime("docker", {"keep_containers": "true"}).config().kwargs == {
        "keep_containers": True
    }
    assert Runtime("apple-container").config().type.value == "apple-container"


@pytest.mark.parametrize(
    ("runtime", "message"),
    [
        (Runtime("dokker"), "no environment named dokker"),
        (Runtime("no.such:Class"), "no.such"),
        (Runtime("auto", {"max_proceses": "9"}), "Unknown option 'max_proceses'"),
        (Runtime("auto", {"endpoint": "no-port"}), "HOST:PORT"),
        (Runtime("docker", {}, {"a": "b"}), "only in the embedded sandbox"),
    ],
)
def test_mistakes_are_explained(runtime, message, fake_docker):
    with pytest.raises(SandboxError, match=message):
        resolve(runtime)


def test_a_failed_build_on_docker_is_a_build_error(tmp_path, fake_docker):
    async def start() -> None:
        async with Runtime("docker").open(write(tmp_path / "task", {"Dockerfile": BASE})):
            pass

    with pytest.raises(BuildError) as failure:
        asyncio.run(start())
    assert "no such package" in failure.value.log
    assert " down" in fake_docker.read_text().splitlines()[-1]


def test_a_program_can_build_on_docker_in_one_event_loop_after_another(tmp_path, fake_docker):
    (tmp_path / "bin/docker").write_text(
        '#!/bin/sh\nfor last; do :; done; [ "$last" != build ] || { sleep 0.3; echo built; false; }'
    )
    folder = write(tmp_path / "task", {"Dockerfile": BASE})

    async def build() -> None:
        with pytest.raises(BuildError) as failure:
            async with Runtime("docker").open(folder):
                pass
        assert "built" in failure.value.log

    async def two_at_once() -> None:
        await asyncio.gather(build(), build())

    asyncio.run(two_at_once())
    asyncio.run(two_at_once())


@pytest.mark.parametrize("name", ["docker", "podman"])
def test_an_engine_unplugs_only_what_never_has_a_network(tmp_path, fake_docker, name):
    def unplugged(**arguments) -> bool:
        environment = create(folder, config=Runtime(name).config(), **arguments)
        assert describe(environment) == ()
        return any("no-network" in path.name for path in environment._docker_compose_paths)

    folder = write(tmp_path / "task", {"Dockerfile": BASE})
    assert unplugged(network=OFFLINE)
    assert not unplugged(network=PUBLIC)
    if name == "docker":
        assert not unplugged(network=OFFLINE, options={"phase_network_policies": [PUBLIC]})


@pytest.mark.parametrize(
    ("files", "mirrors"),
    [
        ({"sources.list": "deb http://ubuntu.example/ubuntu noble main\n"}, []),
        ({"sources.list": "deb http://me:secret@mirror.example/debian bookworm main\n"}, []),
        (
            {"sources.list": "# deb http://old bookworm\ndeb [arch=amd64] http://m trixie main\n"},
            ["http://m"],
        ),
        (
            {
                "sources.list.d/vendor.list": "deb http://vendor bookworm stable\n",
                "sources.list.d/debian.sources": "Types: deb\nURIs: http://s\n"
                "Suites: bookworm-security\n\nTypes: deb\nURIs: http://m\nSuites: bookworm x\n",
            },
            ["http://m", "http://s"],
        ),
    ],
)
def test_the_hosts_debian_mirrors(tmp_path, monkeypatch, files, mirrors):
    monkeypatch.setattr(debian_sources, "_APT", write(tmp_path, files))
    monkeypatch.delenv("BOATYARD_DEBIAN_MIRROR", raising=False)
    assert debian_sources.host_mirrors() == mirrors
    for name, text in files.items():
        (tmp_path / name).write_text(f"# d\xe9p\xf4t\n{text}", encoding="latin-1")
    assert debian_sources.host_mirrors() == mirrors


@pytest.mark.parametrize("text", ['[index]\nurl = "x"', "[[index]]\ndefault = true", "index = 1"])
def test_an_index_of_the_wrong_shape_in_uvs_settings_is_named(tmp_path, monkeypatch, text):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(write(tmp_path, {"uv/uv.toml": text})))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(SourceError, match=r"uv\.toml"):
        configured_index()
