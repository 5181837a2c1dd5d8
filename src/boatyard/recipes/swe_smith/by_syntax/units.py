"""Matches the runner's tests to the functions that they are written as, and hides those."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from boatyard.recipes.swe_smith.by_syntax.project import Project
from boatyard.recipes.swe_smith.by_syntax.survey import Survey
from boatyard.toolchains.syntax.cases import Cutter, open_cutter
from boatyard.toolchains.syntax.grammar import JAVASCRIPT, RUST
from boatyard.toolchains.syntax.hiding import without_tests
from boatyard.toolchains.syntax.nodes import text
from boatyard.toolchains.syntax.suite import TestFunction, find_named

_DECOYS = (2, 5)


class Unit(NamedTuple):
    """A test function, by the byte at which it starts. A table or subtests make it many tests."""

    file: str
    start: int


class Units:
    def __init__(self, project: Project, survey: Survey) -> None:
        self._project, self._survey = project, survey

    def cutter(self, file: str) -> Cutter:
        """Of a file that is known to have units."""
        cutter = self._project.cutter(file)
        assert cutter
        return cutter

    def of(self, tests: Iterable[str]) -> set[Unit] | None:
        """None if one of these is not written out in its file, and so cannot be hidden."""
        found: set[Unit] = set()
        for test in tests:
            file, _, name = test.partition("::")
            cutter = self._project.cutter(file)
            if not cutter or not (named := find_named(name, cutter.tests, cutter.grammar)):
                return None
            found.update(Unit(file, function.node.start_byte) for function in named)
        return found

    def source(self, unit: Unit) -> str:
        return text(self._function(unit).node)

    def module_of(self, unit: Unit) -> str:
        """What the id of a test beside this one starts with."""
        if self.cutter(unit.file).grammar is not RUST:
            return unit.file
        name = f"::{self._function(unit).words[-1]}"
        tests = (test for test in self._survey.tests_in([unit.file]) if test.endswith(name))
        return next(
            (t.removesuffix(name) for t in tests if unit in (self.of([t]) or ())), unit.file
        )

    def decoys(self, broken: Collection[Unit], rng: random.Random) -> set[Unit]:
        """A few passing tests go too, so that a gap does not point at the bug."""
        sound = self._survey.sound
        chosen = rng.sample(sound, min(rng.randint(*_DECOYS), len(sound) // 4))
        found = {unit for test in chosen for unit in self.of([test]) or ()}.difference(broken)
        return {unit for unit in found if self.hidden([unit], {}) is not None}

    def hidden(
        self, units: Iterable[Unit], edited: Mapping[str, bytes], needed: Collection[str] = ()
    ) -> dict[str, bytes | None] | None:
        """The `edited` files, and the others that lose these tests. None if that cannot be done.

        A JavaScript file that loses all is None: runners fail one that is empty.
        """
        starts = defaultdict(set)
        for unit in units:
            starts[unit.file].add(unit.start)
        files: dict[str, bytes | None] = dict(edited)
        for file, gone in sorted(starts.items()):
            original = self.cutter(file)
            cutter = open_cutter(file, edited[file]) if file in edited else original
            if cutter is None:
                return None
            pairs = zip(original.tests, cutter.tests, strict=True)
            tests = [now for then, now in pairs if then.node.start_byte in gone]
            if cutter.grammar is JAVASCRIPT and len(tests) == len(cutter.tests):
                files[file] = None
            elif (kept := without_tests(file, cutter.data, cutter.grammar, tests, needed)) is None:
                return None
            else:
                files[file] = kept
        return files

    def _function(self, unit: Unit) -> TestFunction:
        return next(t for t in self.cutter(unit.file).tests if t.node.start_byte == unit.start)
