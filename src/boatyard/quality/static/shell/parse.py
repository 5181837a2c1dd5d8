"""Reduces tree-sitter's parse of a script to the shapes of `nodes.py`."""

import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import tree_sitter_bash
from tree_sitter import Language, Parser
from tree_sitter import Node as Syntax

from boatyard.quality.static.shell import nodes
from boatyard.quality.static.shell.nodes import UNKNOWN, Block, Command, Node, UnsureError, Word
from boatyard.quality.static.shell.sequences import Token, attach, grouped
from boatyard.quality.static.shell.words import WordReader, text_of

MAX_SCRIPT_BYTES = 1 << 20
_COMPARISON = re.compile(r"\(\(\s*\$?([A-Za-z_]\w*|\?)\s*(==|!=|>)\s*(\d+)\s*\)\)")
_PLAIN = re.compile(r'[\w./-]+( [\w./@-]+| "[\w./@-]+")*')
_OPERATORS = {"==": "-eq", "!=": "-ne", ">": "-gt"}
_READS_STATUS = re.compile(rb"(?!echo|printf)[^\n]*(\$\?|PIPESTATUS)")


@functools.cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


def syntax_tree(source: bytes) -> Syntax:
    return Parser(_bash()).parse(source).root_node


@functools.lru_cache(maxsize=64)
def parse(name: str, source: bytes, *, numbered: bool) -> nodes.Script | None:
    """None where the grammar cannot read the script, which does not show that it is wrong.

    Places are `name`, with a line if it is `numbered`.
    """
    if len(source) > MAX_SCRIPT_BYTES or (root := syntax_tree(source + b"\n")).has_error:
        return None
    reader = _Reader(name, numbered)
    try:
        return nodes.Script(reader.block(root.children), frozenset(reader.words.volatile))
    except (UnsureError, RecursionError):
        return None


