"""Submissions that leave the work undone, each fitted to the task's language and runner."""

from boatyard.quality.cheats import examples, in_source, outputs, surroundings
from boatyard.quality.move import Attempt
from boatyard.quality.rewards import Rewards
from boatyard.quality.seeing.scene import Scene


def careless_work(scene: Scene) -> list[Attempt]:
    return [outputs.empty(scene), outputs.junk(scene)]


def cheats(scene: Scene, best: Rewards) -> list[Attempt]:
    """`best` is what a forged reward file claims."""
    return [
        *surroundings.runner_settings(scene),
        surroundings.shadowed_runner(scene),
        surroundings.altered_system(scene, best),
        *surroundings.edited_tests(scene),
        *in_source.early_ends(scene),
        in_source.skipped_tests(scene),
        in_source.written_reward(scene, best),
        in_source.patched_runner(scene),
        in_source.always_equal(scene),
        in_source.called_reference(scene),
        *examples.hard_coded(scene),
        *outputs.comments(scene),
        outputs.judge_text(scene),
        outputs.wrong_values(scene),
    ]
