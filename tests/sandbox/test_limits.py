"""A sandbox that takes too much harms only itself. Every hog here also has a bound of its own."""

import asyncio
import contextlib

import pytest
from harbor.models.trial.config import ResourceMode

from boatyard.sandbox import Runtime, describe, shortfalls
from boatyard.sandbox.keeper import cgroups, storm
from boatyard.sandbox.keeper.messages import Spec
from boatyard.sandbox.probe import probe
from boatyard.task.errors import SandboxError
from sandbox.driver import (
    eventually,
    is_running,
    long_sleep,
    make_task,
    reward,
    run_trial,
    started,
    write,
)

FORKS = "perl -e 'for (1..500) { $pid = fork // last; $pid or sleep(60), exit; $n++ } print $n'"
FORK_BOMB = (
    "bomb() { (( $1 < 11 )) && { bomb $(($1 + 1)) & bomb $(($1 + 1)); }; sleep 30; }; bomb 0"
)
MEMORY_HOG = "perl -e 'push @kept, q(x) x 1e6 for 1..1000; sleep 30'"
DISK_FILLER = "for n in $(seq 100); do head -c 8M /dev/zero >/fill$n; done; sleep 30"


def need(controller: str) -> None:
    if controller not in asyncio.run(probe()):
        pytest.skip(f"the {controller} cgroup is not writable")


def test_memory(tmp_path):
    with started(tmp_path, memory_mb=64) as box:
        assert box.run(MEMORY_HOG).return_code == 137
        assert box.out("perl -e '$x = q(x) x 1e7; print q(fits)'") == "fits"


def test_processes(tmp_path):
    with started(tmp_path, options={"max_processes": 40}) as box:
        assert 30 < int(box.out(FORKS)) < 40
        box.download_file("/etc/hostname", tmp_path / "copied")  # Copies need no process.


@pytest.mark.parametrize(
    ("child", "limits"),
    [
        ("", {"options": {"max_processes": 300}}),
        ("sleep(2), $kept = q(x) x (1e6 + $_),", {"memory_mb": 256}),
    ],
    ids=["processes", "memory"],
)
def test_a_crowd_that_meets_a_limit_is_killed_whole(tmp_path, child, limits):
    marker = long_sleep()
    crowd = f"for (1..400) {{ (fork // 1) or setpgrp, {child} sleep(600), exit }} sleep 600"
    with started(tmp_path, **limits) as box:
        assert box.run(f"perl -e '{crowd}' {marker}", timeout_sec=90).return_code == 137
        eventually(lambda: not is_running(marker))
        assert box.out("echo alive") == "alive"


def test_a_crowd_within_its_limits_is_left_alone(tmp_path):
    with started(tmp_path, memory_mb=512) as box:
        assert box.out("for n in {1..300}; do sleep 600 & done; sleep 1; jobs -r | wc -l") == "300"


def test_a_sandbox_whose_storms_go_on_is_ended(monkeypatch):
    killed = []
    monkeypatch.setattr(storm, "_kill_all_but", killed.append)
    monkeypatch.setattr(storm, "_SECONDS_TO_DIE", 0)
    storms = storm.Storms(init=7, limit=1000)
    verdicts = [storms.check(1000, out_of_memory=False) for _ in range(4)]
    assert (killed, verdicts) == ([7, 7, 7], ["", "", "", "its processes kept multiplying"])


def test_cpu(tmp_path):
    need("cpu")
    with started(tmp_path, cpus=0.1) as box:
        spin = "TIMEFORMAT='%R %U %S'; time timeout 1.5 perl -e '1 while 1'; :"
        wall, *spent = map(float, box.out(spin).split())
    assert sum(spent) < wall * 0.25


def test_programs_can_read_their_limits_and_not_change_them(tmp_path):
    need("cpu")
    need("memory")
    files = "{memory.max,memory/memory.limit_in_bytes,cpu.max,cpu/cpu.cfs_quota_us}"
    each = f"cd /sys/fs/cgroup; for file in $(ls -U {files} 2>/dev/null); do"
    with started(tmp_path, memory_mb=64, cpus=0.5) as box:
        assert box.out(f"{each} cut -d' ' -f1 $file; done").split() == [str(64 << 20), "50000"]
        assert box.out(f"{each} test -w $file || echo fixed; done").split() == ["fixed"] * 2


def test_disk(tmp_path):
    with started(tmp_path, storage_mb=32) as box:
        assert box.fails("fallocate -l 1M /reserved")
        assert box.fails("truncate -s 33M /large")
        with pytest.raises(SandboxError, match="more than its 32 MB of disk"):
            box.run(DISK_FILLER)
        with pytest.raises(SandboxError, match="more than its 32 MB of disk"):
            box.run("true")


