"""`submit`, through Harbor's real client, to a hub on loopback."""

import asyncio
import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harbor.auth.client import reset_client
from harbor.models.task.id import PackageTaskId
from harbor.publisher.packager import Packager
from harbor.tasks.client import TaskClient

from boatyard.hub.submit import submit, uploads
from boatyard.task.errors import BoatyardError
from boatyard.task.label import Status, read_label
from hub.harbor_hub import serving
from hub.image_registry import labelled, small_task
from projects import boatyard, digests
from sandbox.driver import BASE, write
from tiers import slow

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:supabase")


@pytest.fixture(autouse=True)
def hub(tmp_path):
    reset_client()
    with serving(tmp_path) as hub:
        yield hub


@pytest.fixture
def tasks(tmp_path):
    for name in ("one", "two"):
        labelled(small_task(tmp_path / "My Tasks" / name, BASE))
    return tmp_path / "My Tasks"


def download(name: str, folder: Path, ref: str = "latest") -> Path:
    org, short = name.split("/")
    wanted = [PackageTaskId(org=org, name=short, ref=ref)]
    return asyncio.run(TaskClient().download_tasks(wanted, output_dir=folder)).paths[0]


def outcomes(result) -> list[str]:
    return [each.outcome for each in (*result.tasks, result.dataset) if each]


def test_tasks_come_back_with_valid_labels(hub, tasks, tmp_path):
    extras = {
        "NOTES.txt": "mine",
        "environment/old.pyc": "needed",
        "tests/.harborignore": "*.log\n",
    }
    labelled(write(tasks / "two", {**extras, "tests/run.log": ""}))
    before = digests(tasks)
    result = submit(tasks, org="acme", tags=["v1.0"])
    assert outcomes(result) == ["published"] * 3
    assert digests(tasks) == before
    assert {(p.visibility, *p.tags) for p in hub.packages.values()} == {
        ("private", "latest", "v1.0")
    }
    listed = hub.packages["acme/My-Tasks"].version(result.dataset.content_hash)["tasks"]
    assert [ref["digest"] for ref in listed] == [task.content_hash for task in result.tasks]
    for task in result.tasks:
        back = download(task.name, tmp_path / "back", task.content_hash)
        label = read_label(back)
        assert (label.status, label.profile) == (Status.VERIFIED, "hardened")
        assert read_label(task.path).digest in label.evidence.notes[-1]
    assert (back / "environment/old.pyc").read_text() == "needed"
    assert "NOTES.txt" in result.notes[0]


def test_no_label_gets_better(tasks, tmp_path):
    write(tasks / "one", {"instruction.md": "Changed."})
    labelled(tasks / "two", Status.NEEDS_REPAIR, reason_codes=("nop_passed",))
    small_task(tasks / "unlabelled", BASE, config="# No name.\n")
    result = submit(tasks, org="acme", dataset=False)
    labels = [read_label(download(task.name, tmp_path / "back")) for task in result.tasks]
    assert [(label.status, label.reason_codes) for label in labels] == [
        (Status.UNVERIFIED, ("stale_label",)),
        (Status.NEEDS_REPAIR, ("nop_passed",)),
        (Status.UNVERIFIED, ()),
    ]


def test_a_task_that_changes_after_the_scan_is_not_sent(tasks):
    def edit(*_):
        write(tasks / "two", {"tests/unscanned": "New."})

    result = submit(tasks, org="acme", dataset=False, progress=edit)
    assert outcomes(result) == ["published", "failed"] and "changed" in result.failed[0].error


def test_a_task_that_needs_no_change_is_what_harbor_would_publish(tmp_path):
    config = '[task]\nname = "acme/own"  # Kept.\n'
    task = small_task(tmp_path / "task", BASE, {"tests/a.pyc": ""}, config)
    result = submit(task, dry_run=True)
    assert result.tasks[0].content_hash == f"sha256:{Packager.compute_content_hash(task)[0]}"
    assert result.dataset is None


def test_a_byte_order_mark_and_crlf_are_no_obstacle(tmp_path):
    task = small_task(tmp_path / "task", BASE, config='\ufeff# Mine.\r\n[task]\r\nname = "a/b"\r\n')
    assert outcomes(submit(labelled(task), org="acme")) == ["published"]
    back = download("acme/b", tmp_path / "back")
    assert read_label(back).status == Status.VERIFIED
    assert (back / "task.toml").read_bytes().startswith(b"# Mine.\r\n")


