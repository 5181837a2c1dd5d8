"""The bar charts of the page. Each bar is a link that filters the table."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from boatyard.dataset.report.packing import Entry

MAX_BARS = 100
type _Filter = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Bar:
    label: str
    count: int
    link: str


@dataclass(frozen=True)
class Chart:
    """`bars` are the longest of `distinct`, and `noun` is what each stands for."""

    title: str
    noun: str
    bars: tuple[Bar, ...]
    distinct: int


def charts(entries: Sequence[Entry]) -> list[Chart]:
    placed = {(entry.source, path) for entry in entries for path in entry.files}
    sources = Counter(path for source, path in placed if source)

    def file(entry: Entry, path: str) -> _Filter:
        # Two projects' src/main.py are two files.
        several = sources[path] > 1 and entry.source
        return (("source", entry.source), ("file", path)) if several else (("file", path),)

    drawn = [
        _chart(
            "Why tasks are not verified", "reason", _each("reason", (e.reasons for e in entries))
        ),
        _chart("Warnings", "code", _each("reason", (e.warnings for e in entries))),
        _chart("Kinds", "kind", _each("kind", ([e.kind] for e in entries))),
        _chart(
            "Files that solutions change", "file", (file(e, f) for e in entries for f in e.files)
        ),
        _chart("Sources", "source", _each("source", ([e.source] for e in entries))),
        _chart("Tags", "tag", _each("tag", ([t for t in e.tags if t != e.kind] for e in entries))),
    ]
    # One source or one tag is no spread.
    return [chart for chart in drawn if chart.distinct > (chart.noun in ("source", "tag"))]


def _each(key: str, lists: Iterable[Iterable[str]]) -> Iterable[_Filter]:
    return (((key, value),) for values in lists for value in values if value)


def _chart(title: str, noun: str, filters: Iterable[_Filter]) -> Chart:
    counts = Counter(filters)
    longest = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:MAX_BARS]
    bars = (
        Bar(" · ".join(value for _, value in pairs), count, f"#{urlencode(pairs)}")
        for pairs, count in longest
    )
    return Chart(title, noun, tuple(bars), len(counts))
