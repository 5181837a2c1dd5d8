"""What `generate` is called with, given flags, --pipeline-opt and --config."""

import os
import signal
import sys
from datetime import date
from pathlib import Path

import pytest

import boatyard
import forges
from boatyard.cli import main
from boatyard.cli.config import names
from boatyard.cli.summary import listing_text
from boatyard.recipes.contract import Listed, Settings
from boatyard.recipes.registry import options_of

THEIRS = """
spec_version: "0.1.0"
repo: {url: o/r, ref: 1.10, access: auto}
pipeline:
  name: pr_runtime
  options: {limit: 7, since: 2024-01-02, max_source_files_per_pr: 9, lite_filter: true}
llm:
  provider: openai
  model: local
  endpoint: http://127.0.0.1:1/v1
  max_concurrent: 3
  fallback: {model: other, endpoint: "http://127.0.0.1:2/v1"}
output: {destination: out, org: me, dataset_name: d}
qa: {enabled: true, layers: [diff_parse]}
bootstrap: {languages_hint: [node], max_llm_spend_usd: 2.5, user_dockerfile: null}
"""


class Called(Exception):
    pass


@pytest.fixture
def call(tmp_path, monkeypatch):
    """Runs the command up to its call of the library, and gives that call's arguments."""

    def generate(source, out, **more):
        raise Called(more | {"source": source, "out": out})

    def run(line, text=None, name="c.yaml"):
        if text is not None:
            Path(name).write_text(text)
            line += f" --config {name}"
        monkeypatch.setattr(sys, "argv", ["boatyard", "generate", *line.split()])
        try:
            main()
        except Called as called:
            return called.args[0]

    monkeypatch.setitem(vars(boatyard), "generate", generate)
    monkeypatch.setitem(vars(boatyard), "generate_many", generate)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    return run


def test_the_flags_of_history(call):
    given = call(
        "o/r --out x --since 2020-01-02 --until 2021-03-04 --subdir api --language go --pr 3,#9 "
        "--service redis --service postgresql --forge gitlab --advisories a,b --advisories c "
        "--reward graded --max-files 2 --max-lines 30 --recipe pr_runtime"
    )
    assert given["settings"] == Settings(
        since=date(2020, 1, 2),
        until=date(2021, 3, 4),
        subdir="api",
        language="go",
        pull_requests=(9, 3),
        services=("postgresql", "redis"),
        forge="gitlab",
        advisories=("a,b", "c"),
        reward="graded",
        max_files=2,
        max_lines=30,
    )
    assert call("o/r --out x")["settings"] == Settings()


def test_a_repo2rlenv_config(call, capsys):
    given = call("--visibility private", THEIRS)
    assert (given["source"], given["out"], given["limit"]) == ("o/r", Path("out"), 7)
    assert (given["recipe"], given["max_parallel_workers"]) == ("pr_runtime", 3)
    expected = Settings("1.10", since=date(2024, 1, 2), max_files=9, language="javascript")
    assert given["settings"] == expected
    authoring = given["authoring"]
    assert authoring.model == boatyard.Model("openai/local", "http://127.0.0.1:1/v1")
    assert (authoring.fallback.name, authoring.max_spend_usd) == ("other", 2.5)
    unused = "repo.access, lite_filter, output.org, output.dataset_name, qa, --visibility"
    assert f"Note: these have no effect here: {unused}.\n" in capsys.readouterr().err


def test_flags_beat_options_which_beat_the_file(call):
    options = "--pipeline-opt limit=8 --pipeline-opt max_files_per_pr=4 --pipeline-opt seed=5"
    given = call(f"--repo a/b --limit 9 --seed 0 --pipeline pr_to_env --llm x/y {options}", THEIRS)
    assert (given["source"], given["limit"], given["seed"]) == ("a/b", 9, 0)
    assert (given["recipe"], given["settings"].max_files) == ("swe_gen", 4)
    # The ref was the other repository's, and the server the other model's.
    assert (given["settings"].ref, given["authoring"].model.endpoint) == (None, None)
    assert call("--recipe pr_diff", THEIRS)["recipe"] == "pr_diff"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "c.yml",
            "\ufeffsource: o/r\r\nout: x\r\nservice: redis\r\n--until: 2020-01-02\r\nresume: yes",
        ),
        (
            "c.toml",
            'repo = "o/r"\nout = "x"\nservice = ["redis"]\nuntil = 2020-01-02\nresume = true',
        ),
        ("c.json", '{"repo":"o/r","out":"x","service":"redis","until":"2020-01-02","resume":true}'),
    ],
)
def test_a_config_with_our_names(call, name, text):
    given = call("--recipe pr_diff", text, name)
    assert (given["source"], given["resume"]) == ("o/r", True)
    assert given["settings"] == Settings(services=("redis",), until=date(2020, 1, 2))


