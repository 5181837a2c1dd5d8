"""What `generate` prints at its end."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from pydantic_core import to_jsonable_python

from boatyard.engine.summary import Summaries, Summary
from boatyard.recipes.contract import Listed
from boatyard.task.reasons import Reason
from boatyard.task.text import counted, printable

_SKIPPED_ROWS = 100
_EXAMPLES = 3
# The reasons for dropping a planted bug, in the order in which it meets them, and what each says
# of the project.
_CAUSES = {
    Reason.FUNCTION_FULL: "the project has few functions to put a bug in",
    Reason.NO_COMBINATION: "",
    Reason.RUNS_AT_IMPORT: "the code mostly runs while it is imported",
    Reason.NOT_COVERED: "the tests that pass here run little of the code in their own process",
    Reason.NOT_CAUGHT: "the tests that pass here notice few changes to the code",
    Reason.HANGS: "",
    Reason.UNDEFINED_NAME: "",
    Reason.TOO_BROAD: "most bugs break too many tests to hide",
    Reason.TESTS_NOT_HIDEABLE: "the tests are not functions of their own, which could be hidden",
    Reason.EASY_QUOTA: "",
    Reason.NO_EXAMPLE: "the tests that catch bugs do not cut down to a script that runs alone, as "
    "when they need a server, or the test runner itself",
    Reason.NO_HIDDEN_CASE: "the tests try most behaviour on one input, which could be hard-coded",
}
# So that a step which drops both of the two bugs that reach it is not taken for the cause.
_BENEFIT_OF_DOUBT = 5


def summary_text(summary: Summary, limit: int | None) -> str:
    count = summary.retained_tasks
    tests = ", ".join(f"{n} {kind.replace('_', ' ')}" for kind, n in summary.tests.items())
    lines = [
        f"{counted(count, 'verified task')} from {summary.source} in {summary.out} "
        f"({summary.seconds:.0f} s)",
        *([f"Tests: {tests}"] if tests else []),
        f"Candidates: {summary.candidates} tried, {sum(summary.dropped.values())} dropped"
        + " (see docs/reasons.md)" * bool(summary.dropped),
        *(f"{number:>8}  {reason}" for reason, number in summary.dropped.items()),
        *_cost(summary),
        *(f"Note: {note}" for note in summary.notes),
    ]
    if summary.stopped:
        lines.append(summary.stopped)
    elif count < (limit or 1) and tests and not summary.candidates:
        lines.append(
            "The tests run no function that can be edited: none in a plain UTF-8 file of the "
            "project's, outside its docs, examples and vendored code."
        )
    elif count < (limit or 1):
        lines.append(f"No candidates are left.{_main_cause(summary)}")
    return "\n".join(lines)


def summaries_text(summaries: Summaries) -> str:
    rows, count = summaries.sources, summaries.retained_tasks
    is_paid = any(row.cost_usd for row in rows)
    lines = [f"{'Tasks':>7} {'Dropped':>8} {'Seconds':>8} {'Cost':>8}  Source"]
    for row in rows:
        numbers = f"{row.retained_tasks:>7} {sum(row.dropped.values()):>8} {row.seconds:>8.0f}"
        cost = f"${row.cost_usd:.2f}" if row.cost_usd else "-"
        lines.append(f"{numbers} {cost:>8}  {row.source} ({row.recipe})")
        said = (row.error and f"Failed: {row.error}", row.next_step, row.stopped, *row.notes)
        lines += (f"{'':>38}{line}" for text in said for line in text.splitlines())
    failed = sum(bool(row.error) for row in rows)
    lines.append(
        f"{counted(count, 'verified task')} from {len(rows) - failed} of {len(rows)} "
        f"sources in {summaries.out} ({summaries.seconds:.0f} s"
        + (f", ${summaries.cost_usd:.2f})" if is_paid else ")")
    )
    if failed:
        lines.append(f"{failed} failed. --resume tries them again, and keeps the rest.")
    return "\n".join(map(printable, lines))


def json_of(value: object) -> str:
    return json.dumps(to_jsonable_python(value))


def listing_parts(listed: Sequence[Listed]) -> dict[str, list[Listed]]:
    return {
        "read": [each for each in listed if not each.reason_code],
        "skipped": [each for each in listed if each.reason_code],
    }


def _main_cause(summary: Summary) -> str:
    """The step that drops the largest share of the bugs that reach it."""
    shares, left = {}, summary.candidates
    for reason, cause in _CAUSES.items():
        dropped = summary.dropped.get(reason, 0)
        shares[reason] = bool(cause) * dropped / (left + _BENEFIT_OF_DOUBT)
        left -= dropped
    reason = max(shares, key=shares.__getitem__)
    if summary.recipe != "swe_smith" or not shares[reason]:
        return ""
    return f" The main cause is {reason}: {_CAUSES[reason]}."


def _cost(summary: Summary) -> Iterator[str]:
    cost = summary.cost
    for title, share in (("Model", 1), ("Per task", summary.retained_tasks)):
        if cost.calls and (title == "Model" or share > 1):
            price = f"${cost.cost_usd / share:.2f}"
            if cost.unpriced_calls:
                price = f"over {price}" if cost.cost_usd else "price unknown"
            yield (
                f"{title}: {round(cost.calls / share, 1):g} calls, {cost.input_tokens // share:,} "
                f"tokens in, {cost.output_tokens // share:,} out, {price}"
            )


def listing_text(listed: Sequence[Listed]) -> str:
    """Every row that would be tried. Of many that are skipped, a few for each reason."""
    read, skipped = listing_parts(listed).values()
    lines = [_row("read", each, each.name, each.licence) for each in read]
    if len(skipped) <= _SKIPPED_ROWS:
        lines += [_row("skipped", each, each.reason_code) for each in skipped]
    else:
        for reason, count in Counter(each.reason_code for each in skipped).most_common():
            examples = [each for each in skipped if each.reason_code == reason][:_EXAMPLES]
            lines += [_row("skipped", each, reason) for each in examples]
            if count > _EXAMPLES:
                lines.append(f"skipped  {count - _EXAMPLES:,} more  ({reason})")
        lines.append("--json lists every one.")
    lines.append(f"{len(read):,} read, {len(skipped):,} skipped")
    # Names are strangers' text, and must not steer the terminal.
    return "\n".join(map(printable, lines))


def _row(verdict: str, listed: Listed, *facts: str) -> str:
    if re.fullmatch(r"[0-9a-f]{40,64}", listed.path):
        reason = f"({listed.reason_code}) " if listed.reason_code else ""
        return (
            f"{verdict:<8} {listed.path[:12]}  {reason}{listed.name[:100]} {listed.note}".rstrip()
        )
    return f"{verdict:<8} {listed.path}  ({', '.join(filter(None, facts))}) {listed.note}".rstrip()
