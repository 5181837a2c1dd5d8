"""What a sandbox, and a build step, cannot see or do."""

import errno
import io
import json
import os
import resource
import stat
import subprocess
import sys

import pytest

from boatyard.sandbox.keeper import archive
from boatyard.task.errors import SandboxError
from sandbox.driver import (
    BASE,
    TINY,
    TOOLS,
    descendants,
    long_sleep,
    name_of,
    needs_root,
    own_cache,
    python,
    started,
    tiny_root,
    write,
)

DOCKER_CAPABILITIES = "00000000a80425fb"
STATUS = "grep -E '^(CapEff|CapBnd|Seccomp):' /proc/self/status | cut -f2"


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    with started(tmp_path_factory.mktemp("box"), TOOLS) as box:
        yield box


def test_the_host_is_not_visible(tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_SECRET", "hunter2")
    secret, marker = write(tmp_path, {"secret": "hunter2"}) / "secret", long_sleep()
    with subprocess.Popen(["sleep", marker]) as neighbour, own_cache(tmp_path):
        try:
            with started(tmp_path) as box:
                seen = box.out("env; cat /proc/*/{cmdline,environ,mountinfo,cgroup,maps}; :")
                assert box.fails(f"cat {secret}")
                assert box.out("ls /proc | grep -c '^[0-9]'") in ("3", "4")
        finally:
            neighbour.kill()
    for hidden in ("hunter2", marker, str(tmp_path), sys.base_prefix + "/bin/python"):
        assert hidden not in seen


def test_commands_do_not_inherit_the_callers_signals(tmp_path):
    script = (
        "import pathlib, signal, sys\nfrom sandbox.driver import started\n"
        "signal.signal(signal.SIGHUP, signal.SIG_IGN)\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])\n"
        "with started(pathlib.Path(sys.argv[1])) as box:\n"
        "    print(*(box.run(f'kill -{name} $$').return_code for name in ('HUP', 'USR1')))"
    )
    assert python(script, tmp_path).communicate()[0] == "129 138\n"


def test_core_dumps_are_off_until_asked_for(box):
    ceiling = resource.getrlimit(resource.RLIMIT_CORE)[1]
    soft, hard = box.out("ulimit -c; ulimit -Hc").split()
    assert (soft, hard == "0") == ("0", ceiling == 0)


def test_sandboxes_share_nothing(box, tmp_path):
    box.out("touch /shared /dev/shm/shared; ipcmk -Q")
    with started(tmp_path, TOOLS) as other:
        assert other.out("ls /shared /dev/shm/* 2>/dev/null; ipcs -q | grep 0x; :") == ""


def test_commands_have_dockers_capabilities_and_a_filter(box):
    assert box.out(STATUS).split() == [DOCKER_CAPABILITIES, DOCKER_CAPABILITIES, "2"]
    assert box.out(STATUS, user="nobody").split() == ["0" * 16, DOCKER_CAPABILITIES, "2"]
    assert box.out(STATUS.replace("self", "1")) == box.out(STATUS)


@pytest.mark.parametrize("base", [BASE, TINY], ids=["native", "buildah"])
def test_build_steps_are_confined_too(tmp_path, base):
    tiny_root(tmp_path / "environment/root")
    steps = f"RUN {STATUS} >/seen; unshare -U sh -c : || test -e {tmp_path} || echo kept >>/seen\n"
    with own_cache(tmp_path), started(tmp_path, base + steps) as box:
        assert box.out("cat /seen").split() == [*[DOCKER_CAPABILITIES] * 2, "2", "kept"]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("libc.unshare(0x10000000)", errno.EPERM),
        ("libc.clone(libc.getpid, ctypes.byref(stack, 60000), 0x10000011, None)", errno.EPERM),
        ("libc.syscall(435, 0, 0)", errno.ENOSYS),  # clone3, whose flags a filter cannot read.
        ("libc.syscall(425, 0, 0)", errno.EPERM),  # io_uring_setup
        ("libc.socket(38, 5, 0)", errno.ENOSYS),  # AF_ALG, for every family that is not listed.
        ("libc.mknod(b'/node', 0o20666, 0x103)", errno.EPERM),
    ],
)
def test_calls_that_widen_the_attack_surface_fail(box, call, error):
    script = (
        "import ctypes; libc = ctypes.CDLL(None, use_errno=True); "
        f"stack = ctypes.create_string_buffer(65536); print({call}, ctypes.get_errno())"
    )
    assert box.out('python3 -c "$SCRIPT"', env={"SCRIPT": script}) == f"-1 {error}"


