"""Prebuilt images, pushed to a real registry on loopback."""

import asyncio
import base64
import io
import json
import os
import shutil
import socket
import tarfile
from pathlib import Path

import pytest

from boatyard import Runtime, check_quality, decontaminate
from boatyard.dataset.pass_rates import Tally, read_pass_rates, record
from boatyard.hub.images import prebuilt
from boatyard.hub.submit import submit
from boatyard.sandbox import link
from boatyard.sandbox.buildah import pack
from boatyard.sandbox.buildah.export import Exporter
from boatyard.sandbox.buildah.repository import RegistryError
from boatyard.sandbox.buildah.session import open_buildah
from boatyard.sandbox.buildah.traces import host_traces
from boatyard.sandbox.secrets.lent import NO_SECRETS
from boatyard.sandbox.store import Image
from boatyard.sources.archive import write_archive
from boatyard.task.config import task_digest
from boatyard.task.label import Evidence, Status, read_label
from hub.harbor_hub import serving
from hub.image_registry import LOGIN, empty_cache, labelled, running_registry, served, small_task
from projects import digests
from sandbox.driver import BASE, TINY, needs_root, own_cache, started, tiny_root, write
from sandbox.test_unprivileged import as_user
from tiers import slow

MARK = "# This task only.\n"
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:supabase")


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry")) as client:
        yield client


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with own_cache(tmp_path_factory.mktemp("cache")) as store:
        yield store


@pytest.fixture(scope="module")
def tiny(registry, store, tmp_path_factory):
    """The first line of a plain Dockerfile, on a base that is quick to push."""
    task = small_task(tmp_path_factory.mktemp("tiny"), TINY + "RUN mkdir -p /old/deep; : >/gone\n")
    root = tiny_root(task / "environment/root")
    for name in ("rm", "ln", "chown"):
        shutil.copy(shutil.which(name), root / "bin")
    (image,) = prebuilt([task], f"{registry.address}/base", task.parent / "tiny-scratch").images
    return f"FROM {image}\n"


@pytest.fixture
def push(registry, tmp_path):
    def push(*tasks, **options):
        return prebuilt(tasks, f"{registry.address}/tasks", tmp_path / "Scratch", **options)

    return push


def test_tasks_share_an_image_that_is_what_their_steps_built(tiny, push, tmp_path):
    text = (
        f"{tiny}ENV A=b\nWORKDIR /app\nCOPY project /app/\n"
        "RUN rm -r /gone /old && mkdir /old && ln project hard && ln -s project soft \\\n"
        " && chown 7:8 project && chmod 4750 project\n"
        f"{MARK}COPY patch /app/\nRUN cat project patch >both\n"
    )
    files = {"environment/project": "shared "}
    tasks = [
        small_task(tmp_path / "tasks" / name, text, {**files, "environment/patch": name})
        for name in ("failed", "stale", "unlabelled")
    ]
    labelled(tasks[0], Status.NEEDS_REPAIR, reason_codes=("nop_passed",))
    write(labelled(tasks[1]), {"instruction.md": "Changed."})
    run = {"task": "failed", "run": "r", "agent": "a", "model": "m", "passes": 1}
    record({tasks[0]: Tally(digest=task_digest(tasks[0]), rewards=(1, 0), **run)})
    before, result = digests(tmp_path / "tasks"), push(*tasks)
    copies = [result.tasks[task] for task in tasks]
    assert len(result.images) == 1 and digests(tmp_path / "tasks") == before
    assert [copy.name for copy in copies] == [task.name for task in tasks]
    assert sorted(os.listdir(copies[0] / "environment")) == ["Dockerfile", "patch"]  # noqa: PTH208
    assert [(each.status, each.reason_codes) for each in map(read_label, copies)] == [
        (Status.NEEDS_REPAIR, ("nop_passed",)),
        (Status.UNVERIFIED, ("stale_label",)),
        (Status.UNVERIFIED, ()),
    ]
    assert read_pass_rates(copies[0]) == read_pass_rates(tasks[0]) != []
    look = "echo $A $PWD; cat both; ls / /old; ls -n --time-style=+%s hard project soft"
    with started(tasks[0], None) as local, started(copies[0], None) as rebased:
        assert rebased.out(look) == local.out(look)
        assert "shared failed" in rebased.out(look) and "-rwsr-x--- 2 7 8" in rebased.out(look)
    said = []
    with empty_cache(tmp_path / "elsewhere"):
        again = push(tasks[0], copies[1], report=said.append)
    assert said == [f"Found {result.images[0]}"]
    assert digests(again.tasks[tasks[0]]) == digests(copies[0])
    assert again.tasks[copies[1]] == copies[1]


