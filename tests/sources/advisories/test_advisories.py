import json
import random
import zipfile
from datetime import datetime

import pytest
import yaml

import forges
from boatyard.sources.advisories import Advisory, package_names, read_advisories
from boatyard.sources.json_api import JsonApi
from boatyard.task.errors import SourceError
from forges import advisory
from projects import write

HOME = "https://forge.test/o/p"
A, B, C, D = (letter * 40 for letter in "abcd")


@pytest.fixture(autouse=True)
def database(monkeypatch):
    monkeypatch.setattr(JsonApi, "_pause", lambda *_: None)
    with forges.osv() as server:
        yield server.use(monkeypatch)


def read(*given, remote=HOME, packages=(("PyPI", "My_Pkg"),), **more):
    return read_advisories([*map(str, given)], remote=remote, packages=packages, **more)


def ids(advisories):
    return [each.id for each in advisories]


def links(*pairs):
    return [{"type": kind, "url": url} for kind, url in pairs]


def test_the_records_of_one_flaw_are_merged(tmp_path, database):
    ghsa = advisory("GHSA-x", "my-pkg", aliases=["CVE-1"], summary="Slow", details="Long")
    ghsa["database_specific"] = {"cwe_ids": ["CWE-400"], "severity": "MEDIUM"}
    ghsa["published"], ghsa["withdrawn"] = "2024-02-01T00:00:00.123456789Z", None
    ghsa["references"] = links(
        ("WEB", f"{HOME}/pull/4/commits/{C}"),
        ("WEB", f"{HOME}/commit/{A[:8]}#diff-{D}"),
        ("WEB", f"{HOME}/commit/{D}"),
        ("WEB", "https://forge.test/dependant/q/pull/99"),
    )
    pysec = advisory("PYSEC-1", "my-pkg", fix=B, aliases=["CVE-1"], details="Short")
    pysec["published"] = datetime(2024, 1, 1)
    pysec["references"] = links(
        ("FIX", f"{HOME}/-/commit/{A}.patch"),
        ("FIX", f"{HOME}/-/merge_requests/5"),
        ("INTRODUCED", f"{HOME}/commit/{D}"),
    )
    withdrawn = advisory("GHSA-a", "my-pkg", fix=D, withdrawn="2024-03-01T00:00:00Z")
    files = {"a/x.json": json.dumps([ghsa, withdrawn]), "b.yaml": yaml.safe_dump(pysec)}
    (found,) = read(write(tmp_path, files))
    assert found == Advisory(
        *("GHSA-x", ("CVE-1", "PYSEC-1"), "Slow", "Long", ("CWE-400",), "moderate"),
        *((A, B, C), (5, 4)),
    )
    assert (found.is_at_least("medium"), found.is_at_least("high")) == (True, False)
    assert database.requests == []


def test_aliases_join_in_any_order(tmp_path):
    chance = random.Random(0)
    for _ in range(30):
        chains = [[f"X-{n}-{i}" for i in range(chance.randint(1, 5))] for n in range(4)]
        records = [
            {"id": name, "aliases": chain[i + 1 : i + 2]}
            for chain in chains
            for i, name in enumerate(chain)
        ]
        chance.shuffle(records)
        found = read(write(tmp_path, {"all.json": json.dumps({"vulns": records})}) / "all.json")
        assert [[each.id, *each.aliases] for each in found] == chains


def test_a_database_gives_the_projects_own_and_names_bad_files(tmp_path):
    files = {
        "own.json": json.dumps(advisory("X-1", "my.pkg")).encode("utf-16"),
        "by_repository.YML": "\ufeff" + yaml.safe_dump(advisory("X-2", "other", fix=A)),
        "other.json": json.dumps(advisory("X-3", "other", fix=A, repo=f"{HOME}2")),
        "cut.json": '{"id": ',
        "package.json": '{"name": "x"}',
        ".github/ci.yml": "on: push",
    }
    folder = write(tmp_path / "db", files)
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    for place in (folder, tmp_path / "all.zip"):
        notes = []
        assert ids(read(place, note=notes.append)) == ["X-1", "X-2"]
        assert [note.split(":")[0] for note in notes] == [
            f"Skipped {place}/{name}" for name in ("cut.json", "package.json")
        ]
    assert ids(read(folder / "other.json")) == ["X-3"]


def test_osv_pages_throttles_and_fails(database):
    database.records = [advisory(f"X-{n}", "my-pkg") for n in range(5)]
    database.records += [
        advisory("Y-1", "c", fix=A),
        advisory("Z-1", "other"),
        advisory("?", "my-pkg"),
    ]
    database.throttle()
    database.fail(503)
    notes = []
    found = read(remote="git@forge.test:o/p.git", note=notes.append)
    assert (ids(found), len(notes)) == ([*(f"X-{n}" for n in range(5)), "Y-1"], 1)


def test_a_remotes_login_is_not_sent(database):
    read(remote="https://me:hunter2@forge.test/o/p.git", packages=())
    assert json.loads(database.requests[0].body)["package"]["name"] == f"{HOME}.git"


@pytest.mark.parametrize("given", ["ghsa-AAAA-bbbb", "PYSEC-1", "cve-1", "pypi:Other", ":other"])
def test_by_id_or_package(database, given):
    database.records = [
        advisory("GHSA-aaaa-bbbb", "other", aliases=["CVE-1", "PYSEC-1"]),
        advisory("PYSEC-1", "other", fix=A, aliases=["CVE-1", "GHSA-aaaa-bbbb"]),
    ]
    assert [(each.id, each.fix_commits) for each in read(given)] == [("GHSA-aaaa-bbbb", (A,))]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("my-advisories", "no file or folder"),
        ("GHSA-aaaa.json", "no file or folder"),
        ("https://forge.test/x", "no file or folder"),
        ("CVE-404", "Check the advisory's id"),
        ("cheese:brie", "invalid ecosystem"),
        ("bad.json", "No advisory could be read. bad.json"),
        ("bad.zip", "bad.zip cannot be read"),
    ],
)
def test_bad_input(tmp_path, monkeypatch, given, cause):
    monkeypatch.chdir(write(tmp_path, {"bad.json": "{", "bad.zip": "PK"}))
    with pytest.raises(SourceError, match=cause):
        read(given)


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("pyproject.toml", '\ufeff[project]\r\nname = "a"', "PyPI:a"),
        ("pyproject.toml", '[project]\n[tool.poetry]\nname = "a"', "PyPI:a"),
        ("pyproject.toml", '[tool.flit.metadata]\nmodule = "a"', "PyPI:a"),
        ("setup.cfg", "[metadata]\nname = a\ndescription = 100%", "PyPI:a"),
        ("setup.py", 'N = "a"\nsetuptools.setup(ext=[Extension(name="b")], name=N)', "PyPI:a"),
        ("setup.py", "print 'old'\nsetup(\n  name='a')", "PyPI:a"),
        ("package.json", '{"name": "@s/a"}', "npm:@s/a"),
        ("go.mod", "// module b\nmodule forge.test/o/a/v2 // c\n", "Go:forge.test/o/a/v2"),
        ("Cargo.toml", '[package]\nname = "a"\n[lib]\nname = "b"', "crates.io:a"),
        ("Cargo.toml", "[workspace]", ""),
        ("setup.py", "setup(name=compute())", ""),
        ("package.json", "[", ""),
    ],
)
def test_package_names(file, text, expected):
    assert " ".join(map(":".join, package_names({file: text.encode()}))) == expected
