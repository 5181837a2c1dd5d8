"""Where a task came from, by whatever its maker recorded."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boatyard.dataset.curate.repositories import FORGES, Repo, parse_instance, parse_repo
from boatyard.dataset.overview import texts_at

_REPO_KEYS = ("repository", "repo", "repo_url", "source_repo")
_PULL = re.compile(r"/(?:pull|merge_requests)/(\d+)")
_CLONE = re.compile(r"\bgit\s+clone\b[^\n&;|]{0,200}?((?:https?://|ssh://|git@)[^\s'\"&;|)]+)")
_OF_A_REPOSITORY = re.compile(r"pypi:|git:|folder:|[a-z+]+://|[\w.-]+@")
_MAX_DOCKERFILE = 1 << 16


@dataclass(frozen=True, slots=True)
class Origin:
    """`tree` names the code that its solution is applied to, and `changes` the real fix that it is.

    Two tasks are relatives if they share one of their `ties`, or if one has among its `parents`
    what the other has among its `names`.
    """

    source: str = ""
    repos: tuple[Repo, ...] = ()
    tree: str = ""
    changes: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    ties: tuple[str, ...] = ()


def read_origin(task: Path, name: str, config: dict[str, Any], digest: str) -> Origin:
    metadata = config["metadata"]

    def every(*keys: str) -> list[str]:
        return [text for key in keys for text in texts_at(metadata, key)]

    def first(*keys: str) -> str:
        return next(iter(every(*keys)), "")

    own_names = [name.rpartition("/")[2], *texts_at(config, "task.name")]
    instance = next(filter(None, map(parse_instance, own_names)), None)
    source, revision = first("boatyard.source"), first("boatyard.revision")
    stated = every(*(f"{table}{key}" for table in ("repo2env.", "") for key in _REPO_KEYS))[:1]
    forebear = first("boatyard.details.ancestor_source")
    spelt = [each for each in (source, forebear) if _is_repository(each, revision)] or stated
    repos = [repo for each in spelt if (repo := parse_repo(each))]
    if not repos and not source:
        repos = [instance[0]] if instance else _cloned(task)

    details = metadata["boatyard"].get("details")
    details = details if isinstance(details, dict) else {}
    links = " ".join(every("repo2env.reference", "repo2env.source_url"))
    pulls = [details.get("pull_request"), *_PULL.findall(links), instance and instance[1]]
    commits = [revision] * ("base" in details) + every(
        "repo2env.reference_revision", "repo2env.commit_runtime.commit_sha"
    )
    at = str(details.get("onto") or details.get("base") or revision) or first(
        "repo2env.source_revision", "repo2env.ref"
    )
    parents = every(
        *(f"boatyard.details.{key}" for key in ("parent", "parent_digest", "ancestor")),
        *("repo2env.parent_bundle_hash", "repo2env.source_seed", "parent"),
    )
    repaired = "boatyard.evaluation.evidence.repair.original"
    return Origin(
        source=source or next(iter([*stated, *map(str, repos)]), ""),
        repos=tuple(repos),
        tree=f"{repos[0].name}@{at}" if repos and at else "",
        changes=(
            *(pull_key(repo, pull) for repo in repos[:1] for pull in pulls if pull),
            *(f"commit {commit}" for commit in commits),
        ),
        names=(digest, *own_names, *every(repaired, "repo2env.bundle_hash")),
        parents=tuple(parents),
        ties=(*_ties(source, revision, forebear, details), *every("repo2env.seed_sha256")),
    )


def pull_key(repo: Repo, number: object) -> str:
    return f"pull request {repo.name}#{number}"


def _ties(source: str, revision: str, forebear: str, details: Mapping[str, Any]) -> list[str]:
    """The skill, seed or family of problems, each of which gives several tasks that are alike."""
    ties = [each for each in (source, forebear) if each.startswith("skills:")]
    if "family" in details:
        ties.append(f"family {details['family']}")
    if revision.startswith("sha256:") and not source.startswith(("folder:", "task:")):
        ties.append(revision)
    return ties


def _is_repository(source: str, revision: str) -> bool:
    """A seed's source may be any page's URL. Its revision is then a digest, not a commit."""
    if source.startswith("http") and revision.startswith("sha256:"):
        return source.endswith(".git") or any(f"//{forge}/" in source for forge in FORGES)
    return bool(_OF_A_REPOSITORY.match(source))


def dockerfile_of(task: Path) -> str:
    if not (path := task / "environment/Dockerfile").is_file():
        return ""
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(_MAX_DOCKERFILE)


def clones_in(dockerfile: str) -> list[str]:
    return _CLONE.findall(dockerfile.replace("\\\n", " "))


def _cloned(task: Path) -> list[Repo]:
    return [*dict.fromkeys(filter(None, map(parse_repo, clones_in(dockerfile_of(task)))))]