@pytest.mark.parametrize("edited", ["tests/test.sh", "environment/project"])
def test_an_edit_during_the_push_gets_neither_label_nor_tag(tiny, push, registry, tmp_path, edited):
    files = {"environment/project": edited}
    task = small_task(tmp_path / "task", f"{tiny}COPY project /\n{MARK}RUN :\n", files)
    labelled(task, Status.BLOCKED)
    tag = push(task, dry_run=True).images[0].rpartition(":")[2]
    result = push(task, report=lambda _: write(task, {edited: "Edited."}))
    assert "changed" in result.failures[task] and result.tasks[task] == task
    assert (tag in registry.get("tasks/tags/list").text) == (edited == "tests/test.sh")


def test_a_copy_still_tells_curation_which_project_it_is_of(tiny, push, tmp_path):
    config = '[metadata.boatyard]\nsource = "pypi:jinja2"\n'
    packed = small_task(tmp_path / "a", f"{tiny}COPY project.tar.gz /\n{MARK}RUN :\n", None, config)
    write(tmp_path, {"PKG-INFO": "Name: Jinja2\nHome-page: https://github.com/pallets/jinja\n"})
    write_archive(tmp_path, ["PKG-INFO"], packed / "environment/project.tar.gz")
    clone = "RUN : git clone https://me:word@github.com/pallets/jinja\n"
    copies = list(push(packed, small_task(tmp_path / "b", tiny + clone)).tasks.values())
    assert not (copies[0] / "environment/project.tar.gz").exists()
    assert "word" not in (copies[1] / "environment/Dockerfile").read_text()
    for copy in copies:
        assert not decontaminate(copy, repos="pallets/jinja").kept
        assert decontaminate(copy, repos="pallets/click").kept


def test_a_failure_costs_only_its_own_tasks(tiny, push, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "http://me:a-long-password@127.0.0.1:1/simple")
    bootstrapped = Evidence(notes=("base debian:bookworm was bootstrapped",))
    tasks = [
        small_task(tmp_path / "broken", f"{tiny}RUN echo no such package; exit 3\n"),
        small_task(
            tmp_path / "leaky", f"{tiny}RUN echo $PIP_INDEX_URL >/lock; : >/x\nRUN rm /lock\n"
        ),
        labelled(small_task(tmp_path / "rebased", f"{tiny}RUN : >/x\n"), evidence=bootstrapped),
        small_task(tmp_path / "fine", f"{tiny}RUN : >/x\n"),
    ]
    result = push(*tasks)
    assert [result.tasks[task] == task for task in tasks] == [True, True, True, False]
    causes = ["no such package", "login of this machine's Python index in /lock", "another base"]
    assert all(cause in result.failures[task] for cause, task in zip(causes, tasks, strict=False))
    assert len(result.notes) == 4 and "a-long-password" not in str(result)


@slow("builds five images")
def test_what_a_step_took_from_this_host_is_not_pushed(tiny, push, tmp_path, monkeypatch):
    address, body = "http://127.0.0.1:1/simple", "\n".join(["A" * 64, "B" * 64, "Cw=="])
    write(tmp_path, {"ca": f"-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n"})
    monkeypatch.setenv("PIP_INDEX_URL", address)
    monkeypatch.setenv("PIP_CERT", str(tmp_path / "ca"))
    monkeypatch.setenv("DEPLOY_TOKEN", "a-long-deploy-token")
    steps = {
        "index": "RUN echo $PIP_INDEX_URL >/pip.conf",
        "authority": "RUN cat $SSL_CERT_FILE >/bundle",
        "DEPLOY_TOKEN": "RUN echo $DEPLOY_TOKEN >/token",
        "given": "COPY pip.conf /\nRUN :",
        "mentioned": "RUN echo $PIP_INDEX_URL >/docs.py",
    }
    files = {"environment/pip.conf": address}
    tasks = [small_task(tmp_path / name, f"{tiny}{text}\n", files) for name, text in steps.items()]
    result = push(*tasks, runtime=Runtime(build_secrets=["DEPLOY_TOKEN"]))
    assert list(map(result.failures.__contains__, tasks)) == [True] * 3 + [False] * 2
    assert all(task.name in why for task, why in result.failures.items())


