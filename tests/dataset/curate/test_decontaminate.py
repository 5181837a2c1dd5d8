import json
import random
import shutil

import pytest

from boatyard import BoatyardError, task_digest
from boatyard.dataset.curate.decontaminate import decontaminate
from boatyard.dataset.curate.repositories import Repo, parse_repo
from boatyard.sources.archive import write_archive
from dataset.curate.made import bug, fix, job, metadata, prose, reasons, reworded
from dataset.labelled import write_task


@pytest.mark.parametrize(
    "spelling",
    [
        "AndiAlbrecht/SQL_parse",
        "https://user:word@www.github.com/andialbrecht/sql-parse.git/",
        "git+https://github.com/andialbrecht/sql-parse.git@v1#egg=x",
        "git@github.com:andialbrecht/sql-parse.git",
        "ssh://git@host:2222/andialbrecht/sql-parse",
        "github.com/andialbrecht/sql.parse",
        "https://github.com/andialbrecht/sql-parse/releases/tag/1",
        "https://gitlab.com/andialbrecht/sql-parse/-/merge_requests/3",
        "https://git.example.org/andialbrecht/sql-parse/pull/3",
        "andialbrecht__sql-parse",
        "swesmith/andialbrecht__sql-parse.e57923b3",
    ],
)
def test_a_repository_is_read_as_users_spell_it(spelling):
    assert parse_repo(spelling) == Repo("sql-parse", "andialbrecht")


def test_a_release_or_a_folder_has_only_a_name():
    names = ["pypi:SQL_parse==0.5", "git:sql-parse", "folder:sql parse", "sql.parse"]
    assert set(map(parse_repo, [*names, "https://pypi.example/project/sql-parse/"])) == {
        Repo("sql-parse")
    }
    assert not any(map(parse_repo, ["", "pypi:", "two words", "https://github.com/owner", "../x"]))
    rng, parts = random.Random(0), ["a", "/", ":", "@", "__", ".", "[", "https://", "pypi:", "-1"]
    for _ in range(2000):
        repo = parse_repo("".join(rng.choices(parts, k=rng.randrange(9))))
        assert repo is None or repo.name


@pytest.fixture
def tasks(tmp_path):
    folder = tmp_path / "tasks"
    job(folder / "release", config=metadata("pypi:sqlparse"))
    job(folder / "url", config=metadata("https://github.com/andialbrecht/sqlparse.git"))
    job(folder / "theirs", config='[metadata.repo2env]\nrepo = "andialbrecht/sqlparse"')
    job(folder / "andialbrecht__sqlparse-12")
    clone = "RUN git clone \\\n --depth 1 https://github.com/andialbrecht/sqlparse src && make"
    job(folder / "cloned", files={"environment/Dockerfile": clone})
    job(folder / "child", config=metadata("task:gone", {"ancestor_source": "pypi:sqlparse"}))
    job(folder / "fork", config=metadata("https://github.com/me/sqlparse"))
    job(folder / "longer", config=metadata("pypi:sqlparser"))
    job(folder / "unknown")
    return folder


def test_a_listed_repository_is_found_wherever_a_task_names_it(tasks):
    result = decontaminate(tasks, repos="andialbrecht/sqlparse")
    assert list(result.kept) == ["fork", "longer", "unknown"]
    assert "--repo sqlparse" in result.notes[0] and "1 kept that name no" in result.notes[1]
    assert list(decontaminate(tasks, repos=["pypi:SQLParse"]).kept) == ["longer", "unknown"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_is_read_as_it_was_saved(tasks, tmp_path, encoding):
    text = '# Barred\r\n\r\n- me/sqlparse  # a fork\r\n"pypi:sqlparser", x/y\r\n'
    (listed := tmp_path / "repos.txt").write_bytes(text.encode(encoding))
    assert set(reasons(decontaminate(tasks, against=listed))) == {
        "fork",
        "longer",
        "release",
        "child",
    }


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("PKG-INFO", "Name: Jinja2\nProject-URL: Source, https://github.com/pallets/jinja/\n"),
        ("pyproject.toml", '[project.urls]\nRepository = "https://github.com/pallets/jinja"'),
        ("package.json", '{"repository": {"url": "git+https://github.com/pallets/jinja.git"}}'),
        ("Cargo.toml", '[package]\nrepository = "https://github.com/pallets/jinja"'),
        ("go.mod", "module github.com/pallets/jinja/v2\n"),
    ],
)
def test_a_project_is_known_by_the_names_in_its_own_files(tmp_path, file, text):
    task = job(tmp_path / "tasks/a", config=metadata("pypi:jinja2"))
    (tmp_path / file).write_text(text)
    write_archive(tmp_path, [file], task / "environment/project.tar.gz")
    assert not decontaminate(task, repos="pallets/jinja").kept
    (task / "environment/project.tar.gz").write_text("damaged")
    assert decontaminate(task, repos="pallets/jinja").kept


