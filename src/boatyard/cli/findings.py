"""Findings as text that stays short however many tasks there are."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from boatyard.task.text import counted, printable

if TYPE_CHECKING:
    from boatyard.task.finding import Finding

_SHOWN = 5


def findings_text(tasks: Mapping[str, Sequence["Finding"]]) -> str:
    """Grouped by code, errors first, with a few places each. Empty if there are no findings."""
    groups: dict[tuple[str, str], list[tuple[str, Finding]]] = {}
    for path, findings in tasks.items():
        for finding in findings:
            groups.setdefault((finding.severity, finding.code), []).append((path, finding))
    order = sorted(groups, key=lambda key: (key[0], -len(groups[key]), key[1]))
    return "\n\n".join(_group(*key, groups[key]) for key in order)


def _group(severity: str, code: str, found: Sequence[tuple[str, "Finding"]]) -> str:
    by_fix: dict[str, list[tuple[str, Finding]]] = {}
    for path, finding in found:
        by_fix.setdefault(finding.fix, []).append((path, finding))
    # Places are shared among the kinds of fix, so that a common kind does not hide a rare one.
    kinds = sorted(by_fix.items(), key=lambda item: -len(item[1]))[:_SHOWN]
    each = len(found) if len(found) <= _SHOWN else _SHOWN // len(kinds)
    tasks = counted(len({path for path, _ in found}), "task")
    lines, left = [f"{code}: {counted(len(found), severity)} in {tasks}"], len(found)
    for fix, places in kinds:
        for path, finding in places[:each]:
            lines += [f"  {_place(path, finding.place)}", f"    {finding.message}"]
            left -= 1
        lines.append(f"    Fix: {fix}")
    if left:
        lines.append(f"  ... and {left:,} more, which --json lists")
    return "\n".join(map(printable, lines))


def _place(task: str, place: str) -> str:
    if place in ("", "."):
        return task
    return f"{task}, in its sandbox: {place}" if place.startswith("/") else f"{task}/{place}"
