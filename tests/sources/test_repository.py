import os
import shutil
import tarfile
import tempfile
from pathlib import Path

import pytest

from boatyard import BoatyardError
from boatyard.sources import folder
from boatyard.sources.repository import fetch_repository
from projects import commit, git, write

FILES = {"lib.py": "x = 1\n", "é dir/data": b"\xff", ".gitignore": "secret.txt\n"}
JUNK = (".env", "secret.txt", "sub/.env.local", "env/pyvenv.cfg", "env/x.py", "__pycache__/a.pyc")


@pytest.fixture
def fetch(tmp_path):
    return lambda source, **options: fetch_repository(
        str(source), Path(tempfile.mkdtemp(dir=tmp_path)), **options
    )


def state(root):
    return {p: (p.lstat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in root.rglob("*")}


@pytest.mark.parametrize("with_git", [False, True])
def test_a_folder_is_left_alone_and_its_ignored_files_stay_out(tmp_path, fetch, with_git):
    project = write(tmp_path / "My Project", FILES)
    if with_git:
        commit(project, {})
    write(project, dict.fromkeys(JUNK, "private") | {"new.py": "", "lib.py": "x = 2\n"})
    (project / "outward").symlink_to("/etc/passwd")
    (project / "inward").symlink_to("lib.py")
    os.mkfifo(project / "pipe")
    before = state(project)

    repository = fetch(project)

    assert state(project) == before
    with tarfile.open(repository.archive) as archive:
        assert archive.getnames() == sorted([*FILES, "new.py", "inward"])
        assert archive.extractfile("lib.py").read() == b"x = 2\n"
    assert (repository.name, repository.source) == ("my-project", "folder:My Project")
    assert repository.revision.endswith("+changes" if with_git else repository.digest)


def test_a_folders_revision_says_whether_it_is_the_commit(tmp_path, fetch):
    (write(tmp_path / "p", FILES) / "link").symlink_to("lib.py")
    revision = commit(tmp_path / "p", {})
    assert fetch(write(tmp_path / "p", {".env": ""})).revision == revision
    (tmp_path / "p/é dir/data").unlink()
    assert fetch(tmp_path / "p").revision == f"{revision}+changes"


def test_committed_copies_of_the_code_stay_out(tmp_path, fetch):
    project = write(tmp_path / "p", {"src/pkg/core.py": "", "data/rows.csv": "", "bad.zip": "x"})
    shutil.make_archive(project / "dist/pkg", "zip", project / "src")
    shutil.make_archive(project / "backup", "gztar", project, "src")
    shutil.make_archive(project / "rows", "zip", project / "data")
    commit(project, {"out/_corpus_manifest.json": "", "out/task/solution/fix.patch": ""})
    assert fetch(project).files == ("bad.zip", "data/rows.csv", "rows.zip", "src/pkg/core.py")


def test_a_ref_with_a_folder_that_is_not_a_repositorys_top(tmp_path, fetch):
    commit(tmp_path / "mono", {"libs/one/a.py": "", "other.py": ""})
    repository = fetch(tmp_path / "mono/libs/one", ref="main")
    assert (repository.name, repository.files) == ("one", ("a.py",))
    with pytest.raises(BoatyardError, match="not in a git repository"):
        fetch(write(tmp_path / "plain", FILES), ref="main")


def test_the_same_files_give_the_same_archive(tmp_path, fetch):
    one, other = write(tmp_path / "a", FILES), write(tmp_path / "b", FILES)
    os.utime(other / "lib.py", (1, 1))
    (other / "lib.py").chmod(0o600)
    assert fetch(one).digest == fetch(other).digest


def test_a_folders_git_settings_run_nothing(tmp_path, fetch):
    commit(tmp_path / "p", FILES)
    git(tmp_path / "p", "config", "core.fsmonitor", f"touch {tmp_path}/ran")
    assert fetch(tmp_path / "p").files
    assert not (tmp_path / "ran").exists()


def test_refs(tmp_path, fetch):
    origin = tmp_path / "origin"
    first = commit(origin, FILES)
    git(origin, "tag", "v1.2")
    git(origin, "branch", "old")
    last = commit(origin, {"lib.py": "x = 2\n"})
    assert fetch(origin.as_uri()).revision == last
    for source in (origin, origin.as_uri()):
        for ref in ("v1.2", "old", first, first[:8], "main~1"):
            repository = fetch(source, ref=ref)
            assert repository.revision == first
            assert (repository.root / "lib.py").read_text() == "x = 1\n"
    with pytest.raises(BoatyardError, match="no branch, tag or commit '--help'"):
        fetch(origin.as_uri(), ref="--help")


def test_owner_and_name_mean_github(tmp_path, fetch, monkeypatch):
    revision = commit(tmp_path / "forge/someone/thing.git", FILES)
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{tmp_path.as_uri()}/forge/.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "https://github.com/")
    repository = fetch("someone/thing")
    assert (repository.name, repository.revision) == ("thing", revision)


def test_a_password_in_a_url_is_not_kept(tmp_path, fetch, monkeypatch):
    commit(tmp_path / "forge/thing", FILES)
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{tmp_path.as_uri()}/forge/.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "https://me:hunter2@forge.invalid/")
    assert fetch("https://me:hunter2@forge.invalid/thing").source == "https://forge.invalid/thing"
    with pytest.raises(BoatyardError, match="cannot fetch") as error:
        fetch("https://me:hunter2@forge.invalid/missing")
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "cause"), [("missing", "no folder"), ("file", "is a file"), ("empty", "no files")]
)
def test_a_source_that_is_no_project(tmp_path, fetch, name, cause):
    (write(tmp_path, {"file": ""}) / "empty").mkdir()
    with pytest.raises(BoatyardError, match=cause):
        fetch(tmp_path / name)


def test_too_large_a_project_is_refused_before_it_is_copied(tmp_path, fetch):
    with (write(tmp_path / "p", FILES) / "sparse").open("wb") as file:
        file.truncate(folder.MAX_BYTES + 1)
    with pytest.raises(BoatyardError, match="the limits are"):
        fetch(tmp_path / "p")


@pytest.mark.parametrize(
    ("files", "licence"),
    [
        ({"pyproject.toml": '[project]\nlicense = {text = "MIT"}'}, "MIT"),
        ({"COPYING": "Apache License\n   Version 2.0, January 2004"}, "Apache-2.0"),
        ({"README": ""}, "NOASSERTION"),
    ],
)
def test_licence(tmp_path, fetch, files, licence):
    assert fetch(write(tmp_path / "p", files)).licence == licence