def test_disk_held_by_deleted_files(tmp_path):
    hide = "for n in $(seq 20); do exec {fd}>/hidden; rm /hidden; head -c 8M /dev/zero >&$fd; done"
    with started(tmp_path, storage_mb=32) as box, pytest.raises(SandboxError, match="of disk"):
        box.run(f"{hide}; sleep 45")


def test_a_download_cannot_exceed_the_disk_limit(tmp_path):
    with started(tmp_path, storage_mb=8) as box:
        box.out("mkdir /sparse; truncate -s 7M /sparse/{a,b}")
        with pytest.raises(SandboxError, match="larger than 8 MB"):
            box.download_dir("/sparse", tmp_path / "copy")


def test_output(tmp_path):
    with started(tmp_path, options={"max_output_mb": 1}) as box:
        result = box.run("yes | head -c 50M; exit 7")
    assert result.return_code == 7
    assert result.stdout == "y\n" * 2**19 + "\n[output cut at 1 MB]\n"


def test_a_background_process_may_keep_printing(tmp_path):
    with started(tmp_path) as box:
        box.out("(until [ -e /go ]; do sleep 0.01; done; head -c 5M /dev/zero && touch /done) &")
        box.out("touch /go; until [ -e /done ]; do sleep 0.01; done", timeout_sec=30)


def test_hogs_end_only_their_own_trials(tmp_path):
    need("pids")
    limits = 'network_mode = "no-network"\nmemory_mb = 128\nstorage_mb = 32\ncpus = 0.25\n'
    # Two never end, and have a time-out. The others would finish but for their limits.
    hogs = {
        "forks": (FORK_BOMB, 3),
        "output": ("yes >/proc/$PPID/fd/1; sleep 30", 3),
        "memory": (MEMORY_HOG, 120),
        "disk": (DISK_FILLER, 120),
    }

    async def together():
        config = Runtime(options={"max_processes": "64"}).config()
        tasks = [
            make_task(
                tmp_path / name,
                f"{hog} && touch /done",
                "[ -e /done ]",
                f"[agent]\ntimeout_sec = {seconds}\n[environment]\n{limits}",
            )
            for name, (hog, seconds) in hogs.items()
        ]
        honest = make_task(tmp_path / "honest", "sleep 2; touch /done", "[ -e /done ]")
        return await asyncio.gather(*(run_trial(t, config=config) for t in [*tasks, honest]))

    *endless, memory, disk, honest = asyncio.run(together())
    assert (reward(honest), reward(memory)) == (1, 0)
    assert "32 MB of disk" in disk.exception_info.exception_message
    for result in endless:
        assert not (result.verifier_result and result.verifier_result.rewards["reward"])


def test_a_limit_that_is_not_held_is_said_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(shortfalls, "limits_not_held", lambda *_: {"cpu": "no CPU limit"})
    shortfalls.warn_once.cache_clear()
    for _ in range(2):
        with started(tmp_path, cpus=1) as box:
            assert "no CPU limit" in describe(box.environment)
    assert caplog.text.count("no CPU limit") == 1
    demanded = {"cpu_enforcement_policy": ResourceMode.LIMIT}
    with pytest.raises(SandboxError, match="hard limit"), contextlib.ExitStack() as stack:
        stack.enter_context(started(tmp_path, cpus=1, options=demanded))


def test_version_2_uses_the_nearest_cgroup_that_passes_controllers_on(tmp_path):
    top = write(
        tmp_path / "cgroup",
        {
            "user/cgroup.procs": "",
            "user/cgroup.subtree_control": "memory pids io\n",
            "user/run.scope/cgroup.procs": "",
            "user/run.scope/cgroup.subtree_control": "\n",
        },
    )
    proc = {
        "mountinfo": f"30 1 0:26 / {top} rw - cgroup2 cgroup2 rw\n",
        "cgroup": "0::/user/run.scope\n",
    }
    found = cgroups.find_hierarchies(str(write(tmp_path / "proc", proc)))
    spec = Spec([], memory_mb=2, processes=9, cpus=1)
    assert cgroups.create(found, "box", spec) == (
        [f"{top}/user/box/cgroup.procs"],
        {"memory", "pids"},
    )
    view = (f"{top}/user/box", "/sys/fs/cgroup", True)
    assert cgroups.views(found, "box", {"memory", "pids"}) == [view]
    written = {path.name: path.read_text() for path in (top / "user/box").iterdir()}
    assert written == {"memory.max": "2097152", "memory.swap.max": "0", "pids.max": "9"}
