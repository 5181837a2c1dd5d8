"""What is asked of any forge, and the parts of the answer that they share."""

import contextlib
import logging
import os
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, ClassVar

from boatyard.sources.forges.address import Address
from boatyard.sources.forges.references import fixed_issues
from boatyard.sources.history.change import Issue
from boatyard.sources.json_api import JsonApi, Refusal
from boatyard.task.hosts import is_loopback

MAX_ISSUES = 10
_log = logging.getLogger(__name__)

type Record = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Pull:
    """A pull or merge request. A commit that the forge did not name is empty.

    `merge_commit` is what it left on `branch`: a merge, a squash or the last rebased commit.
    `base` is a commit of `branch`, not always the one that it was merged onto. Listings lack
    `commits`, and GitLab's also `base`: `Forge.pull` has them.
    """

    number: int
    title: str
    body: str
    author: str
    is_draft: bool
    is_merged: bool
    merged_at: datetime | None
    merge_commit: str
    head: str
    base: str
    commits: int | None = None
    branch: str = ""


class Forge(ABC):
    """One project on a forge. Threads may share it; `close` ends their waits for a rate limit."""

    kind: ClassVar[str]
    _git_user: ClassVar[str]
    _rights: ClassVar[str]
    _headers: ClassVar[Mapping[str, str]] = {}

    def __init__(self, web: Address, api: str, project: str, token: str, variable: str) -> None:
        self.web, self.project, self._token = web, project, token
        advice = {
            0: f"Check the network and the forge's address, or unset {variable} to read git alone.",
            401: f"The token in {variable} is wrong or has expired. Renew it, or unset it to read "
            "git alone.",
            403: f"Give the token in {variable} {self._rights}.",
            404: f"Check the name {project}. If it is private, give the token in {variable} "
            f"{self._rights}.",
            410: f"The forge no longer offers this. Unset {variable} to read git alone.",
        }
        self._api = JsonApi(api, advice, token, self._headers)
        self._issues: dict[int, Issue | None] = {}
        self._is_visible = self._has_warned = False

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.web.url}/{self.project}>"

    def close(self) -> None:
        self._api.close()

    def git_variables(self) -> dict[str, str]:
        """Variables with which git gives the token to this host, if it asks for a login.

        An `extraHeader` would follow a redirect to another host; a credential helper is asked anew.
        """
        if self.web.scheme == "http" and not is_loopback(self.web.host):
            return {}
        given = os.environ.get("GIT_CONFIG_COUNT", "")
        first = int(given) if given.isdecimal() else 0
        variables = {"BOATYARD_FORGE_USER": self._git_user, "BOATYARD_FORGE_TOKEN": self._token}
        script = shlex.quote(str(Path(__file__).with_name("credential.sh")))
        # The empty value sets aside the user's own helpers, which would store the token.
        for index, helper in enumerate(("", f"!sh {script}"), first):
            variables[f"GIT_CONFIG_KEY_{index}"] = f"credential.{self.web.origin}.helper"
            variables[f"GIT_CONFIG_VALUE_{index}"] = helper
        return variables | {"GIT_CONFIG_COUNT": str(first + 2)}

    def merged(self, since: date | None = None, until: date | None = None) -> Iterator[Pull]:
        """Those merged on these days, in UTC, or between them. The last updated comes first."""
        seen = set()
        with self._reading():
            for record in self._list(since):
                # Merging updates it, so nothing further down was merged in time.
                if since and moment(record["updated_at"]).date() < since:
                    return
                pull = self._to_pull(record)
                # An update during the listing pushes rows onto the next page.
                if pull.merged_at and pull.number not in seen:
                    seen.add(pull.number)
                    if (since or date.min) <= pull.merged_at.date() <= (until or date.max):
                        yield pull

    def pull(self, number: int) -> Pull | None:
        """None if the project has none of this number. A project out of sight is an error."""
        with self._reading():
            try:
                return self._read_pull(number)
            except Refusal as refusal:
                if refusal.status not in (404, 410):
                    raise
        if not self._is_visible:
            self._api.get(self._root)
            self._is_visible = True
        return None

    def issues(self, number: int | None, text: str) -> tuple[Issue, ...]:
        """The issues that pull request `number` closes, then those that `text` says it fixes."""
        found: list[Issue | None] = []
        if number is not None:
            with self._reading(), self._if_readable():
                found += self._closed_by(number)
        for named in fixed_issues(text, self.web, self.project)[:MAX_ISSUES]:
            if named not in self._issues and not any(i and i.number == named for i in found):
                issue = None
                with self._reading(), self._if_readable():
                    issue = self._to_issue(self._api.get(f"{self._root}/issues/{named}"))
                self._issues[named] = issue
            found.append(self._issues.get(named))
        return tuple(dict.fromkeys(filter(None, found)))[:MAX_ISSUES]

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (AttributeError, LookupError, TypeError, ValueError):
            raise self._api.unexpected() from None

    @contextlib.contextmanager
    def _if_readable(self) -> Iterator[None]:
        """Issues get deleted and trackers switched off, and a change is of use without them."""
        try:
            yield
        except Refusal as refusal:
            if refusal.status not in (403, 404, 410):
                raise
            if refusal.status == 403 and not self._has_warned:
                self._has_warned = True
                _log.warning("Going on without some issues. %s", refusal)

    @property
    @abstractmethod
    def _root(self) -> str:
        """The project's path in the API."""

    @abstractmethod
    def _list(self, since: date | None) -> Iterable[Record]:
        """At least the merged requests, by falling time of update."""

    @abstractmethod
    def _read_pull(self, number: int) -> Pull: ...

    @abstractmethod
    def _closed_by(self, number: int) -> Iterable[Issue | None]: ...

    @abstractmethod
    def _to_pull(self, record: Record) -> Pull: ...

    @abstractmethod
    def _to_issue(self, record: Record) -> Issue | None: ...


def moment(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)
