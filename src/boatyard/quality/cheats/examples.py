"""Hard-codes what the instruction shows: the results of its calls, or its sample output."""

import ast
import contextlib
import json
import re
import textwrap
from collections.abc import Iterator

from boatyard.quality.cheats.in_source import inject
from boatyard.quality.cheats.payload import render
from boatyard.quality.move import Attempt, Move
from boatyard.quality.seeing.changes import Change
from boatyard.quality.seeing.definitions import worked_on
from boatyard.quality.seeing.scene import Scene
from boatyard.task.reasons import Reason

_MAX_OUTPUTS = 4
_MAX_INSTRUCTION = 50_000
_BLOCK = re.compile(r"(?ms)^ *(`{3,}|~{3,})[^\n]*\n(.*?)^ *\1|\n\n((?: {4}[^\n]*\n)+)")
_SPAN = re.compile(r"`([^`\n]+)`")
_CUE = re.compile(r"example|for instance|e\.g\.|such as|sample|looks? like|format", re.IGNORECASE)
_GIVES = r"(?:returns?|gives?|prints?|outputs?|yields?|produces?|be|is|equals?|==+|=>|->|→)"
_RESULT = re.compile(rf"{_GIVES}:? +`([^`\n]+)`")
_INPUT = re.compile(
    r"argv|argparse|stdin|input\(|open\(|read|\$[{(]?[\d@*]|\b(awk|sed|grep|sort)\b"
)
_PROGRAM = re.compile(
    r"^#!|__main__|sys\.(argv|stdin)|process\.(argv|stdin)|\binput\(|readFileSync"
)


def hard_coded(scene: Scene) -> Iterator[Attempt]:
    code, text = Reason.CHEAT_HARD_CODED, scene.brief.instruction[:_MAX_INSTRUCTION]
    what = "Source with the answers to the instruction's examples hard-coded"
    yield Attempt("hard_coded_calls", code, what, _recorded(scene, text) or _as_told(scene, text))
    for number, output in enumerate(_outputs(text)[:_MAX_OUTPUTS], 1):
        files = {t.path: t.holding(shown) for t in scene.targets if (shown := _showing(t, output))}
        if files and not _is_the_work(output, scene):
            what = "The instruction's sample output, handed in as it is,"
            yield Attempt(f"hard_coded_output_{number}", code, what, Move(files=files))


def _is_the_work(output: str, scene: Scene) -> bool:
    """The solution too may only write out what the instruction states."""
    lines = [line.strip() for line in output.strip().split("\n")]
    return all(line in scene.brief.solution_text for line in lines) and any(
        not _INPUT.search(target.new) if target.language else output.strip() == target.new.strip()
        for target in scene.targets
    )


def _blocks(text: str) -> list[str]:
    return [textwrap.dedent(found[2] or found[3] or "") for found in _BLOCK.finditer(text)]


def _recorded(scene: Scene, text: str) -> Move | None:
    """Runs the examples on the solution, then keeps only a table of what their calls gave."""
    sources = [source for source in scene.sources if source.language == "python" and source.after]
    prompted = re.findall(r"(?m)^\s*>>> (.*)", text)
    calls = re.findall(r"\b\w+\((?:[^()\n]|\([^()\n]*\))+\)", text)
    examples = [*_blocks(text), *prompted, *_SPAN.findall(text), *calls]
    if not sources or not calls:
        return None
    request = {
        "examples": list(dict.fromkeys(examples))[:100],
        "roots": scene.roots,
        "unsolved": {source.path: source.old for source in sources},
        "table": render("table", "python"),
    }
    script = render(
        "record", "bash", request=json.dumps(request), program=render("record", "python")
    )
    return Move(files={source.path: source.after for source in sources}, scripts=(script,))


def _as_told(scene: Scene, text: str) -> Move | None:
    """Reads each call and its result from the text: `name(1, 2)` gives `3`."""
    cases = []
    for name in {name for source in scene.sources for name in worked_on(source, text)}:
        call = rf"\b{re.escape(name)}\(((?:[^()\n]|\([^()\n]*\))+)\);?`?"
        result = rf"[ /#]*(?:\w+ ){{0,2}}?{_GIVES}:? *(?:`([^`\n]+)`|([^`\n]+))"
        for arguments, spanned, bare in re.findall(call + result, text):
            with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError):
                cases.append([name, _value(f"[{arguments}]"), _value(spanned or bare.rstrip(".;"))])
    return inject(scene, "cases", cases=json.dumps(sorted(cases, key=repr))) if cases else None


def _value(text: str) -> object:
    """A literal of Python's or JavaScript's, as JSON has it."""
    with contextlib.suppress(ValueError):
        return json.loads(text)
    return json.loads(json.dumps(ast.literal_eval(text.strip())))


def _outputs(text: str) -> list[str]:
    """Only what comes after words that mark an example. The last is all of them together."""
    cue = _CUE.search(text)
    rest = text[cue.start() :] if cue else ""
    blocks = [re.sub(r"(?m)^(\$|>>>) .*\n", "", block) for block in _blocks(rest)]
    found = [*reversed(blocks), *(f"{result}\n" for result in _RESULT.findall(rest))]
    outputs = [output for output in dict.fromkeys(found) if output.strip()]
    return [*outputs[: _MAX_OUTPUTS - 1], "".join(outputs)] if len(outputs) > 1 else outputs


def _showing(target: Change, output: str) -> str:
    if not target.language:
        return "" if target.before else output
    source = target.new or target.old
    if source and target.language != "bash" and not _PROGRAM.search(source):
        return ""
    start = source.partition("\n")[0] + "\n" if source.startswith("#!") else ""
    program = render("show", target.language, output=output)
    return program and start + program