def test_several_pull_requests_and_a_profile(call):
    text = """
    source: {kind: pr, urls: [https://git.test/o/r/pull/1, https://git.test/o/r/pull/5]}
    pipeline:
      name: pr_to_env
      recipe: swe_gen
      options: {target: 2, test_paths: [my tests], pytest_args: [-q], dependencies: ["a<2"]}
    """
    given = call("--out x", text)
    settings = given["settings"]
    assert (given["source"], settings.pull_requests) == ("https://git.test/o/r.git", (5, 1))
    assert settings.test_command == "pytest -q 'my tests'"
    assert settings.install_command == "python -m pip install 'a<2' && python -m pip install -e ."


def test_build_secrets(call, monkeypatch):
    monkeypatch.setenv("MINE", "secret")
    for line, text, expected in [
        ("--build-secret MINE", None, "MINE"),
        ("", "build-secret: {npmrc: 'env:MINE'}", "npmrc=env:MINE"),
        ("", "auth: {build_secrets_env: {npmrc: MINE}}", "id=npmrc,env=MINE"),
    ]:
        assert call(f"o/r --out x {line}", text)["runtime"].build_secrets == (expected,)


def test_options_of_advisories(call):
    options = "--pipeline-opt osv_ecosystem=npm --pipeline-opt osv_package=a"
    text = """pipeline:
      options: {min_severity: high, require_linked_issue: true, exclude_authors: ["a[bot]"]}
    """
    given = call(f"o/r --out x --pipeline cve_patches {options}", text)
    assert given["settings"] == Settings(
        advisories=("npm:a",), min_severity="high", require_issue=True, exclude_authors=("a[bot]",)
    )


def test_a_config_names_the_tokens_variable(call, monkeypatch):
    for name, value in (forges.UNSET | {"MINE": "secret"}).items():
        monkeypatch.setenv(name, value)
    call("--out x --forge gitlab", "repo: {url: 'http://127.0.0.1:1/o/r', auth_token_env: MINE}")
    assert [name for name in forges.VARIABLES if os.environ[name]] == ["GITLAB_TOKEN"]


@pytest.mark.parametrize(
    ("line", "recipe"),
    [
        ("--pipeline repo_mutate", "swe_smith"),
        ("--pipeline commit_runtime --recipe r2e_gym", "r2e_gym"),
        ("--pipeline pr_runtime --recipe native", "pr_runtime"),
        ("--pipeline tasksmith", "tasksmith"),
    ],
)
def test_pipelines(call, line, recipe):
    assert call(f"o/r --out x {line}")["recipe"] == recipe


def test_their_options_become_the_recipes_own(call, capsys):
    text = """pipeline:
      name: task_evolve
      options: {strategies: [slight_increase, easier], variants_per_parent: 2, max_repairs: 1}
    """
    options = call("parents --out x --option variants=3", text)["settings"].options
    assert options == {"strategies": "slightly_harder,easier", "variants": "3"}
    assert "no effect here: max_repairs.\n" in capsys.readouterr().err
    given = call("o/r --out x --pipeline r2e --pipeline-opt max_rounds=2")
    assert (given["settings"].options, capsys.readouterr().err) == ({"rounds": "2"}, "")


def test_every_other_name_is_a_real_option():
    for recipe, theirs in names.RECIPE_OPTIONS.items():
        assert set(theirs.values()) <= set(options_of(recipe).model_fields)
    for theirs, ours in names.RECIPE_VALUES["strategies"].items():
        recipe = "dataarc" if theirs == "evol_instruct" else "seta_evol"
        assert options_of(recipe).read({"strategies": ours}).strategies == tuple(ours.split(","))


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        ("--since 01/02/2024", None, "Write it as 2024-01-31"),
        ("--since 2024-02-01 --until 2024-01-01", None, "is after --until"),
        ("--since 2024-02-01", None, "swe_smith recipe reads no history"),
        ("--max-files 0", None, "at least 1"),
        ("--pr x", None, "not a pull request's number"),
        ("--pipeline pr_runtim", None, "Did you mean pr_runtime?"),
        ("--pipeline cve_patches --recipe sec_bench", None, "sec_bench, which Boatyard does not"),
        ("--pipeline pr_diff --recipe swe_gen", None, "has no recipe 'swe_gen'"),
        ("--pipeline-opt limt=1", None, "Did you mean limit?"),
        ("--pipeline-opt limit", None, "not of the form"),
        ("--pipeline-opt limit=1 --pipeline-opt target=2", None, "limit and target set the same"),
        ("--config missing.yaml", None, "cannot be read"),
        ("", "llm: {modle: x}", "Did you mean llm.model?"),
        ("", "limit: true", "limit has a bad value"),
        ("", "reward: partial", "'binary' or 'graded'"),
        ("", "limit: 1\nlimit: 2", "'limit' is given twice"),
        ("", "limit: 1\n\tseed: 2", "on line 2"),
        ("", "- limit", "holds no keys"),
        ("--out hf://me/d", "limit: 1", "not to a hub"),
        ("", "source: {urls: [http://a.test/o/r/pull/1, http://a.test/o/s/pull/1]}", "several"),
    ],
)
def test_bad_input(call, capsys, line, text, message):
    with pytest.raises(SystemExit, match=r"^2$"):
        call(f"o/r --out x {line}", text)
    assert message in capsys.readouterr().err


