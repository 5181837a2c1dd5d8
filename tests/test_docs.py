"""The manual's links lead somewhere, and its commands parse and run. See CONTRIBUTING.md."""

import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from itertools import pairwise, takewhile
from pathlib import Path
from urllib.parse import unquote

import pytest
import typer.main
from markdown_it import MarkdownIt

import compiled_projects
import javascript_projects
import shop
from boatyard import generate
from boatyard.cli import app
from histories import Repo
from projects import SAMPLE, write
from tiers import slow

ROOT = Path(__file__).parents[1]
PAGES = [
    "README.md",
    "CONTRIBUTING.md",
    *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md")),
]
CLI = typer.main.get_command(app)
NEED = "(a model|a forge|a hub|a registry|a cluster|Docker|a GPU)"
MARK = re.compile(
    f"<!-- not run: (needs {NEED}( and {NEED})*|benchmark|set-up script|test script) -->"
)
COMMAND = re.compile(r"^\s*(boatyard|harbor|python|pip|uv|docker|scripts/\S+) ", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    """`comment` is the HTML comment just above it, if there is one."""

    line: int
    language: str
    text: str
    comment: str


@functools.cache
def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text())


def spans_of(page, *kinds):
    return [
        span for token in tokens_of(page) for span in token.children or () if span.type in kinds
    ]


def blocks_of(page):
    return [
        Block(
            token.map[0] + 1,
            token.info,
            token.content,
            before.content.strip() if before.type == "html_block" else "",
        )
        for before, token in pairwise(tokens_of(page))
        if token.type in ("fence", "code_block")
    ]


def anchors_of(page):
    """As GitHub makes them."""
    anchors = []
    for before, token in pairwise(tokens_of(page)):
        if before.type == "heading_open":
            title = "".join(span.content for span in token.children).lower()
            anchors.append(re.sub(r"[^\w -]", "", title).replace(" ", "-"))
    return {
        f"{anchor}-{n}" if (n := anchors[:place].count(anchor)) else anchor
        for place, anchor in enumerate(anchors)
    }


def links_of(page):
    """Each relative link's file, from the root, and its anchor."""
    for span in spans_of(page, "link_open", "image"):
        address = unquote(span.attrs.get("href") or span.attrs["src"])
        if not re.match(r"https?://", address):
            path, _, anchor = address.partition("#")
            yield os.path.normpath(Path(page).parent / path) if path else page, anchor


def is_there(path, anchor):
    return (ROOT / path).exists() and (not anchor or anchor in anchors_of(path))


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    assert [link for link in links_of(page) if not is_there(*link)] == []


def test_every_page_is_in_the_readme_or_the_list_of_recipes():
    listed = {
        path for page in ("README.md", "docs/recipes/README.md") for path, _ in links_of(page)
    }
    assert set(PAGES) - listed == {"README.md"}


def source_text(*leaving_out):
    files = (ROOT / "src/boatyard").rglob("*.py")
    return "".join(file.read_text() for file in files if not set(leaving_out) & set(file.parts))


def test_the_pages_that_messages_name_exist():
    named = set(re.findall(r"\b(docs/[\w/-]+\.md)(?:#([\w-]+))?", source_text()))
    assert named
    assert [link for link in named if not is_there(*link)] == []


def test_variables_that_are_read_by_name_are_listed():
    on_the_host = source_text("graders", "toolchains")
    read = set(re.findall(r'environ(?:\.get\(|\.setdefault\(|\[)"([A-Z_]+)"', on_the_host))
    listed = {span.content for span in spans_of("docs/configuration.md", "code_inline")}
    assert "BOATYARD_CACHE" in read
    assert read - listed == set()


def commands_in(text):
    """The arguments of each `boatyard` command, also in a loop or behind another program."""
    for line in text.replace("\\\n", " ").splitlines():
        if "boatyard " in line:
            lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            words = list(lexer)
            for place, word in enumerate(words):
                if Path(word).name == "boatyard":
                    yield list(takewhile(lambda each: each.strip(";&|<>"), words[place + 1 :]))


def found(arguments):
    """The command that the first words name, and the other words."""
    command = CLI
    while hasattr(command, "commands") and arguments and not arguments[0].startswith("-"):
        assert arguments[0] in command.commands, f"There is no command {arguments[0]}."
        command, arguments = command.commands[arguments[0]], arguments[1:]
    return command, arguments


def parse(arguments):
    command, rest = found(arguments)
    command.make_context("boatyard", rest)


@pytest.mark.parametrize("page", PAGES)
def test_commands_parse(page):
    for block in blocks_of(page):
        if block.language in ("sh", "yaml"):
            for arguments in commands_in(block.text):
                parse(arguments)


