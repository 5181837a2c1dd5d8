"""`boatyard quality show`."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from boatyard.cli.options import Json
from boatyard.task.text import counted, printable

if TYPE_CHECKING:
    from boatyard.dataset.overview import TaskRow, Totals
    from boatyard.task.label import Evidence, Label

_MOST_LISTED = 25
_WIDEST_COLUMN = 48


def show(
    path: Annotated[Path, typer.Argument(help="One task, or a folder with tasks below it.")],
    everything: Annotated[
        bool, typer.Option("--all", help=f"List every task, not {_MOST_LISTED} of each status.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show the labels that hold now, with their findings and evidence. Runs nothing."""
    from boatyard.dataset.overview import Totals, read_tasks
    from boatyard.dataset.walk import root_of

    rows = read_tasks(path)
    totals = Totals.of(rows)
    if as_json:
        print(json.dumps({"totals": _totals_json(totals), "tasks": list(map(_task_json, rows))}))
    elif rows[0].path == root_of(path):
        print("\n".join(_one_task(rows[0], totals)))
    else:
        print("\n".join([*_summary(path, totals), *_listing(rows, everything)]))


def _totals_json(totals: "Totals") -> dict[str, object]:
    checks: dict[str, dict[str, int]] = {}
    for (kind, result), count in totals.checks.items():
        checks.setdefault(kind, {})[result] = count
    return {
        "tasks": totals.statuses.total(),
        **vars(totals),
        "checks": checks,
        "spend": totals.spend.model_dump(),
    }


def _task_json(row: "TaskRow") -> dict[str, object]:
    about = {key: value for key, value in vars(row).items() if key != "label"}
    theirs = row.repo2rlenv and row.repo2rlenv.model_dump(
        mode="json", include={"status", "profile", "reason_codes"}
    )
    # Only this way does a reward that is not a number become null, which any parser reads.
    label = json.loads(row.label.model_dump_json())
    return {**about, "path": str(row.path), **label, "repo2rlenv": theirs}


def _summary(path: Path, totals: "Totals") -> Iterator[str]:
    count = totals.statuses.total()
    yield from _table([[f"{counted(count, 'task')} in {path}"]], indent="")
    sections = {
        "Status": totals.statuses,
        "Profile": totals.profiles,
        "Reason codes": totals.reason_codes,
        "Warnings": totals.warnings,
        "Repo2RLEnv's labels, which Boatyard does not vouch for": totals.repo2rlenv,
    }
    for title, counts in sections.items():
        if counts:
            yield f"\n{title}"
            yield from _table([[f"{n:>7,}", name] for name, n in _commonest(counts)])
    if totals.spend.calls:
        yield f"\nReview and repair\n  {totals.spend}; {totals.repaired:,} repaired"
    yield from _shared(totals)


def _listing(rows: Sequence["TaskRow"], everything: bool) -> Iterator[str]:
    from boatyard.dataset.overview import WORST_FIRST

    for status in WORST_FIRST:
        group = [row for row in rows if row.label.status == status]
        group.sort(key=lambda row: (not row.broken, not row.label.reason_codes, not row.warnings))
        listed = group if everything else group[:_MOST_LISTED]
        if listed:
            yield f"\n{status} ({len(group):,})"
            yield from _table([[row.name, row.label.profile, _remarks(row)] for row in listed])
        if len(group) > len(listed):
            yield f"  and {len(group) - len(listed):,} more, which --all lists"
    yield "\nName one task to see its findings and evidence."


def _remarks(row: "TaskRow") -> str:
    remarks = [", ".join(row.label.reason_codes)]
    if row.broken:
        remarks[0] += f" ({row.findings[0].place}): {row.findings[0].message}"
    if repair := row.label.evidence.repair:
        remarks.append(f"repaired: {', '.join(repair.mended)}")
    if row.warnings:
        remarks.append(f"warnings: {', '.join(row.warnings)}")
    if row.repo2rlenv:
        remarks.append(f"Repo2RLEnv's label: {_verdict(row.repo2rlenv)}")
    return "; ".join(filter(None, remarks))


def _one_task(row: "TaskRow", totals: "Totals") -> Iterator[str]:
    from boatyard.cli.findings import findings_text

    yield from _table([[f"{row.name}: {_verdict(row.label)}"]], indent="")
    if row.repo2rlenv:
        theirs = (
            f"Repo2RLEnv's label, which Boatyard does not vouch for: {_verdict(row.repo2rlenv)}"
        )
        yield from _table([[theirs]], indent="")
    if row.findings:
        yield "\n" + findings_text({str(row.path): row.findings})
    if row.label.evidence.checks or row.label.evidence.environment:
        yield from _evidence(row.label.evidence)
        yield from _model_work(row)
    elif not row.findings:
        yield "\nNo check has been recorded. `boatyard quality run` checks it."
    yield from _shared(totals)


def _evidence(evidence: "Evidence") -> Iterator[str]:
    ran = {"Ran in": evidence.environment, "Harbor": evidence.harbor, "Boatyard": evidence.boatyard}
    yield "\nEvidence"
    yield from _table([[", ".join(f"{name} {value}" for name, value in ran.items() if value)]])
    yield from _table([[f"Note: {note}"] for note in evidence.notes])
    yield from _table(
        [
            [
                check.result,
                check.kind,
                check.name,
                check.step and f"step {check.step}",
                ", ".join(f"{name} {value:g}" for name, value in check.rewards.items()),
                check.note,
            ]
            for check in evidence.checks
        ]
    )


def _model_work(row: "TaskRow") -> Iterator[str]:
    """Only the scripts that showed a flaw are printed. `--json` has the rest."""
    evidence = row.label.evidence
    if facts := row.model_facts:
        yield "\nModel"
        yield from _table(list(facts.items()))
    failed = {(check.name, check.step) for check in evidence.checks if check.result == "failed"}
    for each in evidence.review.submissions if evidence.review else ():
        if (each.name, each.step) in failed:
            yield ""
            yield from _table([[f"Model-written `{each.name}`, which must {each.must}"]], indent="")
            lines = "\n".join(each.scripts).expandtabs(4).split("\n")
            yield from _table([[line] for line in lines])


def _shared(totals: "Totals") -> Iterator[str]:
    if count := totals.shared_verifiers:
        yield (
            f"\n{count:,} task{' is' if count == 1 else 's are'} graded in the agent's own "
            "sandbox. These cheats beat any such verifier,\nso they count against no task. "
            'To stop them, set `environment_mode = "separate"` under [verifier].'
        )
        yield from _table([[f"{n:>7,}", name] for name, n in _commonest(totals.shared_cheats)])


def _verdict(label: "Label") -> str:
    profile = f" ({label.profile})" if label.profile else ""
    return f"{label.status}{profile} {', '.join(label.reason_codes)}".strip()


def _commonest(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def _table(rows: Sequence[Sequence[str]], indent: str = "  ") -> Iterator[str]:
    """All of a task's text goes out through here. Columns that are wholly empty are left out."""

    cells = [[printable(cell.replace("\n", " ")) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        yield (indent + "  ".join(padded)).rstrip()