def test_a_bootstrapped_base_does_not_name_its_mirror(store, monkeypatch):
    mirror, lists = "https://apt.example.com:8443/my_debian/", "var/lib/apt/lists"
    monkeypatch.setenv("BOATYARD_DEBIAN_MIRROR", mirror)
    files = {
        "etc/apt/apt.conf.d/slim": "",
        "etc/apt/sources.list": f"deb {mirror} bookworm main\n",
        f"{lists}/apt.example.com:8443_my%5fdebian_dists_bookworm_InRelease": "signed",
    }

    async def exported() -> dict[str, bytes]:
        await link.ensure_keeper()
        write(store / "layers/made-up/root", files)
        async with open_buildah() as buildah:
            image = Image(("layers/made-up",), notes=("base debian:bookworm was bootstrapped",))
            await Exporter(buildah, host_traces(NO_SECRETS)).export(image, {}, (), lambda _: False)
            with tarfile.open(max(buildah.folder.glob("export/*"), key=os.path.getsize)) as tar:
                return {each.name: tar.extractfile(each).read() for each in tar if each.isfile()}

    assert asyncio.run(exported()) == {
        "etc/apt/apt.conf.d/slim": b"",
        "etc/apt/sources.list": b"deb http://mirror.invalid/debian bookworm main\n",
        f"{lists}/mirror.invalid_debian_dists_bookworm_InRelease": b"signed",
    }


def test_a_secret_is_found_across_the_blocks_of_a_file(tmp_path):
    root = write(tmp_path / "root", {"big": "." * ((1 << 20) - 5) + "a-long-password"})
    request = {"root": str(root), "archive": str(tmp_path / "tar"), "mirrors": {}, "addresses": []}
    write(tmp_path, {"request": json.dumps({**request, "secrets": ["a-long-password"]})})
    pack.main(tmp_path / "request")
    assert json.loads((tmp_path / "request").read_text())["found"] == {"a-long-password": "/big"}


def test_logins_and_an_unreachable_registry(tiny, tmp_path, monkeypatch):
    task = small_task(tmp_path / "task", f"{tiny}RUN : >/x\n")
    monkeypatch.setenv("DOCKER_CONFIG", str(write(tmp_path / "docker", {"config.json": "{}"})))
    monkeypatch.delenv("REGISTRY_AUTH_FILE", raising=False)
    with socket.socket() as closed, pytest.raises(RegistryError, match=r"(?s)refused.*the address"):
        closed.bind(("127.0.0.1", 0))
        prebuilt([task], f"127.0.0.1:{closed.getsockname()[1]}", tmp_path / "scratch")
    with running_registry(tmp_path / "registry", needs_login=True) as private:
        with pytest.raises(RegistryError, match=f"docker login {private.address}"):
            prebuilt([task], private.address, tmp_path / "scratch")
        token = base64.b64encode(":".join(LOGIN).encode()).decode()
        logins = json.dumps({"auths": {private.address: {"auth": token}}})
        write(tmp_path, {"docker/config.json": logins, "podman.json": logins})
        first = prebuilt([task], private.address, tmp_path / "scratch")
        assert "Anyone can pull" not in str(first.notes)
        assert len(private.get("boatyard/tags/list").json()["tags"]) == 1
        write(tmp_path, {"docker/config.json": "{}"})
        monkeypatch.setenv("REGISTRY_AUTH_FILE", str(tmp_path / "podman.json"))
        assert prebuilt([task], private.address, tmp_path / "scratch").images == first.images


