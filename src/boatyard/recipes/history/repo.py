"""A repository's history, opened for a run: its language, its forge, and trees fit for a task."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from boatyard.recipes.contract import Settings
from boatyard.sources.forges import Pull, find_forge, split_pull_url
from boatyard.sources.history import open_history
from boatyard.sources.history.change import Blob, Change, Tree
from boatyard.sources.secrets import find_secrets, redact, scrub
from boatyard.task.errors import SourceError
from boatyard.toolchains.contract import Toolchain
from boatyard.toolchains.registry import find_toolchain

_KEPT_BLOBS = 20_000


class Repo:
    """Its methods block, and may be called from several threads. `notes` grow as it works."""

    def __init__(self, source: str, settings: Settings, into: Path, pin: str | None = None) -> None:
        self.settings = settings
        url, number = split_pull_url(source)
        self._numbers = settings.pull_requests if number is None else (number,)
        self.forge = find_forge(source, settings.forge)
        self.history = open_history(
            url,
            into,
            ref=settings.ref,
            pin=pin,
            subdir=settings.subdir,
            token_env=self.forge.git_variables() if self.forge else None,
        )
        self.notes: dict[str, None] = {}
        self.read = functools.lru_cache(_KEPT_BLOBS)(self.history.read)
        self._scrubbed = functools.cache(self._scrub)
        self._pulls: dict[int, Pull] = {}

    def close(self) -> None:
        if self.forge:
            self.forge.close()
        self.history.close()

    @functools.cached_property
    def toolchain(self) -> Toolchain:
        paths = self.history.tree(self.history.tip)
        return find_toolchain(paths, self.settings.language, self.settings.overrides)

    @functools.cached_property
    def tip(self) -> Change:
        change = self.history.change(self.history.tip)
        assert change
        return change

    def commits(self) -> list[Change]:
        if self._numbers:
            return self.pulls()
        return self.history.commits(self.settings.since, self.settings.until)

    def pulls(self) -> list[Change]:
        """Those that git shows, and those that only the forge knows, newest first."""
        since, until = self.settings.since, self.settings.until
        if self._numbers:
            return [self._named(number) for number in self._numbers]
        changes = {change.head: change for change in self.history.pulls(since, until)}
        numbers = {change.number for change in changes.values()}
        for pull in self.forge.merged(since, until) if self.forge else ():
            self._pulls[pull.number] = pull
            is_new = pull.number not in numbers and self.history.holds(pull.merge_commit)
            if is_new and (change := self._landed(pull)):
                changes[change.head] = change
        return sorted(changes.values(), key=lambda change: change.date, reverse=True)

    def pull(self, number: int) -> Change | None:
        known = self._pull(number)
        return self._landed(known) if known else self.history.pull(number)

    def described(self, change: Change) -> Change:
        """With what the forge says of it, and with no secret in its text."""
        if change.number is not None and (pull := self._pull(change.number)):
            change = replace(
                change,
                title=pull.title,
                body=pull.body or change.body,
                is_draft=pull.is_draft or not pull.is_merged,
            )
        if self.forge and not change.issues:
            text = "\n".join([change.title, change.body, *change.messages])
            change = replace(change, issues=self.forge.issues(change.number, text))
        return replace(
            change,
            title=redact(change.title),
            body=redact(change.body),
            messages=tuple(map(redact, change.messages)),
            issues=tuple(
                replace(issue, title=redact(issue.title), body=redact(issue.body))
                for issue in change.issues
            ),
        )

    def tree(self, commit: str) -> Tree:
        return self.cleaned(self.history.tree(commit))

    def cleaned(self, tree: Tree) -> Tree:
        """Without the secrets that were committed to it."""
        pairs = ((path, self._scrubbed(path, blob)) for path, blob in tree.items())
        return {path: blob for path, blob in pairs if blob}

    def data(self, tree: Tree, path: str) -> bytes:
        return self.read(tree[path]) if path in tree else b""

    def finder(self, tree: Tree) -> Callable[[str], bool]:
        """Says whether a text is in any file of the tree."""

        @functools.cache
        def holds(text: str) -> bool:
            data = text.encode(errors="replace")
            return any(data in self.read(blob) for blob in tree.values())

        return holds

    def touches_secret(self, change: Change, paths: Sequence[str]) -> bool:
        """Whether it adds one to these files or takes one out."""
        sides = self.history.tree(change.base), self.history.tree(change.head)
        counts = ({len(find_secrets(p, self.data(side, p))) for side in sides} for p in paths)
        return any(len(each) > 1 for each in counts)

    def having(self, role: str, paths: Sequence[str]) -> list[str]:
        return [path for path in paths if self.toolchain.role(path) == role]

    def _named(self, number: int) -> Change:
        if change := self.pull(number):
            return change
        raise SourceError(
            f"{self.history.source} has no pull request {number} that git can find.",
            "Check the number. For a private repository, set GITHUB_TOKEN or GITLAB_TOKEN.",
        )

    def _pull(self, number: int) -> Pull | None:
        return self._pulls.get(number) or (self.forge.pull(number) if self.forge else None)

    def _landed(self, pull: Pull) -> Change | None:
        change = self.history.pull(pull.number)
        if change is None and pull.merge_commit:
            change = self.history.change(pull.merge_commit)
            # A squash bears the request's title. Anything else is the last of its rebased commits.
            if change and change.kind == "commit" and not change.title.startswith(pull.title):
                whole = self.forge and self.forge.pull(pull.number)
                count = (whole.commits if whole else 0) or 1
                change = self.history.change(change.head, f"{change.head}~{count}")
        return change and replace(change, number=pull.number, title=pull.title)

    def _scrub(self, path: str, blob: Blob) -> Blob | None:
        data = self.history.read(blob)
        clean = scrub(path, data)
        if clean == data:
            return blob
        done = "is left out of tasks" if clean is None else "is replaced in tasks"
        line = "".join(f":{secret.line}" for secret in find_secrets(path, data)[:1])
        self.notes[f"a secret in {path}{line} {done}; revoke it if it is real"] = None
        return None if clean is None else self.history.store(clean, blob.mode)