def test_a_failure_costs_only_itself_and_running_again_skips_the_rest(hub, tasks, tmp_path):
    hub.refused.add("acme/two")
    write(tasks, {"x-broken/task.toml": "[", "x-empty/task.toml": "", "../outside": "private"})
    (small_task(tasks / "x-linked", BASE) / "tests/data").symlink_to(tmp_path / "outside")
    shutil.copytree(tasks / "one", tasks / "x-same-name")
    first = submit(tasks, org="acme")
    assert outcomes(first) == ["published", *["failed"] * 5, "published"]
    causes = ["not allowed", "not a readable", "", "leads out", "same name"]
    assert all(cause in each.error for cause, each in zip(causes, first.failed, strict=True))
    assert set(hub.packages) == {"acme/one", "acme/My-Tasks"}
    hub.refused.clear()
    assert outcomes(submit(tasks, org="acme"))[:2] == ["skipped", "published"]
    hub.requests.clear()
    assert set(outcomes(submit(tasks, org="acme", tags=["stable"]))) == {"skipped", "failed"}
    assert not any("storage" in request for request in hub.requests)
    assert hub.packages["acme/one"].tags == {"latest": 1, "stable": 1}
    assert hub.packages["acme/My-Tasks"].tags == {"latest": 2, "stable": 2}


def test_nothing_becomes_public_unasked(hub, tasks):
    submit(tasks / "one", org="acme")
    result = submit(tasks, org="acme", public=True)
    assert [hub.packages[f"acme/{name}"].visibility for name in ("one", "two")] == [
        "private",
        "public",
    ]
    assert "stay private: acme/one" in result.notes[0]
    assert outcomes(submit(tasks, org="acme")) == ["skipped"] * 3
    write(tasks / "two", {"instruction.md": "Not for everyone."})
    result = submit(tasks, org="acme")
    assert outcomes(result) == ["skipped", "failed", "failed"]
    assert all("is public on the hub" in each.error for each in result.failed)


def test_a_dataset_toml_decides_the_list(hub, tasks, tmp_path):
    (far,) = submit(small_task(tmp_path / "far", BASE), org="other").tasks
    refs = {"boatyard/one": "sha256:" + "0" * 64, far.name: far.content_hash}
    manifest = '[dataset]\nname = "old/set"\ndescription = "Mine"\n[[files]]\npath = "metric.py"\n'
    manifest += "".join(f'[[tasks]]\nname = "{n}"\ndigest = "{d}"\n' for n, d in refs.items())
    write(tasks, {"dataset.toml": manifest, "metric.py": "print(1)\n", "README.md": "Read me."})
    result = submit(tasks, org="acme")
    version = hub.packages["acme/set"].version(result.dataset.content_hash)
    assert [ref["name"] for ref in version["tasks"]] == ["far", "one"]
    assert (version["description"], version["readme"]) == ("Mine", "Read me.")
    assert hub.objects[version["files"][0]["storage_path"]] == b"print(1)\n"
    assert (tasks / "dataset.toml").read_text() == manifest


@pytest.mark.parametrize("place", ["two/tests/settings.py", "README.md"])
def test_a_secret_stops_everything(hub, tasks, place):
    token = "ghp_" + "".join(random.Random(1).choices("abcdefghijkLMNOPQRS0123456789", k=36))
    write(tasks, {place: f'TOKEN = "{token}"\n'})
    with pytest.raises(BoatyardError, match=place) as refusal:
        submit(tasks, org="acme")
    assert token not in str(refusal.value) and not hub.requests
    assert not submit(tasks, org="acme", allow_secrets=["*.py", "*.md"], dry_run=True).failed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "no organization of yours"),
        ({"org": "a/b"}, "not the name of an organization"),
        ({"org": "acme", "tags": ["12"]}, "pure integer"),
        ({"org": "acme", "dataset": "a b"}, "ORG/NAME"),
        ({"org": "acme", "dataset": "one"}, "A task is named acme/one"),
        ({"org": "acme", "concurrency": 0}, "from 1 to"),
        ({"org": "acme", "image_registry": "acme"}, "names no registry"),
    ],
)
def test_bad_input_is_refused_before_any_request(hub, tasks, options, cause):
    with pytest.raises(BoatyardError, match=cause):
        submit(tasks, **options)
    assert not hub.requests


