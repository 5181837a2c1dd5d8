"""A worker reads from its copy of a local source just what the driver would."""

import asyncio
import dataclasses
import shutil
from pathlib import Path

import pytest

from boatyard import Authoring, Model, Settings, Source, preview
from boatyard.cluster.shelf import Shelf
from boatyard.engine.order import Order
from boatyard.engine.remote.luggage import as_typed, luggage_of, moved, places_of, variables_of
from boatyard.sources.repository import fetch_repository
from chores import chore
from projects import commit, git, write

FILES = {"pyproject.toml": "", "a.py": "one = 1\n", "tests/test_a.py": "", ".gitignore": "data/\n"}
MODEL = Authoring(Model("scripted", "http://127.0.0.1:1/v1"))
SKILL = "---\nname: knots\ndescription: Ties knots.\n---\nTie them well.\n"


def sent(tmp_path, source, recipe, settings=None):
    """The request as a worker has it. The driver's files are then gone."""
    asked = Source(source, recipe, settings=settings, authoring=MODEL)
    order, places = Order.of(asked, None, False, is_remote=True), tmp_path / "worker"
    places.mkdir()
    shelf = Shelf(places)
    parcel, typed = shelf.pack(Path("/"), luggage_of(order)), places_of(order)
    asyncio.run(shelf.unpack(parcel, None, places / "luggage"))
    shutil.rmtree(tmp_path / "driver")
    return moved(order, typed, places / "luggage").request


def plain(home):
    return write(home / "project", FILES)


def changed(home):
    commit(home / "project", FILES)
    git(home / "project", "tag", "v1.2")
    return write(home / "project", {"new.py": "", "a.py": "one = 2\n"})


def in_a_monorepo(home):
    commit(home / "all", {"other/b.py": "", **{f"libs/a/{k}": v for k, v in FILES.items()}})
    return home / "all/libs/a"


def linked_work_tree(home):
    commit(home / "main", FILES)
    git(home / "main", "worktree", "add", "-q", "../topic")
    commit(home / "topic", {"a.py": "one = 3\n"})
    return home / "topic"


def with_a_submodule(home):
    commit(home / "inner", {"b.py": ""})
    commit(home / "project", FILES)
    git(home / "project", "-c", "protocol.file.allow=always", "submodule", "add", "../inner")
    commit(home / "project", {})
    return home / "project"


@pytest.mark.parametrize("lay", [plain, changed, in_a_monorepo, linked_work_tree, with_a_submodule])
def test_a_repository(tmp_path, lay):
    def snapshot(source, into):
        found = fetch_repository(str(source), tmp_path / into)
        return dataclasses.replace(found, root=None, archive=None)

    source = write(lay(tmp_path / "driver"), {".env": "KEY=1", "data/large": "", "Dockerfile": "F"})
    here = snapshot(source, "here")
    request = sent(tmp_path, source, "swe_smith", Settings(dockerfile=source / "Dockerfile"))
    assert snapshot(request.source, "there") == here
    assert request.settings.dockerfile.read_text() == "F"
    assert not {".env", "large"} & {path.name for path in (tmp_path / "worker").rglob("*")}


def test_a_forges_token_goes_only_with_its_host_and_only_where_it_is_read(monkeypatch):
    monkeypatch.setenv("GITLAB_TOKEN", "token")
    monkeypatch.delenv("GITLAB_HOST", raising=False)
    history, planted = (
        variables_of(Order.of(Source("o/r", recipe), None, False, is_remote=True))
        for recipe in ("pr_runtime", "swe_smith")
    )
    assert (history["GITLAB_TOKEN"], history["GITLAB_HOST"], planted) == ("token", "", {})


def history(home):
    commit(home / "project", FILES)
    fix = {"a.py": "one = 2\n", "tests/test_a.py": "def test_a():\n    pass\n"}
    commit(home / "project", fix)
    return home / "project"


def skill(home):
    commit(home / "hub", {"LICENSE": "CC0 1.0 Universal", "skills/knots/SKILL.md": SKILL})
    return write(home / "hub/skills/knots", {".env": "KEY=1"})


def seeds(home):
    return write(home, {"seeds/one.md": "How do I list the ten largest files?"}) / "seeds"


def linked_tasks(home):
    chore(home / "tasks/own")
    (home / "tasks/linked").symlink_to(chore(home / "elsewhere", "keel"))
    return home / "tasks"


@pytest.mark.parametrize(
    ("lay", "recipe"),
    [
        (history, "commit_runtime"),
        (skill, "skill"),
        (seeds, "seta_seed2synth"),
        (linked_tasks, "seta_evol"),
    ],
)
def test_other_sources(tmp_path, lay, recipe):
    here = preview(source := lay(tmp_path / "driver"), recipe=recipe)
    assert here
    here = [dataclasses.replace(e, note=e.note.replace("Left out: .env.", "")) for e in here]
    assert preview(sent(tmp_path, source, recipe).source, recipe=recipe) == here
    assert not list((tmp_path / "worker").rglob(".env"))


def test_a_message_shows_the_users_paths():
    said = "/w/home/app has no /w/home/app/tests, nor /w/home/app2, /w/home/app.git or /w/home/app."
    assert as_typed(said, {"./app": "home/app"}, Path("/w")) == (
        "./app has no ./app/tests, nor /home/app2, /home/app.git or ./app."
    )
