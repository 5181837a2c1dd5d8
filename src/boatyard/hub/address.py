"""What a user types to name a published dataset."""

import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

from boatyard.hub.repo import endpoint
from boatyard.sources.git import without_credentials
from boatyard.sources.repository import GIT_URL
from boatyard.task.errors import BoatyardError

_FORMS = (
    "Write owner/name[@REV] for the Hugging Face Hub, a git URL[@REV], gh://owner/name[@REV], "
    "harbor://NAME[@VERSION], or the path or URL of a registry.json."
)
_TWO_PARTS = r"\w[\w.-]*/\w[\w.-]*"


@dataclass(frozen=True)
class Address:
    """For `git`, `name` is a URL. For `harbor`, an empty `registry` means the Harbor hub."""

    kind: Literal["hub", "git", "harbor"]
    name: str
    revision: str | None = None
    registry: str = ""

    @property
    def has_local_registry(self) -> bool:
        return bool(self.registry) and not self.registry.startswith(("http://", "https://"))

    @property
    def short_name(self) -> str:
        name = re.split(r"[/:]", self.name.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
        return name.lstrip(".") or "tasks"


def parse_address(text: str, registry: str | None = None) -> Address:
    text = text.strip()
    scheme, marked, rest = text.partition("://")
    if scheme == "harbor" or registry:
        name, version = _split(text.removeprefix("harbor://"))
        if marked and scheme != "harbor":
            raise BoatyardError("--registry goes with the name of a dataset in it.", _FORMS)
        if not registry and not re.fullmatch(rf"{_TWO_PARTS}|\w[\w.-]*", name, re.ASCII):
            raise _unknown(text)
        return Address("harbor", name, version, registry or "")
    if scheme == "hf":
        return Address("hub", *_split(re.sub(r"^datasets/(?=[^/@]+/)", "", rest)))
    if scheme == "gh":
        name, ref = _split(rest)
        if not re.fullmatch(_TWO_PARTS, name, re.ASCII):
            raise _unknown(text)
        return Address("git", f"https://github.com/{name.removesuffix('.git')}.git", ref)
    if (text.partition("?")[0] if marked else text).endswith(".json"):
        return Address("harbor", "", None, text)
    if page := on_the_hub(text):
        return page
    if GIT_URL.fullmatch(url := text.removeprefix("git+")):
        # A user's name before the host has an @ too.
        host = re.match(r"\w+://[^/]*|[^:]*:", url)
        start = host.end() if host else 0
        path, ref = _split(url[start:])
        return Address("git", url[:start] + path, ref)
    name, revision = _split(text)
    if not re.fullmatch(rf"{_TWO_PARTS}|\w[\w.-]*", name, re.ASCII):
        raise _unknown(text)
    return Address("hub", name, revision)


def on_the_hub(url: str) -> Address | None:
    """The dataset that this page or git URL belongs to."""
    if not url.startswith(prefix := f"{endpoint()}/datasets/"):
        return None
    path = url.removeprefix(prefix).partition("?")[0].rstrip("/")
    found = re.fullmatch(r"([^/@]+/[^/@]+?)(?:\.git)?(?:(?:/tree/|@)(.+))?", path)
    return Address("hub", found[1], found[2] and unquote(found[2])) if found else None


def _split(text: str) -> tuple[str, str | None]:
    name, at, revision = text.partition("@")
    if not name or (at and not re.fullmatch(r"[^\s-]\S*", revision)):
        raise _unknown(text)
    return name, revision or None


def _unknown(text: str) -> BoatyardError:
    return BoatyardError(f"{without_credentials(text)!r} does not name a dataset.", _FORMS)
