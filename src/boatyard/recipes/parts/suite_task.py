"""Assembles a task, in any language, whose work is a patch that hidden tests grade."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from boatyard.graders import patch as patch_grader
from boatyard.sources.repository import Repository
from boatyard.task.draft import Draft, Provenance
from boatyard.toolchains.contract import Environment
from boatyard.toolchains.grader import packed_grader
from boatyard.toolchains.image.context import task_files
from boatyard.toolchains.testbed import suite_of

_COLLECT = Path(patch_grader.__file__).parent / "collect.sh"


@dataclass(frozen=True)
class Patches:
    """`start` turns the image's project into the solver's. `fix` and `hidden` each apply to that.

    `hidden` touches only `protected` paths. `inline` has the graded tests inside source files.
    """

    start: bytes
    fix: bytes
    hidden: bytes
    protected: Sequence[str]
    inline: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Graded:
    """Partial work earns a share of `credited`, if there are any. `seconds` is the deadline.

    `tolerated` are the adapter's problems that the correct code also has.
    """

    fail_to_pass: Sequence[str]
    pass_to_pass: Sequence[str]
    seconds: int
    tolerated: Sequence[str] = ()
    credited: Sequence[str] = ()


def draft_task(
    repository: Repository,
    environment: Environment,
    patches: Patches,
    graded: Graded,
    *,
    instruction: str,
    description: str,
    provenance: Provenance,
) -> Draft:
    """`repository` is the one in the image."""
    suite = {
        "format_version": 1,
        **suite_of(environment, patches.protected),
        "tolerated": sorted(graded.tolerated),
        "tests": sorted(graded.pass_to_pass),
    }
    spec = {
        "seconds": graded.seconds,
        "frozen": "",
        "fail_to_pass": sorted(graded.fail_to_pass),
        "pass_to_pass": list(range(len(graded.pass_to_pass))),
        "credited": sorted(graded.credited),
        "inline": dict(patches.inline),
    }
    image = task_files(environment, repository.archive, patches.start)
    identity = f"{provenance.recipe} {provenance.revision} ".encode() + patches.fix
    return Draft(
        name=f"{repository.name}-{hashlib.sha256(identity).hexdigest()[:10]}",
        description=description,
        instruction=instruction,
        files={
            **{f"environment/{name}": content for name, content in image.items()},
            **{f"tests/{name}": path for name, path in packed_grader(environment.runner).items()},
            "tests/suite.json": json.dumps(suite, indent=1).encode() + b"\n",
            "tests/spec.json": json.dumps(spec, separators=(",", ":")).encode() + b"\n",
            "tests/hidden.patch": patches.hidden,
            "solution/solve.sh": Path(__file__).parent / "solve.sh",
            "solution/fix.patch": patches.fix,
        },
        provenance=provenance,
        collect=_COLLECT.read_text(),
        verifier_seconds=graded.seconds + 180.0,
    )
