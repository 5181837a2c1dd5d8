"""Finds the tests in a file, and tells which of them a runner's name for a test stands for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from boatyard.toolchains.syntax.grammar import GO, JAVASCRIPT, RUST, Grammar
from boatyard.toolchains.syntax.nodes import (
    above,
    attributes,
    below,
    expression_of,
    field,
    parts,
    text,
)

_TESTS = ("test", "it", "specify", "tape")
_GROUPS = ("describe", "suite", "context")
_HOOKS = ("before", "beforeAll", "beforeEach", "setup", "after", "afterAll", "afterEach")
_GO_TEST = re.compile(r"(Test|Fuzz|Example)(?![a-z]|Main$)")
_RUST_TEST = re.compile(r"#\[(\w+::)*(test|rstest|test_case)\b")
_FOR_TESTS = re.compile(r"#\[cfg\((all\()?test\b")
_BLANK = re.compile(r"%[a-z#]|\$[\w.#]+")


@dataclass(frozen=True)
class TestFunction:
    """`node` is its whole statement or item. `words` are in its runner's name for it, in order."""

    __test__ = False

    node: Node
    words: tuple[str, ...]


def find_tests(root: Node, grammar: Grammar) -> list[TestFunction]:
    """Subtests are part of the test that starts them."""
    if grammar is JAVASCRIPT:
        return list(_calls(root))
    found = []
    for node in below(root, until=grammar.functions):
        name = text(field(node, "name"))
        if grammar is GO and node.type == "function_declaration" and _GO_TEST.match(name):
            found.append(TestFunction(node, (name,)))
        elif node.type == "function_item" and _has(node, _RUST_TEST):
            modules = [text(field(up, "name")) for up in above(node) if up.type == "mod_item"]
            found.append(TestFunction(node, (*reversed(modules), name)))
    return found


def find_named(name: str, tests: Sequence[TestFunction], grammar: Grammar) -> list[TestFunction]:
    """Those that fit best: more than one, where tests have the same name."""

    def fits(test: TestFunction) -> bool:
        if grammar is GO:
            return name.partition("/")[0] == test.words[0]
        if grammar is RUST:
            return f"::{'::'.join(test.words)}::" in f"::{name}::"
        rest = " ".join(name.split())
        for word in test.words:
            _, found, rest = rest.partition(word)
            if not found:
                return False
        return True

    fitting = [(len("".join(test.words)), test) for test in tests if fits(test)]
    return [test for size, test in fitting if size == max(size for size, _ in fitting)]


def spans_for_tests(root: Node, grammar: Grammar) -> list[range]:
    """The bytes of a source file that are there only for its tests."""
    if grammar is RUST:
        nodes = [
            node
            for node in below(root, until=grammar.functions)
            if node.type.endswith("_item") and (_has(node, _FOR_TESTS) or _has(node, _RUST_TEST))
        ]
    else:
        nodes = [node for node in parts(root) if text(node).startswith("if (import.meta.vitest)")]
    return [range(node.start_byte, node.end_byte) for node in nodes]


def role_of(call: Node) -> str:
    """`test`, `group`, the name of a hook, or nothing, for a JavaScript call."""
    if call.type != "call_expression" or not parts(field(call, "arguments")):
        return ""
    words = re.findall(r"[\w$]+", re.split(r"[(`]", text(field(call, "function")))[0])
    if not words or not (callback_of(call) or title_of(call)):
        return ""
    if words[-1] in _HOOKS and len(words) <= 2:
        return str(words[-1])
    if not set(words[:2]).isdisjoint(_GROUPS):
        return "group"
    return "test" if words[0] in _TESTS else ""


def callback_of(call: Node) -> Node | None:
    arguments = parts(field(call, "arguments"))
    return next((node for node in arguments if node.type in JAVASCRIPT.functions), None)


def title_of(call: Node) -> tuple[str, ...]:
    """The parts of its title that are the same in every run."""
    title = parts(field(call, "arguments"))[0]
    if title.type not in ("string", "template_string", "binary_expression"):
        return ()
    pieces = below(title, until=("template_substitution", "call_expression"))
    fragments = (text(piece) for piece in pieces if piece.type == "string_fragment")
    words = (" ".join(word.split()) for piece in fragments for word in _BLANK.split(piece))
    return tuple(filter(None, words))


def _calls(root: Node) -> Iterator[TestFunction]:
    pending: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    while pending:
        node, titles = pending.pop()
        call = expression_of(node)
        call = parts(call)[0] if call.type == "await_expression" and call != node else call
        role = role_of(call) if call != node else ""
        if role == "test":
            yield TestFunction(node, (*titles, *title_of(call)))
        else:
            inner = (*titles, *title_of(call)) if role == "group" else titles
            pending += ((child, inner) for child in reversed(node.named_children))


def _has(item: Node, attribute: re.Pattern[str]) -> bool:
    return any(attribute.match("".join(text(node).split())) for node in attributes(item))
