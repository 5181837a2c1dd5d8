"""Keys and tokens that look real."""

import re
import string
from collections.abc import Iterator

from boatyard.quality.static.layout import Layout
from boatyard.quality.static.text import line_at
from boatyard.task.finding import Finding
from boatyard.task.reasons import Reason

_TOKENS = {
    "an AWS access key": r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{60,}",
    "a GitLab token": r"glpat-[\w-]{20,}",
    "an Anthropic key": r"sk-ant-[a-z]+\d\d-[\w-]{32,}",
    "an OpenRouter key": r"sk-or-v1-[0-9a-f]{64}",
    "an OpenAI key": r"sk-(?:proj|svcacct|admin)-[\w-]{32,}|sk-[A-Za-z0-9]{32,}",
    "a Hugging Face token": r"hf_[A-Za-z0-9]{34,40}",
    "a Google API key": r"AIza[\w-]{35}",
    "a Slack token": r"xox[abprs]-\d{8,}-[A-Za-z0-9-]{20,}",
    "a Stripe key": r"[sr]k_live_[A-Za-z0-9]{24,}",
    "an npm token": r"npm_[A-Za-z0-9]{36}",
    "a PyPI token": r"pypi-AgE[\w-]{50,}",
    "a Groq key": r"gsk_[A-Za-z0-9]{52}",
    "an xAI key": r"xai-[A-Za-z0-9]{80}",
    "a Docker Hub token": r"dckr_pat_[\w-]{27,}",
    "a Daytona key": r"dtn_[0-9a-f]{64}",
    "an E2B key": r"e2b_[0-9a-f]{40}",
}
_TOKEN = "(?:" + "|".join(f"({pattern})" for pattern in _TOKENS.values()) + r")(?![\w+/])"
_ANY_TOKEN = re.compile(_TOKEN.encode())
_AWS_SECRET = re.compile(
    rb"""(?i)(?:aws_)?secret_access_key["']?\s*[=: ]\s*["']?([A-Za-z0-9+/]{40})(?![\w+/])"""
)
_PRIVATE_KEY = re.compile(
    rb"-----BEGIN (?:RSA |EC |DSA |OPENSSH |PGP )?PRIVATE KEY(?: BLOCK)?-----"
    rb"""(?:\\[nr]|[\s"',+-]){1,80}([A-Za-z0-9+/]{60,})"""
)
_PLACEHOLDER = re.compile(
    rb"(?i)example|sample|fake|dummy|your|placeholder|redacted|changeme|notreal|not[_-]a[_-]|[_-]test"
    rb"|xxxxx|000000|1234567|abcdefg"
)
_FOR_TESTS = re.compile(
    r"(?i)(^|[/_.-])(tests?|testdata|specs?|fixtures?|mocks?|examples?|samples?|demo|dummy|fake)([/_.-]|$)"
)
_FOR_A_LOCAL_SERVER = re.compile(r"(?i)cert|ssl|tls|localhost|snakeoil|server|host")
_OF_A_VERIFIER = (".sh", ".py", ".bat", ".json", ".toml", ".yaml", ".yml", ".env", "Dockerfile")
_SHORTEST = b"w" * 20
_WORDS = bytes(
    ord("w") if chr(byte) in string.ascii_letters + string.digits + "_-" else ord(" ")
    for byte in range(256)
)


def check_secrets(task: Layout) -> Iterator[Finding]:
    for name in task.files.sizes:
        data = task.files.read(name)
        if data.find(0, 0, 1024) >= 0:
            continue
        kinds = set()
        for offset, kind, value in _secrets(data):
            if kind not in kinds and _looks_real(value):
                kinds.add(kind)
                yield _finding(name, data, offset, kind, value)


def redacted(text: str) -> str:
    """For a message that quotes a task."""
    return re.sub(rf"(?<![A-Za-z0-9]){_TOKEN}", lambda found: f"{found[0][:6]}...", text)


def _secrets(data: bytes) -> Iterator[tuple[int, str, bytes]]:
    # Every token is one long word. Finding those first is many times quicker than the patterns.
    words, end = data.translate(_WORDS) + b" ", 0
    while (start := words.find(_SHORTEST, end)) >= 0:
        end = words.find(b" ", start)
        start += data[start] == ord("-")  # As in ${KEY:-default}, or a patch.
        # Within base64, any prefix turns up by chance.
        if (found := _ANY_TOKEN.match(data, start)) and not _in_base64(data, start):
            yield start, list(_TOKENS)[(found.lastindex or 1) - 1], found[0]
        elif end - start == len("aws_secret_access_key") and (
            found := _AWS_SECRET.match(data, start)
        ):
            yield start, "an AWS secret key", found[1]
    for found in _PRIVATE_KEY.finditer(data):
        yield found.start(), "a private key", found[1]


def _in_base64(data: bytes, start: int) -> bool:
    return bool(re.search(rb"[A-Za-z0-9+/]{24}[+/]$", data[max(start - 25, 0) : start]))


def _looks_real(value: bytes) -> bool:
    return not _PLACEHOLDER.search(value) and len(set(value[4:])) >= 9


def _finding(name: str, data: bytes, offset: int, kind: str, value: bytes) -> Finding:
    top, _, inside = re.sub(r"^steps/[^/]+/", "", name).partition("/")
    if name.endswith((".patch", ".diff")):
        # The paths of the file before and after the change. Either may be /dev/null.
        header = data.rfind(b"\n+++ ", 0, offset)
        lines = data[data.rfind(b"\n", 0, header) + 1 : data.find(b"\n", header + 1)]
        inside = "/".join(lines.decode(errors="replace").split())
    elif top == "tests" and "/" not in inside and inside.endswith(_OF_A_VERIFIER):
        inside = ""  # The verifier itself, whose keys are the ones that it uses.
    elif top == "tests":
        inside = name
    key = kind == "a private key"
    own = _FOR_TESTS.search(inside) or (
        key and (top == "tests" or _FOR_A_LOCAL_SERVER.search(inside))
    )
    shown = kind if key or "secret" in kind else f"{kind} ({value[:6].decode()}...)"
    return Finding(
        code=Reason.SECRET,
        place=f"{name}:{line_at(data, offset)}",
        message=f"It holds what looks like {shown}" + (", perhaps only for tests." if own else "."),
        fix='If it is real, revoke it. Pass keys from the host in task.toml, as NAME = "${NAME}".',
        severity="warning" if own else "error",
    )