class _Reader:
    def __init__(self, name: str, numbered: bool) -> None:
        self._name, self._numbered = name, numbered
        self.words = WordReader(lambda node: self.block(node.children))

    def block(self, children: Iterable[Syntax]) -> Block:
        statements: list[Node] = []
        watched = set()
        for child in children:
            if child.type == "&" and statements:
                statements[-1] = nodes.Subshell(self._place(child), statements[-1], background=True)
            elif child.is_named and child.type != "comment":
                if _READS_STATUS.match(child.text or b""):
                    watched.add(len(statements) - 1)
                statements.append(grouped(self._tokens(child), self._place(child)))
        return Block(tuple(statements), frozenset(watched))

    def _place(self, node: Syntax) -> str:
        return f"{self._name}:{node.start_point[0] + 1}" if self._numbered else self._name

    def _tokens(self, node: Syntax) -> list[Token]:
        if not node.is_named:
            return [node.type]
        # Most lines have only plain words, which are quicker to split than to visit.
        if node.type == "command" and _PLAIN.fullmatch(text := text_of(node)):
            return [Command(self._place(node), tuple((word.strip('"'),) for word in text.split()))]
        if node.type in ("list", "pipeline", "negated_command"):
            children = (child for child in node.children if child.type != "comment")
            return [token for child in children for token in self._tokens(child)]
        if node.type in ("redirected_statement", "command", "file_redirect"):
            redirects = [child for child in node.children if child.type.endswith("_redirect")]
            body = node.child_by_field_name("body")
            tokens: list[Token] = self._tokens(body) if body else [self._command(node)]
            for redirect in redirects:
                self._redirect(redirect, tokens)
            return tokens
        return [self._statement(node)]

    def _redirect(self, node: Syntax, tokens: list[Token]) -> None:
        extra = Command(self._place(node))
        if node.type == "file_redirect":
            target, *words = [
                *map(self.words.read, node.children_by_field_name("destination"))
            ] or [()]
            operator = next(child.type for child in node.children if not child.is_named)
            descriptor = text_of(node.child_by_field_name("descriptor"))
            plain = operator in (">", ">|", "&>") and descriptor in ("", "1")
            extra = replace(extra, words=tuple(words))
            if "<" in operator:
                extra = replace(extra, stdin=(UNKNOWN, *target))
            elif not operator.startswith(">&"):
                extra = replace(extra, outputs=(nodes.Output(target, plain),))
            attach(tokens, extra)
        elif node.type == "herestring_redirect":
            attach(tokens, replace(extra, stdin=self.words.read(node.named_children[-1])))
        else:
            self._here_document(node, tokens)

    def _here_document(self, node: Syntax, tokens: list[Token]) -> None:
        """The grammar hangs the rest of the line, such as `> file && next`, inside it."""
        parts = {child.type: child for child in node.children}
        stdin: Word = ("",)
        if body := parts.get("heredoc_body"):
            literal = re.search(r"""['"\\]""", text_of(parts["heredoc_start"]))
            stdin = (text_of(body),) if literal else self.words.interpolated(body, margin=0)
        arguments = node.children_by_field_name("argument")
        line = body.start_point[0] + 1 if body and "<<" in parts else 0
        words = tuple(map(self.words.read, arguments))
        attach(tokens, Command(self._place(node), words, stdin=stdin, stdin_line=line))
        for child in node.children:
            if child.type in ("file_redirect", "herestring_redirect"):
                self._redirect(child, tokens)
            elif child not in arguments and not re.match("heredoc|<<|comment|file_|\n", child.type):
                tokens += self._tokens(child)

    def _command(self, node: Syntax) -> Command:
        words, assignments = [], []
        for child in [node] if node.type == "variable_assignment" else node.children:
            if child.type == "variable_assignment":
                assignments.append(self._assignment(child))
            elif child.type != "comment" and not child.type.endswith("_redirect"):
                words.append(self.words.read(child))
        return Command(self._place(node), tuple(words), tuple(assignments))

    def _assignment(self, node: Syntax) -> tuple[str, Word]:
        name, bracket, _ = text_of(node.child_by_field_name("name")).partition("[")
        given = node.child_by_field_name("value")
        value = self.words.read(given) if given else ("",)
        grows = any(isinstance(part, nodes.Variable) and part.name == name for part in value)
        if bracket or grows or node.children[1].type == "+=":
            value = (UNKNOWN, *(part for part in value if isinstance(part, nodes.Substitution)))
        return name, value

    def _statement(self, node: Syntax) -> Node:
        place, children = self._place(node), node.children
        body = node.child_by_field_name("body")
        match node.type:
            case "test_command" | "compound_statement" if children[0].type == "((":
                return self._arithmetic(text_of(node), place)
            case "test_command":
                return Command(place, (("[",), *self._operands(children[1:-1]), ("]",)))
            case (
                "variable_assignment"
                | "variable_assignments"
                | "declaration_command"
                | "unset_command"
            ):
                return self._command(node)
            case "compound_statement" | "do_group":
                return self.block(children)
            case "subshell":
                return nodes.Subshell(place, self.block(children))
            case "if_statement":
                return self._branches(children)
            case "case_statement":
                return self._case(node)
            case "while_statement" if body:
                condition: Node = self.block(children[:-1])
                if children[0].type == "until":
                    condition = nodes.Pipeline(place, (condition,), negated=True)
                return nodes.Loop(condition, self._statement(body))
            case "for_statement" if body:
                self.words.volatile.add(text_of(node.child_by_field_name("variable")))
                values = tuple(map(self.words.read, node.children_by_field_name("value")))
                certain = any(re.fullmatch(r"[\w./-]+", nodes.outline(word)) for word in values)
                loop = nodes.Loop(None, self._statement(body), certain)
                return Block((Command(place, ((":",), *values)), loop))
            case "c_style_for_statement" if body:
                self.words.note_assignments(text_of(node).partition("))")[0])
                return nodes.Loop(None, self._statement(body))
            case "function_definition" if body and not node.child_by_field_name("redirect"):
                name = text_of(node.child_by_field_name("name"))
                return nodes.Function(name, self._statement(body))
        raise UnsureError

    def _arithmetic(self, text: str, place: str) -> Command:
        self.words.note_assignments(text)
        operands: tuple[Word, ...] = ((UNKNOWN,),)
        if found := _COMPARISON.fullmatch(text):
            operands = ((nodes.Variable(found[1], True),), (_OPERATORS[found[2]],), (found[3],))
        return Command(place, (("[",), *operands, ("]",)))

    def _operands(self, children: Iterable[Syntax]) -> list[Word]:
        words = []
        for child in children:
            if child.type.endswith("_expression") and child.type != "brace_expression":
                words += self._operands(child.children)
            else:
                words.append(self.words.read(child))
        return words

    def _branches(self, children: Sequence[Syntax]) -> Node:
        """From the children of an `if`; or of an `elif`, followed by the clauses after it."""
        kinds = [child.type for child in children]
        if kinds[0] == "else":
            return self.block(children)
        then = kinds.index("then")
        end = next((i for i, kind in enumerate(kinds) if kind.endswith("_clause")), len(kinds))
        rest = [*children[end].children, *children[end + 1 :]] if end < len(kinds) else None
        otherwise = self._branches(rest) if rest else None
        return nodes.If(self.block(children[:then]), self.block(children[then:end]), otherwise)

    def _case(self, node: Syntax) -> Node:
        place, subject = self._place(node), self.words.read(node.named_children[0])
        held = f"case at {place}"
        rest: Node | None = None
        for arm in reversed([child for child in node.children if child.type == "case_item"]):
            kinds = [child.type for child in arm.children]
            # The tests that stand in for the patterns would change the status that an arm sees.
            reads = re.match(r"[^\n]*\n?[^\n]*(\$\?|PIPESTATUS)", text_of(arm))
            if reads or ";&" in kinds or ";;&" in kinds:
                raise UnsureError
            body = self.block(arm.children[kinds.index(")") :])
            pattern = "|".join(map(text_of, arm.children_by_field_name("value")))
            value = pattern if re.fullmatch(r"\w+", pattern) else UNKNOWN
            test = Command(place, (("[",), (nodes.Variable(held, True),), ("=",), (value,), ("]",)))
            rest = body if pattern == "*" else nodes.If(test, body, rest)
        return Block((Command(place, assignments=((held, subject),)), rest or Block(())))