def test_the_manual_has_every_name():
    page = (Path(__file__).parents[2] / "docs/repo2rlenv.md").read_text()
    keys = [*names.FLAGS, *names.COMBINED, *names.UNUSED, *names.PIPELINES]
    keys += [key for theirs in names.RECIPE_OPTIONS.values() for key in theirs]
    assert [key for key in keys if f"{key.rpartition('.')[2]}`" not in page] == []


def test_a_long_history_is_listed_briefly():
    listed = [Listed(f"{n:040x}", "Tidy\x1b[2J", reason_code="no_tests") for n in range(5000)]
    lines = listing_text([*listed, Listed("a" * 40, "Fix it")]).splitlines()
    assert lines[:2] == [
        "read     aaaaaaaaaaaa  Fix it",
        "skipped  000000000000  (no_tests) Tidy\\x1b[2J",
    ]
    assert (lines[4], lines[6:]) == ("skipped  4,997 more  (no_tests)", ["1 read, 5,000 skipped"])


SOURCES = """
out: tasks
limit: 20
recipes: [swe_smith, swe_flow]
sources:
  - pypi:one
  - pypi: two
  - {source: o/r, recipe: commit_runtime, since: 2024-01-02, limit: 5}
  - recipe: starter
"""


def test_each_source_has_its_own_keys_over_the_shared_ones(call):
    given = call("--seed 3 --ray auto", SOURCES)
    assert (given["out"], given["ray"]) == (Path("tasks"), "auto")
    assert [(each.source, each.recipe, each.limit, each.seed) for each in given["source"]] == [
        *(
            (f"pypi:{name}", recipe, 20, 3)
            for name in ("one", "two")
            for recipe in ("swe_smith", "swe_flow")
        ),
        ("o/r", "commit_runtime", 5, 3),
        (None, "starter", 20, 3),
    ]
    assert [each.settings.since for each in given["source"][3:]] == [None, date(2024, 1, 2), None]
    assert {each.limit for each in call("--limit 1", SOURCES)["source"]} == {1}
    typed = call("o/r --out x", "recipe: [swe_smith, swe_flow]")["source"]
    assert [(each.source, each.recipe) for each in typed] == [
        ("o/r", "swe_smith"),
        ("o/r", "swe_flow"),
    ]


@pytest.mark.parametrize(
    ("line", "text", "said"),
    [
        ("", "sources: []", "not a list"),
        ("", "sources: pypi:one", "not a list"),
        ("", "sources: [a, [b]]", "Source 2 is neither"),
        ("", "sources: [a, {source: b, limt: 2}]", "Source 2: There is no option 'limt'"),
        ("", "sources: [{source: a, workers: 2}]", "`workers` is for the whole run"),
        (
            "",
            "sources: [{source: a, since: 2024-01-02}]",
            "Source 1: The swe_smith recipe reads no",
        ),
        ("", "sources: [{limit: 2}]", "Source 1: Invalid value for SOURCE"),
        ("", "source: a\nsources: [b]", "both"),
        ("a", "sources: [b]", "The command names a source"),
        ("--dry-run", "sources: [a, b, a]", "Source 3, a: It repeats source 1"),
        ("--dry-run", "sources: [{source: a, recipe: smith}]", "no recipe named"),
    ],
)
def test_a_bad_list_of_sources(call, capsys, line, text, said):
    with pytest.raises(SystemExit, match="2"):
        call(f"{line} --out x", text)
    assert said in capsys.readouterr().err


def test_one_sources_token_does_not_replace_anothers(call, capsys, monkeypatch):
    for name, value in (forges.UNSET | {"A": "first", "B": "second"}).items():
        monkeypatch.setenv(name, value)
    entries = (f"{{repo: {{url: 'http://127.0.0.1:1/o/{n}', auth_token_env: {n}}}}}" for n in "AAB")
    with pytest.raises(SystemExit, match="2"):
        call("--out x --forge gitlab", f"sources: [{', '.join(entries)}]")
    assert "Source 3: Its token is not an earlier source's" in capsys.readouterr().err
