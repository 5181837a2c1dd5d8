"""What a project needs installed for its tests to run, worked out from its settings files."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from boatyard.toolchains.python import requirement_files as files
from boatyard.toolchains.python.requirement_files import strings, table

_TEST = re.compile(r"(^|[-_./])(unit-?)?test(s|ing)?($|[-_./])", re.IGNORECASE)
_NOT_TEST = re.compile(
    r"min|doc|lint|typ(e|ing)|mypy|bench|perf|integration|e2e|gpu", re.IGNORECASE
)
_DEVELOPMENT = re.compile(r"(^|[-_./])(dev|devel|develop|development|ci)($|[-_./])", re.IGNORECASE)
# Development lists mix test libraries with these, which are large and which no test imports.
_TOOLS = re.compile(
    r"(black|build|bump.*|codecov|coveralls|furo|hatch|ipdb|ipython|isort|jupyter.*|mkdocs.*|mypy"
    r"|myst-.*|nox|.*sphinx.*|poetry|pre-commit.*|prek|pylint|pyright|ruff|tox(-.*)?|twine|types-.*"
    r"|uv|flake8.*|pip|pip-tools|wheel)"
)
# pytest refuses to start if its settings name an option whose plug-in is missing.
_PLUGINS = {
    r"--cov\b": "pytest-cov",
    r"addopts.*(\s|\")-n ?(auto|\d)|--numprocesses|--dist\b": "pytest-xdist",
    r"--timeout\b": "pytest-timeout",
    r"asyncio_mode|--asyncio-mode": "pytest-asyncio",
    r"--benchmark-": "pytest-benchmark",
}
_PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "pytest.ini", ".pytest.ini", "pytest.toml")
PYTEST_NEEDS = frozenset(
    "atomicwrites attrs colorama exceptiongroup importlib-metadata iniconfig "  # noqa: SIM905
    "more-itertools packaging pluggy py pygments pyparsing six toml tomli typing-extensions "
    "wcwidth zipp".split()
)

type Group = tuple[str, list[str]]


@dataclass(frozen=True)
class Needs:
    """`required` must install. Each of `wanted` is left out if it cannot be.

    `roots` are the folders that its settings say its code is in. `packaging` is, as text, all else
    that installing the project itself depends on.
    """

    name: str
    installable: bool
    python: str
    required: tuple[str, ...]
    wanted: tuple[str, ...]
    version_from_git: bool
    names_test_files: bool
    roots: tuple[str, ...] = ()
    packaging: str = ""


def find_needs(root: Path, paths: Sequence[str]) -> Needs:
    pyproject, cfg = files.read_toml(root, "pyproject.toml"), files.read_ini(root, "setup.cfg")
    project, poetry = table(pyproject, "project"), table(pyproject, "tool", "poetry")
    setup = files.read_setup_py(root)
    names = (project, poetry, table(cfg, "metadata"), setup)
    name = next((n["name"] for n in names if isinstance(n.get("name"), str)), "")
    installable = (
        poetry.get("package-mode") is not False
        and table(pyproject, "tool", "uv").get("package") is not False
        and (not poetry or "build-system" in pyproject)
        # As `uv init` leaves an application: setuptools would refuse its loose modules.
        and bool(
            "build-system" in pyproject
            or {"setup.py", "setup.cfg"}.intersection(paths)
            or table(pyproject, "tool", "setuptools")
        )
        and bool("setup.py" in paths or (name and "pyproject.toml" in paths))
    )

    groups = list(_groups(root, paths, pyproject, cfg, setup, installable))
    tox = list(_tox(root, pyproject, cfg))
    chosen = [
        lines for label, lines in groups if _TEST.search(label) and not _NOT_TEST.search(label)
    ]
    if not chosen:
        chosen = [lines for label, lines in groups if _DEVELOPMENT.search(label)]
    wanted = [*files.expand(root, [*(line for lines in chosen for line in lines), *tox])]
    settings = "\n".join(files.read_text(root, file) for file in _PYTEST_SETTINGS)
    settings += str(table(files.read_ini(root, "tox.ini"), "pytest"))
    wanted += [plugin for option, plugin in _PLUGINS.items() if re.search(option, settings)]

    required: list[str] = []
    if not installable:
        required += [*strings(project.get("dependencies")), *_poetry(table(poetry, "dependencies"))]
        required += files.expand(root, ["-r requirements.txt"])
    elif not project and not poetry:
        wanted += files.expand(root, ["-r requirements.txt"])

    python = (
        project.get("requires-python")
        or _poetry_version(table(poetry, "dependencies").get("python", ""))
        or table(cfg, "options").get("python_requires")
        or setup.get("python_requires")
    )
    extras = re.findall(r"[\w.-]+", " ".join(re.findall(r"\[(.*?)\]", " ".join(wanted))))
    backend = str(pyproject.get("build-system")) + files.read_text(root, "setup.py")
    return Needs(
        name=canonicalize_name(name),
        installable=installable,
        python=python if isinstance(python, str) else "",
        required=_unique(line for line in required if line != "."),
        wanted=_unique(_useful([*wanted, "pytest"], canonicalize_name(name), installable)),
        roots=_unique(files.project_folders(_roots(pyproject, cfg, setup))),
        packaging=_packaging(root, pyproject, cfg, setup, extras) if installable else "",
        names_test_files="python_files" in settings,
        version_from_git="PKG-INFO" not in paths
        and re.search(r"[-_]scm|vcs|pbr|pdm|dynamic.versioning", backend) is not None,
    )


def declared_requirements(root: Path, paths: Sequence[str]) -> Iterator[str]:
    """The lines of every optional list, whatever it is for."""
    pyproject, cfg = files.read_toml(root, "pyproject.toml"), files.read_ini(root, "setup.cfg")
    for _, lines in _groups(root, paths, pyproject, cfg, files.read_setup_py(root), False):
        yield from files.expand(root, lines)


def _roots(pyproject: dict[str, Any], cfg: dict[str, Any], setup: dict[str, Any]) -> Iterator[str]:
    tool = table(pyproject, "tool")
    yield from strings(table(setup, "package_dir").get(""))
    yield from re.findall(r"(?m)^\s*=\s*(\S+)", table(cfg, "options").get("package_dir", ""))
    yield from strings(table(tool, "setuptools", "package-dir").get(""))
    yield from strings(table(tool, "setuptools", "packages", "find").get("where"))
    yield from strings(table(tool, "maturin").get("python-source"))
    packages = table(tool, "poetry").get("packages")
    for package in packages if isinstance(packages, list) else ():
        yield from strings(table(package).get("from"))


def _packaging(
    root: Path,
    pyproject: dict[str, Any],
    cfg: dict[str, Any],
    setup: dict[str, Any],
    extras: Sequence[str],
) -> str:
    project, tool = table(pyproject, "project"), table(pyproject, "tool")
    dynamic = table(tool, "setuptools", "dynamic", "dependencies")
    declared = table(cfg, "options").get("install_requires", "")
    listed = [*strings(dynamic.get("file")), *re.findall(r"^\s*file:\s*(\S+)", declared)]
    computed = []
    if "install_requires" in setup and not setup["install_requires"]:
        text = files.read_text(root, "setup.py")
        listed += re.findall(r"""["']([\w./-]+\.(?:txt|in))["']""", text)
        computed = re.findall(r"""["']([\w.\[\]-]+ *[<>~=!]=[^"']*)["']""", text)
    optional = table(project, "optional-dependencies") | table(cfg, "options.extras_require")
    optional |= table(setup, "extras_require") | table(tool, "poetry", "extras")
    lists = [
        *(project.get("dependencies"), declared, setup.get("install_requires"), computed),
        [f"-r {name}" for name in listed],
        *(optional.get(extra) for extra in sorted(set(extras))),
    ]
    facts = [
        [sorted(line.replace(" ", "") for line in files.expand(root, strings(x))) for x in lists],
        table(pyproject, "build-system").get("build-backend", "setuptools.build_meta"),
        [project.get(key) for key in ("scripts", "entry-points")],
        [table(tool, "poetry").get(key) for key in ("dependencies", "scripts", "plugins")],
        [
            table(cfg, "options.entry_points"),
            setup.get("entry_points"),
            table(tool, "uv", "sources"),
        ],
    ]
    return json.dumps(facts, default=str)


def _groups(
    root: Path,
    paths: Sequence[str],
    pyproject: dict[str, Any],
    cfg: dict[str, Any],
    setup: dict[str, Any],
    installable: bool,
) -> Iterator[Group]:
    """Every named list of optional requirements. Its name says whether tests need it."""
    tool = table(pyproject, "tool")
    for extras in (
        table(pyproject, "project", "optional-dependencies"),
        table(cfg, "options.extras_require"),
        table(setup, "extras_require"),
        table(tool, "pdm", "dev-dependencies"),
    ):
        for label, lines in extras.items():
            yield label, strings(lines) or ([f".[{label}]"] if installable else [])
    for label in table(tool, "poetry", "extras"):
        yield label, [f".[{label}]"]
    for label in table(pyproject, "dependency-groups"):
        yield label, list(_dependency_group(pyproject, label, set()))
    for label in table(tool, "poetry", "group"):
        yield label, _poetry(table(tool, "poetry", "group", label, "dependencies"))
    for label in table(tool, "hatch", "envs"):
        settings = table(tool, "hatch", "envs", label)
        lines = strings(settings.get("dependencies")) + strings(settings.get("extra-dependencies"))
        yield "dev" if label == "default" else label, lines
    yield "dev", _poetry(table(tool, "poetry", "dev-dependencies"))
    yield "dev", strings(table(tool, "uv").get("dev-dependencies"))
    if legacy := strings(setup.get("tests_require") or table(cfg, "options").get("tests_require")):
        yield "test", legacy
    for path in paths:
        if path.count("/") <= 1 and path.endswith(".txt") and "require" in path.lower():
            yield path, [f"-r {path}"]


def _dependency_group(pyproject: dict[str, Any], label: str, seen: set[str]) -> Iterator[str]:
    groups = {canonicalize_name(k): v for k, v in table(pyproject, "dependency-groups").items()}
    if (key := canonicalize_name(label)) in seen or not isinstance(groups.get(key), list):
        return
    seen.add(key)
    for entry in groups[key]:
        if isinstance(entry, str):
            yield entry
        else:
            yield from _dependency_group(pyproject, str(table(entry).get("include-group")), seen)


def _tox(root: Path, pyproject: dict[str, Any], cfg: dict[str, Any]) -> Iterator[str]:
    tox = table(pyproject, "tool", "tox")
    for settings in (
        table(files.read_ini(root, "tox.ini"), "testenv"),
        table(cfg, "testenv"),
        table(files.read_toml(root, "tox.toml"), "env_run_base"),
        table(tox, "env_run_base"),
    ):
        for key in ("deps", "extras", "dependency_groups"):
            for line in strings(settings.get(key)):
                line = re.sub(r"\{tox_?(inidir|root)\}(/|\{/\})", "", line).partition(" #")[0]
                if "{" in line or re.match(r"[\w!,.-]+:(?!//)", line):
                    continue  # It applies to only some of tox's environments.
                if key == "deps":
                    yield line
                    continue
                for label in line.replace(",", " ").split():
                    group = _dependency_group(pyproject, label, set())
                    yield from [f".[{label}]"] if key == "extras" else group


def _poetry(dependencies: dict[str, Any]) -> list[str]:
    lines = []
    for name, given in dependencies.items():
        if isinstance(given, list):  # Alternatives for different Pythons: pip can choose.
            given = "*"
        options = given if isinstance(given, dict) else {"version": given}
        if name != "python" and "version" in options and not options.get("optional"):
            extras = ",".join(strings(options.get("extras")))
            marker = f"; {options['markers']}" if "markers" in options else ""
            lines.append(
                f"{name}{extras and f'[{extras}]'}{_poetry_version(options['version'])}{marker}"
            )
    return lines


def _poetry_version(constraint: object) -> str:
    """Poetry's carets and tildes, in pip's terms. pip has no `or`, so that allows anything."""
    clauses = []
    for operator, version in re.findall(r"([\^~<>=!]*)\s*(\d[\w.*]*)", str(constraint)):
        numbers = [int(number) for number in re.findall(r"\d+", version)[:3]]
        if operator in ("^", "~"):
            first_set = next((i for i, n in enumerate(numbers) if n), len(numbers) - 1)
            fixed = first_set if operator == "^" else min(1, len(numbers) - 1)
            ceiling = ".".join(map(str, [*numbers[:fixed], numbers[fixed] + 1]))
            clauses += [f">={version}", f"<{ceiling}"]
        else:
            clauses.append(f"{operator if operator not in ('', '=') else '=='}{version}")
    return "" if "|" in str(constraint) else ",".join(clauses)


def _useful(lines: Iterable[str], project: str, installable: bool) -> Iterator[str]:
    for line in lines:
        found = re.match(r"(\.(?![\w./])|[\w][\w.-]*)\s*(\[[^\]]*\])?", line)
        name = canonicalize_name(found[1]) if found else ""
        if found and (found[1] == "." or name == project):
            if found[2] and installable:  # The index's copy of the project must never stand in.
                yield f"-e .{found[2].replace(' ', '')}"
        elif not _TOOLS.fullmatch(name):
            yield line


def _unique(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(lines))
