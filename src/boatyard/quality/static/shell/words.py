"""Turns tree-sitter's nodes for words into text, variables and substitutions."""

import re
from collections.abc import Callable

from tree_sitter import Node as Syntax

from boatyard.quality.static.shell.nodes import UNKNOWN, Block, Substitution, Variable, Word

_NAME = r"[A-Za-z_]\w*|\d+|[?@]|PIPESTATUS\[\d\]"
_VARIABLE = re.compile(rf"\$({_NAME})|\$\{{({_NAME})(?::?-([\w/.-]*))?\}}")
_OWN_FOLDER = re.compile(r"dirname.*(\$\{?0|BASH_SOURCE)")
_BRACES = re.compile(r"""(?<!\$)\{[^{}"']*,[^{}"']*\}""")
_ASSIGNS = re.compile(r"\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=")
_EXPANSIONS = {
    "simple_expansion",
    "expansion",
    "command_substitution",
    "process_substitution",
    "arithmetic_expansion",
}
OWN_FOLDER = Variable("script folder", quoted=True)


def text_of(node: Syntax | None) -> str:
    raw = node.text if node else None
    return (raw or b"").decode(errors="replace")


class WordReader:
    def __init__(self, read_block: Callable[[Syntax], Block]) -> None:
        self._read_block = read_block
        self.volatile: set[str] = set()

    def read(self, node: Syntax) -> Word:
        match node.type:
            case "word" | "number" if not node.child_count:
                return (re.sub(r"\\(.)", r"\1", text_of(node)),)
            case "raw_string":
                return (text_of(node)[1:-1],)
            case "string":
                return self.interpolated(node, margin=1)
            case "concatenation" | "command_name" if not _BRACES.search(text_of(node)):
                return tuple(part for child in node.children for part in self.read(child))
            case "test_operator" | "extglob_pattern" | "variable_name":
                return (text_of(node),)
            case kind if kind in _EXPANSIONS:
                return self._expansion(node, quoted=False)
        return self._opaque(node) if node.is_named else (text_of(node),)

    def interpolated(self, node: Syntax, margin: int) -> Word:
        """A string in double quotes, or the body of a here-document."""
        raw, start, at = node.text or b"", node.start_byte, margin
        parts: Word = ()
        for child in node.named_children:
            if child.type in _EXPANSIONS:
                # The grammar counts the space before an expansion as part of it.
                begins = child.end_byte - start - len((child.text or b"").lstrip())
                parts += (_literal(raw[at:begins], margin), *self._expansion(child, quoted=True))
                at = child.end_byte - start
        return tuple(filter(None, (*parts, _literal(raw[at : len(raw) - margin], margin)))) or ("",)

    def note_assignments(self, arithmetic: str) -> None:
        if _ASSIGNS.search(arithmetic):
            self.volatile.update(re.findall(r"[A-Za-z_]\w*", arithmetic))

    def _expansion(self, node: Syntax, *, quoted: bool) -> Word:
        text = text_of(node).strip()
        if node.type in ("command_substitution", "process_substitution"):
            if _OWN_FOLDER.search(text) and text.count("dirname") == 1 and "/." not in text:
                return (OWN_FOLDER,)
            temporary = node.type == "process_substitution" or text.startswith("$(mktemp")
            return (Substitution(self._read_block(node), "/tmp/tmp." * temporary + UNKNOWN),)
        if found := _VARIABLE.fullmatch(text):
            return (Variable(found[1] or found[2], quoted, found[3]),)
        self.note_assignments(text)
        return self._opaque(node)

    def _opaque(self, node: Syntax) -> Word:
        """Its value is not worked out, but the commands in it still run."""
        inner = (part for child in node.named_children for part in self.read(child))
        return (UNKNOWN, *(part for part in inner if isinstance(part, Substitution)))


def _literal(raw: bytes, quotes: int) -> str:
    def unescape(found: re.Match[str]) -> str:
        if found[1] == '"' and not quotes:
            return found[0]
        return UNKNOWN if found[1] is None else found[1].strip("\n")

    # An expansion left in the text is one that the grammar missed.
    return re.sub(r'\\(["$`\\\n])|\$[\w{(?]|`', unescape, raw.decode(errors="replace"))