def test_the_kernels_settings_and_the_hosts_devices_are_read_only(box):
    assert box.fails("test -w /proc/sys/kernel/core_pattern")
    assert box.fails("test -w /sys/kernel")
    assert box.fails("touch /dev/null")
    devices = ["full", "null", "ptmx", "random", "tty", "urandom", "zero"]
    listing = "stat -Lc '%F %n' /dev/* | grep special | grep -v std | cut -d/ -f3"
    assert box.out(listing).split() == devices
    assert box.out("stat -Lc %t:%T /proc/keys") == box.out("stat -c %t:%T /dev/null")


def test_init_is_out_of_reach(box):
    for target in ("exe", "environ", "mem", "maps", "fd/0"):
        assert box.fails(f"head -c1 /proc/1/{target}")
    box.run("for signal in INT TERM STOP KILL; do kill -$signal 1; done; kill -KILL -1")
    assert box.out("echo alive") == "alive"


@needs_root
def test_the_hosts_python_is_read_only_to_every_init(box):
    """A script whose interpreter is /proc/self/exe gets hold of that file."""
    inits = [pid for pid in descendants(os.getpid()) if name_of(pid) == "init"]
    assert inits
    assert all(os.statvfs(f"/proc/{pid}/exe").f_flag & os.ST_RDONLY for pid in inits)


def test_an_upload_never_follows_a_link_onto_the_host(box, tmp_path):
    write(tmp_path, {"outside/file": "host's", "given/file": "new", "given/sub/file": "new"})
    outside = tmp_path / "outside"
    box.out(f"mkdir -p {outside} /in; ln -s {outside}/file /in/file; ln -s {outside} /in/sub")
    box.out(f"ln -s ../../../../../../../..{outside} /climb")
    box.upload_dir(tmp_path / "given", "/in")
    box.upload_file(tmp_path / "given/file", "/climb/other")
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"file": "host's"}
    assert box.out(f"cat /in/file {outside}/file {outside}/other") == "newnewnew"


def test_a_download_never_leads_onto_the_host(box, tmp_path):
    secret = write(tmp_path, {"secret": "host's"}) / "secret"
    box.out(
        f"mkdir -p /out/sub /out/trap; cd /out; ln -s {secret} absolute; ln -s ../secret up; "
        "ln -s .. sub/top; ln -s sub/top/../secret twice; mkfifo pipe; "
        "echo new >trap/secret; echo new >setuid; chmod 4777 setuid"
    )
    with pytest.raises(SandboxError, match="No such file"):
        box.download_file("/out/absolute", tmp_path / "copy")
    with pytest.raises(SandboxError, match="Not a regular file"):
        box.download_file("/out/pipe", tmp_path / "copy")
    target = tmp_path / "target"
    target.mkdir()
    (target / "trap").symlink_to(tmp_path)
    (target / "setuid").symlink_to(secret)
    box.download_dir("/out", target)
    assert sorted(path.name for path in target.iterdir()) == ["setuid", "sub", "trap"]
    assert stat.S_IMODE((target / "setuid").lstat().st_mode) == 0o755
    assert secret.read_text() == "host's"


@pytest.mark.parametrize("name", ["../escape", "/escape", "link/escape", ".."])
def test_a_forged_copy_is_refused(tmp_path, name):
    entries = [["link", stat.S_IFLNK, 0, 0, "."], [name, stat.S_IFREG, 0, 0, ""]]
    forged = io.BytesIO("".join(f"{json.dumps(entry)}\n" for entry in entries).encode())
    with pytest.raises(OSError, match="unsafe name"):
        archive.unpack(forged, str(tmp_path / "target"), folder=True, trusted=False)


def test_a_mount_target_is_looked_up_inside(tmp_path):
    write(tmp_path, {"given/file": "given", "outside/.keep": ""})
    mounts = [{"type": "bind", "source": str(tmp_path / "given"), "target": "/link/made"}]
    dockerfile = BASE + f"RUN mkdir -p {tmp_path}/outside && ln -s {tmp_path}/outside /link\n"
    with own_cache(tmp_path), started(tmp_path, dockerfile, mounts=mounts) as box:
        assert box.out("cat /link/made/file") == "given"
    assert [path.name for path in (tmp_path / "outside").iterdir()] == [".keep"]


def test_a_hostile_account_file_cannot_stall_init(tmp_path):
    with started(tmp_path) as box:
        box.out("rm /etc/passwd /etc/group; mkfifo /etc/passwd; ln -s /dev/zero /etc/group")
        assert box.out("echo $UID", env={"SHELL": "sh"}, user="root", timeout_sec=30) == "0"


def test_commands_run_after_the_working_folder_is_deleted(tmp_path):
    with started(tmp_path, workdir="/srv") as box:
        box.out("rmdir /srv")
        assert box.out("pwd") == "/"
