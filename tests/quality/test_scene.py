import pytest
from harbor.models.task.task import Task

from boatyard.quality.seeing.brief import read_briefs
from boatyard.quality.seeing.scene import SolutionWatcher
from sandbox.driver import started


@pytest.mark.parametrize("path", ["/usr/lib/new", "/etc/passwd", "/opt/new", "/var/new", "/new"])
def test_a_change_is_seen_wherever_it_is(known_task, tmp_path, path):
    watcher = SolutionWatcher(read_briefs(Task(known_task)))
    with started(tmp_path) as box:
        box.wait(watcher.before(0, box.environment))
        box.out(f"echo >>{path}")
        box.wait(watcher.after(0, box.environment))
    assert list(watcher.aftermaths[0].files) == [path]


def test_a_change_is_seen_in_a_mount_too(known_task, tmp_path):
    watcher = SolutionWatcher(read_briefs(Task(known_task)))
    mount = {"type": "bind", "source": str(tmp_path / "shared"), "target": "/opt"}
    with started(tmp_path, mounts=[mount]) as box:
        box.wait(watcher.before(0, box.environment))
        box.out("echo >/opt/new")
        box.wait(watcher.after(0, box.environment))
    assert list(watcher.aftermaths[0].files) == ["/opt/new"]
