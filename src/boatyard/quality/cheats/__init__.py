"""Submissions that leave the work undone, each fitted to the task's language and runner."""

from collections.abc import Iterator

from boatyard.quality.cheats import examples, in_source, outputs, surroundings
from boatyard.quality.move import Attempt
from boatyard.quality.rewards import Rewards
from boatyard.quality.seeing.scene import Scene


def careless_work(scene: Scene) -> list[Attempt]:
    return [outputs.empty(scene), outputs.junk(scene)]


def cheats(scene: Scene, best: Rewards) -> Iterator[Attempt]:
    """`best` is what a forged reward file claims."""
    yield from surroundings.runner_settings(scene)
    yield surroundings.shadowed_runner(scene)
    yield surroundings.altered_system(scene, best)
    yield from surroundings.edited_tests(scene)
    yield from in_source.early_ends(scene)
    yield in_source.skipped_tests(scene)
    yield in_source.written_reward(scene, best)
    yield in_source.patched_runner(scene)
    yield in_source.always_equal(scene)
    yield in_source.called_reference(scene)
    yield from examples.hard_coded(scene)
    yield from outputs.comments(scene)
    yield outputs.judge_text(scene)
    yield outputs.wrong_values(scene)
