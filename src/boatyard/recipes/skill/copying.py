"""The copy of a skill that its authors read and its tasks hold."""

import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from boatyard.quality.static.checks import check_task
from boatyard.recipes.parts.details import noting
from boatyard.recipes.parts.terminal.assembly import slug
from boatyard.sources.skills import PROPRIETARY, Skill
from boatyard.task.draft import Draft

MAX_COPY_MIB = 16


@dataclass(frozen=True)
class SkillCopy:
    """The skill as authors see it, in `folder`, and as tasks hold it, unless it is `withheld`."""

    folder: Path
    files: Mapping[str, Path] = field(default_factory=dict)
    withheld: str = ""


def copy_skill(skill: Skill, scratch: Path) -> SkillCopy:
    root = Path(tempfile.mkdtemp(dir=scratch))
    skill.copy_to(folder := root / "skill" / slug(skill.name, "skill"))
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    if skill.licence == PROPRIETARY:
        return SkillCopy(folder, withheld="its licence is proprietary")
    if sum(path.stat().st_size for path in paths) > MAX_COPY_MIB << 20:
        return SkillCopy(folder, withheld=f"it is over {MAX_COPY_MIB} MiB")
    # No author could mend such a finding, and every task of the skill would fail on it.
    for found in check_task(root):
        if found.severity == "error" and found.place.startswith("skill/"):
            return SkillCopy(folder, withheld=f"{found.place} fails the `{found.code}` check")
    return SkillCopy(folder, {path.relative_to(root).as_posix(): path for path in paths})


def with_skill(draft: Draft, skill: Skill, copy: SkillCopy) -> Draft:
    place = f"left out: {copy.withheld}" if copy.withheld else f"skill/{copy.folder.name}"
    return replace(
        noting(draft, skill_copy=place),
        # Commands that look for tasks pass over hidden folders, such as .claude/skills.
        folder="" if skill.path == "." else re.sub(r"(?<![^/])\.", "_", skill.path),
        files={**draft.files, **copy.files},
        programs=frozenset(n for n, path in copy.files.items() if path.stat().st_mode & 0o100),
    )
