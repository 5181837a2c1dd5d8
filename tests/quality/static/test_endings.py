"""Random scripts, run by bash itself: each real ending must be among those worked out."""

import random
import subprocess
from types import SimpleNamespace

import pytest

from boatyard.quality.static.shell.endings import endings
from boatyard.quality.static.shell.nodes import UNKNOWN

R = "/logs/verifier/reward.txt"
BARE = SimpleNamespace(
    folder="/",
    written_elsewhere=frozenset(),
    image_is_opaque=False,
    find=lambda path: None,
    is_work=lambda path: False,
)
SIMPLE = [
    *("pytest", "pytest >/dev/null 2>&1", "diff a b", "cp a b", "true", "false", "echo hi"),
    *("set -e", "set +e", "set -o pipefail", "x=0", "x=1", "x=$?", "y=$(pytest)", "exit 1"),
    *("export y=$(pytest)", "x=${PIPESTATUS[0]}", "pytest | tee /dev/null", "! pytest"),
    *("[ $? -eq 0 ]", '[ "$x" = 1 ]', "[[ $x -ne 0 && -n $x ]]", "((x == 0))", "((x++))"),
    *(f"echo 0 >{R}", f"echo 1 > {R}", f'echo "$x" >{R}', f"echo 1 | tee {R}", f"[ -f {R} ]"),
    f"trap 'echo $? >{R}' EXIT",
]


def statement(rng, depth, extra):
    def simple():
        return rng.choice(SIMPLE + extra)

    def block(more=()):
        return "\n".join(
            statement(rng, depth - 1, [*extra, *more]) for _ in range(rng.randint(1, 2))
        )

    if depth == 0 or rng.random() < 0.5:
        return simple()
    return rng.choice(
        [
            lambda: f"{simple()} && {simple()}",
            lambda: f"{simple()} || {simple()}",
            lambda: f"{simple()} && {simple()} || {simple()}",
            lambda: f"if {simple()}; then\n{block()}\nfi",
            lambda: (
                f"if {simple()}; then\n{block()}\n"
                f"elif {simple()}; then\n{block()}\nelse\n{block()}\nfi"
            ),
            lambda: f"{{\n{block()}\n}} 2>&1",
            lambda: f"(\n{statement(rng, depth - 1, [])}\n)",
            lambda: f"for i in 1 2; do\n{block(['break', 'continue'])}\ndone",
            lambda: f"while {simple()}; do\n{block()}\nbreak\ndone",
            lambda: f"case $x in\n0) {simple()};;\n*) {simple()};;\nesac",
        ]
    )()


def random_script(rng):
    function = "\n".join(statement(rng, 1, ["return 1", "return"]) for _ in range(2))
    body = "\n".join(statement(rng, 2, ["f"]) for _ in range(rng.randint(2, 6)))
    return f"x=0\nf() {{\n{function}\n}}\n{body}\n"


@pytest.mark.parametrize("seed", range(4))
def test_every_real_ending_is_found(seed, tmp_path):
    rng, reward, exact = random.Random(seed), tmp_path / "reward.txt", 0
    for _ in range(30):
        script = random_script(rng)
        if not (ends := endings("test.sh", script.encode(), BARE)):
            continue
        possible = {end.reward_txt for end in ends}
        exact += UNKNOWN not in possible
        for _ in range(0 if UNKNOWN in possible else 3):
            stubs = "".join(
                f"{name}() {{ ({rng.choice(['true', 'false'])}) && :; }}\n"
                for name in ("pytest", "diff", "cp")
            )
            reward.unlink(missing_ok=True)
            source = stubs + script.replace(R, str(reward))
            subprocess.run(["bash", "-c", source], capture_output=True, cwd=tmp_path)
            assert (reward.read_text().strip() if reward.exists() else None) in possible, source
    assert exact > 15


@pytest.mark.parametrize("seed", range(2))
def test_damaged_scripts_are_followed_or_given_up(seed):
    rng = random.Random(seed)
    pieces = [*"\"'`$(){}[]<>|&;#\\\n é\0", "<<E\n", "\nE\n", "<<<", "$(", "${x:-", "2>&-", "fi"]
    for _ in range(300):
        script = list(random_script(rng))
        for _ in range(rng.randint(1, 3)):
            script[rng.randrange(len(script))] = rng.choice(pieces)
        endings("test.sh", "".join(script).encode(), BARE)


@pytest.mark.parametrize(
    "script",
    [
        "f() { f; f; }\nf",
        "(" * 3000 + "a" + ") " * 3000,
        "".join(f"a || v{i}=1\n" for i in range(99)),
    ],
    ids=["recursion", "nesting", "ways"],
)
def test_too_much_is_given_up(script):
    assert endings("test.sh", script.encode(), BARE) is None
