"""Looks for a step's answer in its instruction, and for a way to download it."""

import re
from collections.abc import Iterator

from boatyard.quality.advice import finding
from boatyard.quality.seeing import answer
from boatyard.quality.seeing.code import code_lines
from boatyard.quality.seeing.scene import Scene
from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason

_UPSTREAM_FIX = re.compile(
    r"https?://\S+/(?:pull|commit|merge_requests)/\w+"
    r"|\b(?:fixed|solved|resolved) (?:upstream )?(?:in|by) "
    r"(?:commit |PR |pull request )+#?[\da-f]+",
    re.IGNORECASE,
)
_CLONE = re.compile(r"git clone\b.*\bhttps://(github|gitlab)\.com/")
_WORKS = re.compile(r"\||\b(sed|awk|perl|find|grep|sort|jq|sqlite3)\b")
_SHARE_OF_LINES = 2 / 3


def in_instruction(scene: Scene) -> Iterator[Finding]:
    brief, place = scene.brief, scene.brief.place("instruction.md")
    for problem in _strictly(scene) if brief.secret_place else _given_away(scene):
        yield finding(Reason.INSTRUCTION_LEAK, place, problem)
    if not brief.secret_place and (link := _UPSTREAM_FIX.search(brief.instruction)):
        # A report may link to the change that caused the bug, so a link alone is not certain.
        problem, is_sure = f"It points at {link[0]}.", not link[0].startswith("http")
        yield finding(Reason.INSTRUCTION_LEAK, place, problem, "error" if is_sure else "warning")
    if brief.is_online and _CLONE.search(brief.dockerfile):
        problem = "The agent has the network, and the project is public with its later fixes."
        yield finding(Reason.LEAK, "task.toml", problem, "warning")


def _strictly(scene: Scene) -> Iterator[str]:
    instruction = scene.brief.instruction
    for change in scene.changes:
        if scene.relative(change.path) in instruction:
            yield f"It names {change.path}."
        added = (line for edit in change.edits for line in change.added(edit))
        if any(len(line) >= answer.MIN_TELLING and line in instruction for line in added):
            yield "It holds a line of the solution."


def _given_away(scene: Scene) -> Iterator[str]:
    instruction = _squeezed(scene.brief.instruction)
    written = [line for source in scene.sources for line in answer.telling_lines(source)]
    script = answer.telling(code_lines("bash", scene.brief.solution.get("solve.sh", "")))
    # To be told which program to run is not to be given the solution.
    script = list(filter(_WORKS.search, script))
    for lines in (written, script):
        given = [line for line in lines if _squeezed(line) in instruction]
        if given and len(given) >= _SHARE_OF_LINES * len(lines):
            yield f"It holds the solution's code, such as `{max(given, key=len)[:100]}`."
            return


def _squeezed(text: str) -> str:
    return re.sub(r"[\s;]+", "", text)
