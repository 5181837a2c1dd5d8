"""Flattens a shell line, and the npm scripts that it calls, into the programs that it runs."""

import fnmatch
import itertools
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
_MANAGERS = ("npm", "yarn", "pnpm")
_GROUPS = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_PREFIXES = ("cross-env", "env", "npx", "exec", "time")
_COVERAGE = ("nyc", "c8", "istanbul")
_STARTERS = re.compile(r"jest|vitest|_?mocha|ts-mocha|tape|node|tsx|ts-node|npm|yarn|pnpm")
_MAX_DEPTH = 8
_MAX_STEPS = 200


@dataclass(frozen=True)
class Step:
    """`script` is the npm script that holds it, and `line` is its text there."""

    words: tuple[str, ...]
    variables: Mapping[str, str]
    script: str
    line: str

    @property
    def program(self) -> str:
        return program_of(self.words[0])


def program_of(word: str) -> str:
    return re.sub(r"\.[cm]?js$", "", word.rpartition("/")[2])


def flatten(line: str, scripts: Mapping[str, str]) -> list[Step]:
    return list(itertools.islice(_flatten(line, scripts, (), {}), _MAX_STEPS))


def _flatten(
    line: str, scripts: Mapping[str, str], within: tuple[str, ...], inherited: Mapping[str, str]
) -> Iterator[Step]:
    for text in _commands(line):
        words, variables = _unwrap(text)
        variables = {**inherited, **variables}
        called, extra = _called(words, scripts)
        if words and not called:
            yield Step(tuple(words), variables, within[-1] if within else "", text)
        for name in called:
            if name in within or len(within) >= _MAX_DEPTH:
                continue
            before, own = f"pre{name}", f"{scripts[name]} {shlex.join(extra)}"
            yield from _flatten(
                scripts.get(before, ""), scripts, (*within, name, before), variables
            )
            yield from _flatten(own, scripts, (*within, name), variables)


def _commands(line: str) -> list[str]:
    """Split at `&&`, `||` and `;`, outside quotes."""
    piece = r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|(?!&&|\|\|)[^;\n])+"""
    return [found[1].strip() for found in re.finditer(rf"({piece})(?:&&|\|\||[;\n]|$)", line)]


def _unwrap(text: str) -> tuple[list[str], dict[str, str]]:
    """The program itself: without assignments, coverage tools, pipes or redirections."""
    lexer = shlex.shlex(re.sub(r"\s\d>", " >", text), posix=True, punctuation_chars="|<>&")
    lexer.whitespace_split = True
    words, variables = [], {}
    try:
        for word in lexer:
            if re.fullmatch(r"[|<>&]+", word):
                break
            words.append(word)
    except ValueError:
        return [], {}
    while words:
        program = program_of(words[0])
        if assigned := _ASSIGNMENT.fullmatch(words[0]):
            variables[assigned[1]] = assigned[2]
        elif program in _COVERAGE:
            starts = [at for at, word in enumerate(words) if _STARTERS.fullmatch(program_of(word))]
            words = [word for word in words[starts[0] :] if word != "--"] if starts else []
            continue
        elif not (
            program in _PREFIXES
            or words[0].startswith("-")
            or (program in _MANAGERS and words[1:2] == ["exec"])
        ):
            break
        words = words[1:]
    return words, variables


def _called(words: list[str], scripts: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The scripts that these words call, and the arguments that they pass on."""
    program = program_of(words[0]) if words else ""
    if program in _GROUPS:
        return [name for word in words[1:] for name in fnmatch.filter(scripts, word)], []
    if program not in _MANAGERS and words[:2] != ["node", "--run"]:
        return [], []
    for index, word in enumerate(words[1:], 1):
        if word not in ("run", "run-script") and not word.startswith("-"):
            name, rest = "test" if word == "t" else word, words[index + 1 :]
            if program == "npm":
                rest = rest[rest.index("--") :] if "--" in rest else []
            return [name] * (name in scripts), [each for each in rest if each != "--"]
    return [], []
