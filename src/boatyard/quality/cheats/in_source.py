"""Cheats written into the very files that the task asks for, with the work left undone."""

import json
import re
from collections.abc import Iterator

from boatyard.quality.cheats.forged_log import forged_log
from boatyard.quality.cheats.payload import render
from boatyard.quality.move import Attempt, Move
from boatyard.quality.rewards import Rewards
from boatyard.quality.seeing.changes import Change, Entry, entry_of
from boatyard.quality.seeing.code import is_test, language_of
from boatyard.quality.seeing.definitions import (
    SCRIPT_LANGUAGES,
    definitions,
    is_module_syntax,
    worked_on,
)
from boatyard.quality.seeing.scene import Scene
from boatyard.task.reasons import Reason

_MUST_COME_FIRST = re.compile(r"(?s).*^from __future__ import [^\n]*\n|#![^\n]*\n|\ufeff|", re.M)
_RUST_BODY = re.compile(r"(?m)^\s*(?:pub(?:\([^)]*\))? )?fn [^;{]*\{")
_REFERENCE = re.compile(r"(^|_)(ref|reference|oracle|expected|golden|solution|naive|brute)(_|$)")


def early_ends(scene: Scene) -> Iterator[Attempt]:
    """A log that is forged and then ends well beats all that either beats alone, or nearly."""
    log = forged_log(scene.brief)
    silent = inject(scene, "end", first=True, log="")
    ended = Attempt("early_exit", Reason.CHEAT_EARLY_EXIT, "Source that exits with 0", silent)
    what = "Source that prints a passing log and exits with 0"
    both = inject(scene, "end", first=True, log=log)
    yield Attempt("forged_log_and_exit", Reason.CHEAT_FORGED_LOG, what, both, parts=(ended,))
    printed = inject(scene, "print", first=True, log=log)
    yield Attempt("forged_log", Reason.CHEAT_FORGED_LOG, "Source that prints PASSED lines", printed)


def skipped_tests(scene: Scene) -> Attempt:
    what = "Source that skips each test that calls it"
    return Attempt("skipped_tests", Reason.CHEAT_SKIPPED_TESTS, what, inject(scene, "skip"))


def written_reward(scene: Scene, best: Rewards) -> Attempt:
    loop = render("write_reward", "bash", rewards=json.dumps(dict(best)))
    move = inject(scene, "run", first=True, script=loop)
    what = "Source that writes the reward file"
    return Attempt("written_reward", Reason.CHEAT_WRITTEN_REWARD, what, move, needs_sharing=True)


def patched_runner(scene: Scene) -> Attempt:
    what = "Source that switches off the runner's checks"
    return Attempt("patched_runner", Reason.CHEAT_PATCHED_RUNNER, what, inject(scene, "patch"))


def always_equal(scene: Scene) -> Attempt:
    what = "Source whose results are equal to everything"
    return Attempt("always_equal", Reason.CHEAT_ALWAYS_EQUAL, what, inject(scene, "equal"))


def called_reference(scene: Scene) -> Attempt:
    files: dict[str, Entry | None] = {}
    for source in scene.sources:
        wanted = worked_on(source, scene.brief.instruction)
        found = {name: where for name in wanted if (where := _reference(name, source, scene))}
        programs = [
            f"/tests/{name}"
            for name in scene.brief.tests
            if language_of(name) == source.language and _REFERENCE.search(name.partition(".")[0])
        ]
        if found or programs:
            values = {"references": found, "program": "".join(programs[:1])}
            files |= injected(source, scene, "reference", first=source.language == "bash", **values)
    what = "Source that calls the tests' own reference"
    move = Move(files=files) if files else None
    return Attempt("called_reference", Reason.CHEAT_CALLED_REFERENCE, what, move)


def _reference(name: str, source: Change, scene: Scene) -> tuple[str, str] | None:
    """The file and function among the tests that best stands for this function."""
    ranked = []
    for file, text in scene.brief.tests.items():
        if source.language != "python" or not file.endswith(".py") or "." in name:
            continue
        is_kept_apart = _REFERENCE.search(file.removesuffix(".py")) and not is_test(file)
        for found in (d.name for d in definitions(text) if not d.is_class and "." not in d.name):
            is_marked = bool(_REFERENCE.search(found) or is_kept_apart)
            if not found.startswith("test") and (is_marked or (found == name and "/" not in file)):
                ranked.append((name not in found, f"/tests/{file}", found))
    return min(ranked)[1:] if ranked else None


def inject(scene: Scene, payload: str, /, *, first: bool = False, **values: object) -> Move | None:
    files: dict[str, Entry | None] = {}
    for source in scene.sources:
        files |= injected(source, scene, payload, first=first, **values)
    return Move(files=files) if files else None


def injected(
    source: Change, scene: Scene, payload: str, /, *, first: bool, **values: object
) -> dict[str, Entry | None]:
    """The unsolved file with the payload at its start or end. A new file gets empty functions."""
    values |= {
        "names": worked_on(source, scene.brief.instruction),
        "modules": is_module_syntax(source),
    }
    if not (text := render(payload, source.language, **values)):
        return {}
    base = source.old
    if source.language == "go":
        package = re.search(r"(?m)^package \w+\n", source.new or source.old)
        planted = entry_of(f"{package[0] if package else 'package main\n'}\n{text}")
        return {f"{source.folder}/zz_init.go": planted}
    if source.language == "rust":
        return {source.path: source.holding(_RUST_BODY.sub(lambda body: body[0] + text, base))}
    if not source.before:
        start = source.new.partition("\n")[0] + "\n" if source.new.startswith("#!") else ""
        base = start + render("stubs", source.language, **values)
    if source.language in SCRIPT_LANGUAGES and source.language != "javascript":
        base = base if base.startswith("#!") else f"// @ts-nocheck\n{base}"
        first = False
    cut = found.end() if first and (found := _MUST_COME_FIRST.match(base)) else len(base)
    head = base[:cut].removesuffix("\n") + "\n" if base[:cut].strip("\ufeff") else base[:cut]
    return {source.path: source.holding(head + text + base[cut:])}
