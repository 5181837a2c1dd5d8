import json
import os
from urllib.parse import unquote

import pytest
from harbor.publisher.packager import Packager
from harbor.publisher.publisher import Publisher

import published
from boatyard import BoatyardError
from boatyard.hub.incoming.pull import pull
from boatyard.hub.outgoing.push import push
from chores import chore
from forges import Service, serve
from projects import boatyard, commit, digests
from published import NAME, make, state
from tiers import slow

hub = published.hub
pytestmark = pytest.mark.usefixtures("hub")


class HarborHub(Service):
    """The PostgREST and storage calls with which Harbor's client reads packages."""

    def __init__(self, tasks, scratch):
        super().__init__()
        self.hashes, self.archives = {}, {}
        for task in tasks:
            self.hashes[task.name], files = Packager.compute_content_hash(task)
            Publisher._create_archive(task, files, scratch / "archive")
            self.archives[task.name] = (scratch / "archive").read_bytes()

    def answer(self, request):
        name = unquote(request.path).rpartition("/")[2]
        if request.path.startswith("/storage/"):
            return 200, self.archives[name], {}
        if name == "resolve_task_version":
            task = json.loads(request.body)["p_name"]
            return 200, {"id": "1", "archive_path": task, "content_hash": self.hashes[task]}, {}
        if name == "package":
            is_task = request.query["name"].removeprefix("eq.") in self.hashes
            return 200, [{"type": "task" if is_task else "dataset"}], {}
        if name == "dataset_version_tag" and request.query["tag"] == "eq.v1":
            return 200, [{"package": {}, "dataset_version": {"id": "1", "content_hash": "c"}}], {}
        if name == "dataset_version_task":
            versions = (
                {"content_hash": digest, "package": {"name": task, "org": {"name": "acme"}}}
                for task, digest in self.hashes.items()
            )
            return 200, [{"task_version_id": "1", "task_version": v} for v in versions], {}
        return 200, [], {}


def registry(*datasets):
    rows = (dict(zip(("name", "version", "tasks"), row, strict=True)) for row in datasets)
    return json.dumps([row | {"description": ""} for row in rows], indent=1)


def test_a_private_datasets_registry_gives_its_tasks_as_they_were(hub, tmp_path):
    push(tasks := make(tmp_path / "tasks"), NAME)
    url = f"{hub.origin}/datasets/{NAME}/resolve/main/registry.json"
    assert pull(url, tmp_path / "out").added == ("a", "b", "c")
    assert all(state(tmp_path / "out" / name) == state(tasks / name) for name in "abc")
    assert "git" not in hub.calls


def test_a_registry_file_pins_commits_and_versions(tmp_path):
    repository = chore(tmp_path / "repository/set/a").parents[1]
    first, before = commit(repository, {}), digests(repository / "set")
    commit(repository, {"set/a/instruction.md": "Changed."})
    task = {"name": "a", "git_url": f"file://{repository}", "path": "set/a"}
    others = [
        {"name": "local", "path": str(chore(tmp_path / "local"))},
        task | {"name": "lost", "git_url": f"file://{tmp_path}/lost"},
        task | {"name": "option", "git_url": "--no-such-option"},
        task | {"name": "above", "path": "../local"},
        task | {"name": "../escape", "git_commit_id": first},
    ]
    text = registry(
        ("set", "1.9", [task | {"git_commit_id": first}]), ("set", "1.10", [task, *others])
    )
    (file := tmp_path / "registry.json").write_text("\ufeff" + text.replace("\n", "\r\n"))

    assert pull("harbor://set@1.9", tmp_path / "old", registry=str(file)).revision == "1.9"
    assert digests(tmp_path / "old") == before
    result = pull(str(file), tmp_path / "new")
    assert (result.added, set(result.failed)) == (("a", "local"), {o["name"] for o in others[1:]})
    assert (tmp_path / "new/a/instruction.md").read_text() == "Changed."
    with pytest.raises(BoatyardError, match=r"has set@1\.10, set@1\.9"):
        pull("harbor://set@2", tmp_path / "none", registry=str(file))
    file.write_text("{}1")
    with pytest.raises(BoatyardError, match="is not a registry"):
        pull(str(file), tmp_path / "none")


def test_a_registry_from_elsewhere_gets_no_local_folder_and_no_token(tmp_path):
    task = str(chore(tmp_path / "mine"))
    tasks = [
        {"name": "path", "path": task},
        {"name": "git", "git_url": task, "path": "."},
        {"name": "file", "git_url": f"file://{task}", "path": "."},
    ]
    with serve(Service()) as server:
        server.fail(200, registry(("set", "1", tasks)))
        result = pull(f"{server.origin}/registry.json", tmp_path / "out")
    assert [*result.failed.values()] == 3 * [
        "A registry from elsewhere names a folder of this machine."
    ]
    assert "Authorization" not in server.requests[0].headers


def from_harbor_hub(name, tmp_path):
    """In a process of its own, as Harbor reads the hub's address when it is imported."""
    tasks = make(tmp_path / "tasks")
    with serve(HarborHub([tasks / each for each in "abc"], tmp_path)) as server:
        server.archives["c"] = server.archives["a"]
        own = {"HARBOR_SUPABASE_URL": server.origin, "HARBOR_API_KEY": "", "HOME": str(tmp_path)}
        done = boatyard("pull", f"harbor://{name}", "--json", cwd=tmp_path, env=os.environ | own)
    return json.loads(done.stdout)


def test_the_harbor_hubs_packages_come_through_harbors_client_and_are_checked(tmp_path):
    failed = from_harbor_hub("acme/set@v1", tmp_path)["failed"]
    assert failed == {"c": "It does not match the Harbor hub's digest of it."}
    assert digests(tmp_path / "set") == {name: digests(tmp_path / "tasks")[name] for name in "ab"}
    assert os.access(tmp_path / "set/a/solution/solve.sh", os.X_OK)


@slow("another process")
@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("acme/b", "added", ["b"]),
        ("acme/set@v2", "error", "Tag 'v2' not found"),
        ("bare", "error", "Dataset bare not found"),
    ],
)
def test_a_package_may_be_one_task_or_missing(tmp_path, name, key, value):
    result = from_harbor_hub(name, tmp_path)[key]
    assert result == value if key == "added" else value in result
