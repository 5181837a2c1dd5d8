"""How a command changes the two files that Harbor reads a reward from."""

import posixpath
import re
from collections.abc import Sequence, Set

from boatyard.quality.static.shell.expansion import absolute
from boatyard.quality.static.shell.nodes import UNKNOWN
from boatyard.quality.static.shell.state import State, known

FOLDER = "/logs/verifier"
BOTH = frozenset({"txt", "json"})
_MENTION = re.compile(r"""(["'\s](?:/[\w.-]+)+/)?reward\.(txt|json|[{$%"'\0])""")
_LOOKALIKE = re.compile(r"(?i)(.*/)?rewards?(\.\w+)?|/logs/verifier/(score|result)s?\.txt")


def mentioned(text: str) -> frozenset[str]:
    """The reward files, by suffix, that a program with this text might write."""
    suffixes: set[str] = set()
    if "reward." in text:
        for folder, suffix in _MENTION.findall(text):
            if not folder or folder.endswith("/verifier/"):
                suffixes |= {suffix} if suffix in BOTH else BOTH
    return frozenset(suffixes)


def named(path: str, state: State) -> frozenset[str]:
    """The reward files, by suffix, that this path may be."""
    path = absolute(path, state)
    first, *rest = path.split(UNKNOWN)
    return frozenset(
        suffix
        for suffix in BOTH
        if (full := f"{FOLDER}/reward.{suffix}") == path
        or (rest and full.startswith(first) and full.endswith(rest[-1]))
    )


def write(state: State, path: str, content: str, place: str) -> State:
    suffixes = named(path, state)
    if len(suffixes) == 1 and re.search(r"(^|/)reward\.\w+$", path):
        state = state._replace(written_at=place)
        content = content.strip() if known(content) else UNKNOWN
        if "txt" in suffixes:
            return state._replace(reward_txt=content)
        return state._replace(reward_json=content)
    if not suffixes and _LOOKALIKE.fullmatch(path):
        return state._replace(stray=(place, path.replace(UNKNOWN, "...")))
    return perhaps_write(state, suffixes)


def perhaps_write(state: State, suffixes: Set[str]) -> State:
    if "txt" in suffixes:
        state = state._replace(reward_txt=UNKNOWN)
    return state._replace(reward_json=UNKNOWN) if "json" in suffixes else state


def copied(argv: Sequence[str], state: State) -> frozenset[str]:
    """The reward files that a `cp`, `mv` or the like may write."""
    paths = [word for word in argv[1:] if not word.startswith("-")]
    if len(paths) < 2 or "-t" in argv:
        return BOTH
    *sources, target = paths
    if absolute(target, state) in (FOLDER, "/logs"):
        names = map(posixpath.basename, sources)
        other = all(re.fullmatch(r"(?!reward)[\w*.-]+\.\w+", name) for name in names)
        if not other or any(re.search(r"\*.*(txt|json)$", source) for source in sources):
            return BOTH
    return named(target, state)


def printed(argv: Sequence[str], stdin: str) -> str:
    """What the command prints, apart from the space around it."""
    match argv:
        case ["echo", "-n", *words] | ["echo", *words]:
            text = " ".join(words)
            return UNKNOWN if text.startswith("-") or "\\" in text else text
        case ["printf", "%s" | "%s\\n" | "%d" | "%d\\n", word]:
            return word
        case ["printf", text] if not re.search(r"[%\\]", text.removesuffix("\\n")):
            return text.removesuffix("\\n")
        case ["cat"] | ["tee", *_]:
            return stdin
    return UNKNOWN