def test_a_benchmarks_tasks_and_their_lines_are_dropped_but_not_their_neighbours(tmp_path):
    tasks, bench = tmp_path / "tasks", tmp_path / "bench"
    bug(bench / "bug")
    parent = job(bench / "job")
    shutil.copytree(parent, tasks / "copy")
    bug(tasks / "same-fix", report="other()")
    bug(tasks / "holds-the-fix", fix() + fix(path="shop/more.py"))
    bug(tasks / "neighbour", fix(nth=2))
    job(tasks / "wrapped", f"{prose('wrapper')} {reworded(prose('job'))}")
    job(tasks / "child", config=metadata("task:x", {"parent_digest": task_digest(parent)}))
    job(tasks / "grandchild", config=metadata("task:child", {"parent": "child"}))
    job(tasks / "clean")
    result = decontaminate(tasks, against=bench)
    assert reasons(result) == {
        "copy": "identical",
        "same-fix": "same_fix",
        "holds-the-fix": "same_fix",
        "wrapped": "near_copy",
        "child": "relative",
        "grandchild": "relative",
    }
    assert "--whole-repos" in result.notes[0]
    assert list(decontaminate(tasks, against=bench, whole_repos=True).kept) == ["clean"]
    with pytest.raises(BoatyardError, match="would change the input"):
        decontaminate(tasks, bench / "out", against=bench)


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.json"])
def test_rows_match_by_pull_request_patch_or_statement(tmp_path, name):
    tasks = tmp_path / "tasks"
    for number in (7, 8):
        job(tasks / f"pull{number}", config=metadata("git:shop", {"pull_request": number}))
    job(tasks / "elsewhere", config=metadata("git:other", {"pull_request": 7}))
    bug(tasks / "patch", fix(top="x\n"))
    job(tasks / "statement")
    rows = [
        {"instance_id": "o__shop-7", "repo": "o/shop", "problem_statement": prose(0), "patch": ""},
        {"instance_id": "o__shop-9", "base_commit": "abc", "patch": fix(), "FAIL_TO_PASS": []},
        {"problem_statement": reworded(prose("statement"))},
    ]
    text = json.dumps(rows) if name.endswith("json") else "\r\n\r\n".join(map(json.dumps, rows))
    (path := tmp_path / name).write_text(text, "utf-8-sig")
    likes = {each.path.name: each.like for each in decontaminate(tasks, against=path).dropped}
    assert likes.pop("statement").startswith(f"{path}:")
    assert likes == {"pull7": "o__shop-7", "patch": "o__shop-9"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"repo": "a/b"}\n{"repo": \n', "a.jsonl:2: It is not valid JSON"),
        ("a.jsonl", b'{"answer": "x"}', "has no problem_statement"),
        ("a.txt", b"a/b\nnot a repository\n", "a.txt:2: 'not a repository'"),
        ("a.txt", b"# nothing\n", "lists no task"),
        ("a.txt", b"caf\xe9/x", "not UTF-8"),
        ("a.parquet", b"PAR1", "not text"),
        ("missing.jsonl", None, "No such file"),
    ],
)
def test_a_benchmark_that_cannot_be_read_whole_is_refused(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(BoatyardError, match=message):
        decontaminate(job(tmp_path / "task"), tmp_path / "out", against=tmp_path / name)
    assert not (tmp_path / "out").exists()


def test_so_is_one_with_a_broken_task_or_none_at_all(tmp_path):
    task = job(tmp_path / "task")
    with pytest.raises(BoatyardError, match="cannot be read"):
        decontaminate(task, against=write_task(tmp_path / "bench", "[oops"))
    with pytest.raises(BoatyardError, match="nothing to compare"):
        decontaminate(task)