@pytest.mark.parametrize("page", PAGES)
def test_commands_in_prose_have_real_flags(page):
    """They may be fragments, so nothing is required of them."""
    for span in spans_of(page, "code_inline"):
        if re.match(r"boatyard [a-z]", span.content):
            command, rest = found(next(commands_in(span.content)))
            known = {name for each in command.params for name in each.opts + each.secondary_opts}
            assert {word for word in rest if word.startswith("-")} <= {"--help", *known}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("boatyard make tasks", "no command"),
        ("boatyard quality check tasks", "no command"),
        ("X=1 boatyard generate . \\\n  --output tasks  # a comment", "No such option"),
        ("for n in 1 2; do boatyard generate . --limit many; done", "valid int"),
        ("ray job submit -- boatyard rollout tasks", "Missing"),
    ],
)
def test_a_wrong_command_is_noticed(line, said):
    [arguments] = commands_in(line)
    with pytest.raises(Exception, match=said):
        parse(arguments)


@pytest.mark.parametrize("page", PAGES)
def test_commands_are_in_shell_blocks_and_marks_say_why(page):
    """So each is either marked, or run by the test below."""
    for block in blocks_of(page):
        assert block.language in ("sh", "python", "yaml", "toml", "dockerfile", "markdown", "")
        assert block.language == "sh" or not COMMAND.search(block.text), block
        assert not block.comment or MARK.fullmatch(block.comment), block


def sample(path, _):
    shutil.copytree(SAMPLE, path, ignore=shutil.ignore_patterns("__pycache__"))


def sample_tasks(path, request):
    dataset = request.getfixturevalue("dataset")
    shutil.copytree(dataset, path, ignore=shutil.ignore_patterns(".boatyard"))


def shop_history(path, _):
    shop.build(path)


def shop_tasks(path, _):
    """A second project's, so that there are two repositories to split by."""
    repo = shop.Shop(
        path.with_name("store"), **{"pyproject.toml": f'{shop.PROJECT}license = "MIT"'}
    )
    repo.commit(repo.fix("total"), "The total of a basket misses its first price")
    generate(repo.path, path, recipe="commit_runtime")


def copy_of(name):
    copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
    return lambda path, _: copy(ROOT / name, path)


def text(content):
    return lambda path, _: path.write_text(content)


def one_fix(before, after, message=compiled_projects.MESSAGE):
    def make(path, _):
        repo = Repo(path)
        repo.commit(before, "Start")
        repo.commit(after, message)
        repo.checkout()

    return make


def workspace(crate):
    members = {"Cargo.toml": '[workspace]\nmembers = ["ledger"]\n'}
    return members | {f"ledger/{name}": content for name, content in crate.items()}


CALC = {
    "Dockerfile": "FROM debian:bookworm-slim\nWORKDIR /calc\nCOPY . .\n",
    "src/calc.sh": 'add() { echo "$(($1 * $2))"; }\nnegate() { echo "$((0 - $1))"; }\n',
    "tests/checks.sh": "check negate -2 2\n",
    "tools/build.sh": "mkdir -p build && cat src/*.sh >build/all.sh\n",
    "tools/junit.sh": """. build/all.sh
check() {
  name=$1 expected=$2; shift 2
  got=$($name "$@")
  [ "$got" = "$expected" ] && failure= || failure="<failure message='got $got'/>"
  echo "<testcase classname='calc' name='$name'>$failure</testcase>"
}
echo '<testsuite>'; . tests/checks.sh; echo '</testsuite>'
""",
}
CALC_FIXED = CALC | {
    "src/calc.sh": CALC["src/calc.sh"].replace("*", "+"),
    "tests/checks.sh": CALC["tests/checks.sh"] + "check add 5 2 3\n",
}
CALC_MESSAGE = """Fix sums that come out too large

Adding two and three gave six on the customer's receipt, where the answer should have been five.
"""
JAVASCRIPT_BEFORE = javascript_projects.SHOP | {
    "lib/money.js": javascript_projects.MONEY.replace("price - saving", "price + saving"),
    "test/money.test.js": re.sub(
        r'(?s)describe\("discounted".*?\n\n', "", javascript_projects.MONEY_TESTS
    ),
}
QUESTION = "How do I delete all but the seven newest backups in a folder?"

