"""A dataset on the Hugging Face Hub, through its own client."""

import copy
import re
import tempfile
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub as hf
from huggingface_hub import constants
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    build_hf_headers,
    hf_raise_for_status,
    validate_repo_id,
)

from boatyard.hub.calls import LOG_IN, NotFoundError, patiently
from boatyard.hub.errors import DamageError
from boatyard.hub.store import Blob
from boatyard.hub.trees import is_inside
from boatyard.sources.git import without_credentials
from boatyard.task.errors import BoatyardError

# Without this, the client drops whatever the dataset's .gitignore names, and says nothing.
_IGNORE_NOTHING = "# Nothing is ignored.\n"
_OID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class Head:
    commit: str
    is_private: bool


def is_logged_in() -> bool:
    return bool(hf.get_token())


def endpoint() -> str:
    return constants.ENDPOINT


class Repo:
    """A bare name is one of the user's own datasets."""

    def __init__(self, name: str, report: Callable[[str], None]) -> None:
        try:
            validate_repo_id(name)
        except HFValidationError:
            raise BoatyardError(
                f"{name!r} is not the name of a dataset on the Hub.",
                "Write owner/name, in letters, digits, and single '-', '_' and '.'.",
            ) from None
        self.api, self.report = hf.HfApi(), report
        if "/" not in name:
            if not is_logged_in():
                raise BoatyardError(f"{name!r} has no owner.", f"Write owner/{name}. Or: {LOG_IN}")
            name = f"{patiently(self.api.whoami, report)['name']}/{name}"
        self.name, self.url = name, without_credentials(f"{endpoint()}/datasets/{name}")

    def head(self, revision: str | None = None) -> Head | None:
        """None if this user can see no such dataset or revision."""
        try:
            info = patiently(
                lambda: self.api.dataset_info(
                    self.name, revision=revision, expand=["sha", "private"], timeout=60
                ),
                self.report,
            )
        except NotFoundError:
            return None
        return Head(info.sha or "", bool(info.private))

    def create(self, *, private: bool) -> Head:
        """One that exists keeps its visibility."""
        patiently(
            lambda: self.api.create_repo(
                self.name, repo_type="dataset", private=private, exist_ok=True
            ),
            self.report,
        )
        if not (head := self.head()):
            raise BoatyardError(f"Your token cannot read {self.name}.", LOG_IN)
        return head

    def stage(self, files: Mapping[str, Path | bytes]) -> list[hf.CommitOperationAdd]:
        """Uploads the large ones that the Hub lacks. One given for many paths goes once."""
        firsts: dict[Path | bytes, hf.CommitOperationAdd] = {}
        twins = []
        for path, source in files.items():
            if source in firsts:
                twins.append(copy.copy(firsts[source]))  # A new one would hash the file again.
                twins[-1].path_in_repo = path
            else:
                firsts[source] = hf.CommitOperationAdd(path, source)
        self._upload(list(firsts.values()))
        self._upload(twins)
        return [*firsts.values(), *twins]

    def commit(
        self, parent: str, added: list[hf.CommitOperationAdd], deleted: Collection[str], title: str
    ) -> str:
        """A deleted path that ends in a slash is a folder. After a fault, it may have landed."""
        operations: list[hf.CommitOperation] = [*map(hf.CommitOperationDelete, deleted), *added]
        return patiently(
            lambda: self.api.create_commit(
                self.name,
                operations,
                commit_message=title,
                repo_type="dataset",
                parent_commit=parent or None,
            ),
            self.report,
            again=False,
        ).oid

    def _upload(self, additions: list[hf.CommitOperationAdd]) -> None:
        patiently(
            lambda: self.api.preupload_lfs_files(
                self.name,
                additions,
                repo_type="dataset",
                free_memory=False,
                gitignore_content=_IGNORE_NOTHING,
            ),
            self.report,
        )


class HubStore:
    """Downloads wait in `folder`, named by content. Large files may already be in `pool`."""

    def __init__(self, repo: Repo, revision: str, folder: Path, pool: Path | None = None) -> None:
        self.revision, self._repo, self._folder, self._pool = revision, repo, folder, pool
        self._whole: Mapping[str, Blob] | None = None if revision else {}
        self._checked: dict[str, Path] = {}

    def below(self, folder: str) -> Mapping[str, Blob]:
        if self._whole is None and folder:
            return self._list(folder, recursive=True)
        if self._whole is None:
            self._whole = self._list("", recursive=True)
        prefix = f"{folder}/" if folder else ""
        return {path: blob for path, blob in self._whole.items() if path.startswith(prefix)}

    def at_root(self) -> Mapping[str, Blob]:
        files = self._list("", recursive=False) if self._whole is None else self._whole
        return {path: blob for path, blob in files.items() if "/" not in path}

    def fetch(self, path: str, blob: Blob) -> Path:
        if not is_inside(path) or not _OID.fullmatch(blob.oid):
            raise DamageError(f"The Hub lists a file that is not safe to fetch: {path!r}.")
        if blob.oid not in self._checked:
            self._checked[blob.oid] = self._get(path, blob)
        return self._checked[blob.oid]

    def _get(self, path: str, blob: Blob) -> Path:
        target = self._folder / blob.oid
        pooled = [self._pool / name for name in (blob.oid, f"{blob.oid}.x")] if self._pool else []
        for known in (target, *pooled):
            if known.is_file() and blob.is_file(known):
                return known
        self._folder.mkdir(parents=True, exist_ok=True)
        download = self._download_large if blob.is_large else self._download_small
        for _ in range(2):
            try:
                patiently(lambda: download(path, target), self._repo.report)
            except NotFoundError:
                raise DamageError(f"The Hub lists {path!r}, but does not have it.") from None
            if blob.is_file(target):
                return target
        raise DamageError(f"{path!r} does not match the Hub's digest of it.")

    def _download_large(self, path: str, target: Path) -> None:
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            place = self._repo.api.hf_hub_download(
                self._repo.name,
                path,
                repo_type="dataset",
                revision=self.revision,
                local_dir=scratch,
            )
            Path(place).replace(target)

    def _download_small(self, path: str, target: Path) -> None:
        """In one request where `hf_hub_download` takes two: the Hub's rate limit sets the pace."""
        url = hf.hf_hub_url(self._repo.name, path, repo_type="dataset", revision=self.revision)
        response = hf.get_session().get(
            url, headers=build_hf_headers(), timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT
        )
        hf_raise_for_status(response)
        target.write_bytes(response.content)

    def _list(self, folder: str, *, recursive: bool) -> dict[str, Blob]:
        def listed() -> dict[str, Blob]:
            items = self._repo.api.list_repo_tree(
                self._repo.name,
                folder or None,
                recursive=recursive,
                revision=self.revision,
                repo_type="dataset",
            )
            return {
                item.path: Blob(item.lfs.sha256, item.lfs.size, is_large=True)
                if item.lfs
                else Blob(item.blob_id, item.size)
                for item in items
                if isinstance(item, hf.RepoFile)
            }

        try:
            return patiently(listed, self._repo.report)
        except NotFoundError:
            if not folder:
                raise
            return {}