def test_logins(hub, tasks, tmp_path, monkeypatch):
    with pytest.raises(BoatyardError, match="refuses the organization theirs"):
        submit(tasks, org="theirs")
    stored = json.dumps({"api_key": os.environ["HARBOR_API_KEY"]})
    monkeypatch.setenv("HARBOR_API_KEY", "sk-harbor-revoked_key")
    with pytest.raises(BoatyardError, match="HARBOR_API_KEY is valid"):
        submit(tasks, org="acme")
    monkeypatch.delenv("HARBOR_API_KEY")
    hub.requests.clear()
    with pytest.raises(BoatyardError, match="harbor auth login"):
        submit(tasks, org="acme")
    planned = submit(tasks, org="acme", dry_run=True)
    assert outcomes(planned) == ["planned"] * 3 and not hub.requests
    write(tmp_path, {"credentials.json": stored})
    assert submit(tasks, org="acme").dataset.content_hash == planned.dataset.content_hash


@slow("waits out Harbor's retries")
def test_an_outage_is_not_waited_out_for_every_task(hub, tasks, monkeypatch):
    monkeypatch.setattr(uploads, "_PATIENCE", 1)
    hub.is_down = True
    result = submit(tasks, org="acme", concurrency=1)
    assert ["not tried" in each.error for each in result.failed] == [False, True, True]
    hub.is_down = False
    assert outcomes(submit(tasks, org="acme")) == ["published"] * 3


@slow("uploads in parts")
def test_a_large_task(tasks, tmp_path):
    (tasks / "one/environment/data").write_bytes(random.Random(0).randbytes(7 << 20))
    submit(labelled(tasks / "one"), org="acme")
    assert read_label(download("acme/one", tmp_path / "back")).status == Status.VERIFIED


def test_a_task_that_loses_files_is_proven_again(hub, tmp_path, monkeypatch):
    files = {".gitignore": "*.bin\n", "environment/data.bin": "", "environment/real": ""}
    for name, source in (("needs-it", "data.bin"), ("spare", "link")):
        task = small_task(tmp_path / "tasks" / name, f"{BASE}COPY {source} /opt/\n", files)
        (task / "environment/link").symlink_to("real")
        labelled(task)
    result = submit(tmp_path / "tasks", org="acme", dataset=False)
    assert outcomes(result) == ["failed", "published"]
    assert "environment/data.bin" in result.failed[0].error
    label = read_label(download("acme/spare", tmp_path / "back"))
    assert label.status == Status.VERIFIED and "run again" in label.evidence.notes[-1]


@slow("starts both command lines")
def test_from_the_command_line_and_back_through_harbors(hub, dataset, tmp_path):
    variables = {**os.environ, **hub.variables, "HOME": str(tmp_path)}
    dry = boatyard("submit", dataset, "--org", "acme", "--dry-run", env=variables)
    assert "Would publish 8 tasks as private" in dry.stdout and not hub.requests
    sent = boatyard("submit", dataset, "--org=acme", "--dataset=set", "--json", env=variables)
    assert (sent.returncode, json.loads(sent.stdout)["dataset"]["name"]) == (0, "acme/set")
    harbor = [
        Path(sys.executable).with_name("harbor"),
        "download",
        "acme/set",
        "-o",
        tmp_path / "back",
    ]
    subprocess.run(harbor, env=variables, check=True, capture_output=True)
    back = [path.parent for path in (tmp_path / "back").rglob("task.toml")]
    assert [read_label(task).status for task in back] == [Status.VERIFIED] * 8
    assert boatyard("validate", tmp_path / "back").returncode == 0
    hub.refused.add(json.loads(sent.stdout)["tasks"][0]["name"])
    again = boatyard("submit", dataset, "--org=acme", "--no-dataset", env=variables)
    assert again.returncode == 1 and "7 already there, 1 failed" in again.stdout