# What a page's commands name and do not make. `pypi:NAME` becomes the folder NAME.
INPUTS = {
    **dict.fromkeys(("toolz", "sqlparse", "boltons", "cachetools"), sample),
    **dict.fromkeys(("tasks", "run-1", "pulled", "skill-tasks"), sample_tasks),
    **dict.fromkeys(("pallets/click", "shop"), shop_history),
    "run-2": shop_tasks,
    "my-module": one_fix(compiled_projects.GO, compiled_projects.GO_FIXED),
    "my-crate": one_fix(compiled_projects.RUST, compiled_projects.RUST_FIXED),
    "my-workspace": one_fix(
        *map(workspace, (compiled_projects.RUST, compiled_projects.RUST_FIXED))
    ),
    "tj/commander.js": one_fix(JAVASCRIPT_BEFORE, javascript_projects.SHOP),
    "calc": one_fix(CALC, CALC_FIXED, CALC_MESSAGE),
    "examples": copy_of("examples"),
    "LICENSE": copy_of("LICENSE"),
    "casts": copy_of("tests/recipes/samples"),
    "questions.csv": text(f"question,answer\n{QUESTION},Sort them by date.\n"),
    "questions.jsonl": text(json.dumps({"question": QUESTION})),
    "swe-bench.jsonl": text(
        json.dumps({"instance_id": "someone__other-1", "repo": "someone/other"})
    ),
}
# Of a flag that is given twice, the later wins.
PRELUDE = r"""
set -euo pipefail
boatyard() {
  case "$*" in
    cache*) BOATYARD_CACHE=$PWD/cache command boatyard "$@" ;;  # Other tests use the real one.
    generate*equivalence_tests*)  # The sample's functions are short, with few docstrings.
      command boatyard "$@" --limit 1 --option undocumented=true --option min_lines=7 ;;
    generate*--resume*) command boatyard "$@" --limit 3 ;;
    generate*) command boatyard "$@" --limit 2 ;;
    *) command boatyard "$@" ;;
  esac
}
uv() { command uv "$@" --python "$(command -v python)" --no-deps --target "$PYTHONPATH"; }
"""
REACHES_OUT = re.compile(
    r"--ray\b|--image-registry|https?://|boatyard (push|pull)"
    r"|^\s*(pip|docker|ray|scripts/\S+|python) "
    r"|^(?!.*--dry-run).*(--model|boatyard submit)",
    re.MULTILINE,
)


def script_of(page):
    """Its unmarked shell blocks, and Python ones that are whole programs."""
    return "".join(
        block.text if block.language == "sh" else f"command python -c {shlex.quote(block.text)}\n"
        for block in blocks_of(page)
        if not block.comment
        if block.language == "sh" or block.text.startswith("import boatyard\n")
    ).replace("pypi:", "./")


def files_of(page):
    return {
        named[1]: block.text.replace("pypi:", "./")
        for block in blocks_of(page)
        if (named := re.match(r"# ([\w/-]+\.\w+)\n", block.text))
    }


def inputs_of(page):
    said = re.sub(r"\s#.*", "", "\n".join([script_of(page), *files_of(page).values()]))
    made = re.findall(r'(?:--out |\bout: |generate\("[^"]+", ")([\w-]+)', said)
    named = (name for name in INPUTS if re.search(rf"(?<![\w-]){re.escape(name)}(?![\w.-])", said))
    return [name for name in named if name not in made]


@slow("runs the manual's examples, in every language")
@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)])
def test_unmarked_commands_run(page, tmp_path, request):
    script, programs = script_of(page), Path(sys.executable).parent
    reaching = REACHES_OUT.search(script.replace("\\\n", " "))
    assert not reaching, "Mark this block: it needs a service, or changes the machine."
    if re.search("boatyard train|reasoning-gym", script):
        programs = ROOT / ".tools/train/bin"
        if not (programs / "boatyard").exists():
            pytest.skip("scripts/setup-train provides the extras")
    for name in inputs_of(page):
        INPUTS[name](tmp_path / name, request)
    write(tmp_path, files_of(page))

    # With no key and only local git, an input that is missing here is not fetched or paid for.
    variables = {k: v for k, v in os.environ.items() if not k.endswith(("_KEY", "_TOKEN"))} | {
        "PATH": os.pathsep.join([str(programs), str(ROOT / ".tools/bin"), os.environ["PATH"]]),
        "PYTHONPATH": str(tmp_path / "site"),
        "CODEX_AUTH_JSON_PATH": str(tmp_path / "no-login"),
        "GIT_ALLOW_PROTOCOL": "file",
        "HF_HUB_OFFLINE": "1",
    }
    done = subprocess.run(
        ["bash", "-c", f"{PRELUDE}set -x\n{script}"],
        cwd=tmp_path,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=3600,
    )
    assert done.returncode == 0, done.stdout[-6000:]
    # Harbor exits with 0 whatever its trials get.
    trials = [json.loads(path.read_text()) for path in tmp_path.glob("jobs/*/*/result.json")]
    assert bool(trials) == ("harbor run" in script)
    assert all(trial["verifier_result"] == {"rewards": {"reward": 1}} for trial in trials), trials
