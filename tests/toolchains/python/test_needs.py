import random

import pytest
from packaging.specifiers import SpecifierSet

from boatyard import BoatyardError
from boatyard.toolchains.python.needs import find_needs
from projects import write

PROJECT = '[build-system]\n[project]\nname = "My_Lib"\n'
POETRY = '[build-system]\n[tool.poetry]\nname = "my-lib"\n'
CASES = {
    "extras": {
        "pyproject.toml": PROJECT + 'optional-dependencies = {tests = ["a>1"], docs = ["x"]}'
    },
    "dependency groups": {
        "pyproject.toml": PROJECT
        + '[dependency-groups]\ntest = [{include-group = "In_Ner"}]\n'
        + 'in-ner = ["a>1", {include-group = "test"}]\ndev = ["x"]'
    },
    "development list": {"pyproject.toml": PROJECT + '[dependency-groups]\ndev = ["a>1", "ruff"]'},
    "poetry": {"pyproject.toml": POETRY + '[tool.poetry.group.test.dependencies]\na = ">1"'},
    "old poetry": {
        "pyproject.toml": POETRY + '[tool.poetry.dev-dependencies]\na = {version = ">1"}'
    },
    "setup.py": {"setup.py": "T = ['a>1']\nsetup(name='my-lib', extras_require=dict(test=T))"},
    "tests_require": {"setup.py": "setuptools.setup(name='my-lib', tests_require=['a>1'])"},
    "setup.cfg": {"setup.py": "", "setup.cfg": "[options.extras_require]\ntesting =\n    a>1\n"},
    "requirements files": {
        "setup.py": "",
        "requirements/test.txt": "# Tests\n-r base.txt\n--index-url http://127.0.0.1:9\n-e .\n",
        "requirements/base.txt": "a>1 \\\n  --hash=sha256:00  # why\n-r test.txt\n",
    },
    "tox": {"setup.py": "", "tox.ini": "[testenv]\ndeps =\n    a>1\n    py27: x\n    {[y]deps}\n"},
    "the project itself": {
        "pyproject.toml": PROJECT + '[dependency-groups]\ntest = ["my.lib", "a>1"]'
    },
}


def needs_of(folder, files):
    return find_needs(write(folder, files), sorted(files))


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("windows", [False, True])
def test_test_requirements_are_found(tmp_path, name, windows):
    files = {
        file: "\ufeff" + text.replace("\n", "\r\n") if windows else text
        for file, text in CASES[name].items()
    }
    needs = needs_of(tmp_path, files)
    assert (needs.installable, needs.wanted) == (True, ("a>1", "pytest"))


def test_a_project_with_no_packaging_gets_its_requirements(tmp_path):
    needs = needs_of(tmp_path, {"requirements.txt": "a==1\n", "app.py": ""})
    assert (needs.installable, needs.required) == (False, ("a==1",))


def test_an_application_as_uv_starts_it_is_not_built(tmp_path):
    text = '[project]\nname = "app"\ndependencies = ["a"]'
    needs = needs_of(tmp_path, {"pyproject.toml": text, "main.py": "", "other.py": ""})
    assert (needs.installable, needs.required) == (False, ("a",))


def test_plug_ins_that_the_settings_need_are_added(tmp_path):
    needs = needs_of(tmp_path, {"pytest.ini": "[pytest]\naddopts = --cov=x -n auto\n"})
    assert needs.wanted == ("pytest-cov", "pytest-xdist", "pytest")


def test_a_requirements_file_cannot_name_one_outside_the_project(tmp_path):
    write(tmp_path, {"secret.txt": "secret"})
    assert not needs_of(tmp_path / "project", {"requirements.txt": "-r ../secret.txt"}).required


@pytest.mark.parametrize(
    ("constraint", "allowed", "refused"),
    [
        ("^1.2", "1.9", "2.0"),
        ("^0.2.1", "0.2.9", "0.3"),
        ("~1.2", "1.2.5", "1.3"),
        ("1.*", "1.4", "2"),
    ],
)
def test_poetry_versions(tmp_path, constraint, allowed, refused):
    text = POETRY + f'[tool.poetry.dependencies]\npython = "{constraint}"'
    versions = SpecifierSet(needs_of(tmp_path, {"pyproject.toml": text}).python)
    assert (allowed in versions, refused in versions) == (True, False)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"pyproject.toml": "[project"}, "pyproject.toml is not valid TOML"),
        ({"setup.cfg": "no section"}, "setup.cfg cannot be read"),
        ({"requirements.txt": "a==1".encode("utf-16")}, "UTF-16"),
    ],
)
def test_an_unreadable_file_is_named(tmp_path, files, cause):
    with pytest.raises(BoatyardError, match=cause):
        needs_of(tmp_path, files)


@pytest.mark.parametrize("seed", range(40))
def test_settings_of_the_wrong_type_do_not_crash(tmp_path, seed):
    rng = random.Random(seed)
    values = ("1", "true", '"x"', "[1, [2]]", "{a = 1}", "[{a = []}]", "{test = {extras = 1}}")
    keys = (
        *("project.name", "project.dependencies", "project.optional-dependencies"),
        *("project.requires-python", "dependency-groups", "build-system", "tool.uv", "tool.tox"),
        *("tool.poetry.group", "tool.poetry.dependencies", "tool.poetry.extras", "tool.hatch.envs"),
    )
    text = "\n".join(f"{key} = {rng.choice(values)}" for key in rng.sample(keys, 6))
    assert needs_of(tmp_path, {"pyproject.toml": text}).wanted[-1] == "pytest"