@slow("builds with Buildah")
def test_stages_arguments_and_what_only_docker_knows(tiny, push, registry, tmp_path):
    text = (
        f"ARG WORD=global\n{tiny.strip()} AS first\nRUN echo made >/made\n{tiny}ARG WORD\n"
        'SHELL ["bash", "-c"]\nHEALTHCHECK --interval=1s CMD cat /made\nCOPY --from=first /made /\n'
        f"{MARK}RUN echo $WORD{{,}} >/own\n"
    )
    task = small_task(tmp_path / "task", text)
    result = push(task)
    assert "Anyone can pull" in str(result.notes)
    assert served(registry, result.images[0])[0]["config"]["Healthcheck"]["Interval"] == 10**9
    with started(result.tasks[task], None) as box:
        assert box.out("cat /made /own") == "made\nglobal global"


@slow("pushes two images")
def test_a_tag_that_was_moved_is_not_trusted(tiny, push, registry, tmp_path):
    ours, other = (small_task(tmp_path / name, f"{tiny}RUN : >/{name}\n") for name in ("a", "b"))
    manifest = registry.get(f"tasks/manifests/{push(other).images[0].partition('@')[2]}")
    tag = push(ours, dry_run=True).images[0].rpartition(":")[2]
    headers = {"Content-Type": manifest.headers["Content-Type"]}
    registry.put(f"tasks/manifests/{tag}", content=manifest.content, headers=headers)
    assert "not the image that was pushed" in push(ours).failures[ours]


@slow("pushes Debian")
def test_labels_are_carried_only_once_the_image_is_proven(store, registry, push, tmp_path):
    config = '[task]\nname = "acme/good"\n[verifier]\nenvironment_mode = "separate"\n'
    files = {"tests/Dockerfile": f"{BASE}RUN touch /verifier\nCOPY . /tests/\n"}
    good = small_task(
        tmp_path / "tasks/good", f"{BASE}RUN : >/x\n", files, f'artifacts = ["/done"]\n{config}'
    )
    assert check_quality(good, profile="controls").tasks[0].status == Status.VERIFIED
    drifted = small_task(tmp_path / "tasks/drifted", f"{BASE}RUN touch /done\n")
    labelled(drifted, evidence=read_label(good).evidence)
    result = push(good, drifted)
    assert "nop_passed" in result.failures[drifted] and result.tasks[drifted] == drifted
    copy, said = result.tasks[good], []
    assert len(result.images) == 2 and "RUN" not in (copy / "tests/Dockerfile").read_text()
    assert read_label(copy).status == Status.VERIFIED
    assert digests(push(good, report=said.append).tasks[good]) == digests(copy)
    assert not any(line.startswith(("Pushing", "Running")) for line in said)
    with serving(tmp_path) as hub:
        sent = submit(good.parent, org="lab", image_registry=f"{registry.address}/tasks")
    assert [(task.outcome, task.status) for task in sent.tasks] == [
        ("failed", ""),
        ("published", "verified"),
    ]
    with tarfile.open(fileobj=io.BytesIO(*hub.objects.values())) as tar:
        tar.extractall(tmp_path / "back", filter="data")
    assert read_label(tmp_path / "back").status == Status.VERIFIED
    assert f"FROM {registry.address}" in (tmp_path / "back/environment/Dockerfile").read_text()


AS_USER = """
import pathlib, sys, tempfile
sys.path.insert(0, sys.argv[1])
from boatyard.hub.images import prebuilt
from boatyard.task.errors import SandboxError
from hub.image_registry import small_task
from sandbox.driver import started

with tempfile.TemporaryDirectory() as name:
    task = small_task(pathlib.Path(name, "task"), sys.argv[3])
    try:
        copy = prebuilt([task], sys.argv[2], pathlib.Path(name)).tasks[task]
    except SandboxError as error:
        print(error)
    else:
        with started(copy, None) as box:
            print(copy != task, box.out("cat /private/file; ls -dn /private"))
"""


@needs_root
@slow("starts over as another user")
@pytest.mark.parametrize(
    ("ids", "said"), [("subordinate", "True kept\ndrwx------ 2 7 8"), ("single", "single user id")]
)
def test_without_root(tiny, registry, ids, said):
    text = f"{tiny}RUN mkdir -m 700 /private; echo kept >/private/file; chown 7:8 /private\n"
    assert said in as_user(
        ids, "-c", AS_USER, Path(__file__).parents[1], f"{registry.address}/{ids}", text
    )
