"""Seeded properties of the Dockerfile reader and of Docker's path patterns."""

import fnmatch
import random

from boatyard.quality.static.image.dockerfile import instructions, read_dockerfile
from boatyard.quality.static.image.patterns import Ignored, matcher


def test_layout_does_not_change_what_is_read():
    rng = random.Random(0)
    for _ in range(300):
        escape = rng.choice("\\`")
        text, expected = "# escape=`\n" * (escape == "`"), []
        for _ in range(rng.randint(1, 6)):
            text += rng.choice(["", "\n", "  # FROM a <<B \\\n"])
            name, words = (
                rng.choice(["COPY", "RUN", "ADD"]),
                rng.choices(["a", "b/c", "*.py", "'<<Q'"], k=3),
            )
            bodies = rng.choices(["FROM x\n", "# kept\n\n", "a \\\n", ""], k=rng.randint(0, 2))
            expected.append(
                (text.count("\n") + 1, name, [word.strip("'") for word in words], bodies)
            )
            gaps = [" ", "\t", f" {escape}\n", f" {escape} \n# note\n\n  "]
            marks = [rng.choice(["<<E", "<<-E", '<<"E"']) for _ in bodies]
            text += rng.choice([name, name.lower()]) + " --link"
            text += "".join(rng.choice(gaps) + word for word in words + marks) + "\n"
            text += "".join(f"{body}E\n" for body in bodies)
        read = instructions(text.replace("\n", rng.choice(["\n", "\r\n"])))
        assert [
            (i.line, i.name, i.words({})[:3], [b for _, b in i.documents]) for i in read
        ] == expected, text


def test_any_text_can_be_read():
    rng = random.Random(1)
    pieces = ["FROM ", "COPY ", "ARG ", "--from=", "<<A", "A", "AS ", *"\n\n \\\"'[]${}=#*!^-/.\0"]
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 14)))
        for stage in read_dockerfile(text):
            assert all(isinstance(step.words({}), list) for step in stage.instructions)
        assert (text in Ignored(text.split("\n"))) in (True, False)


def by_parts(pattern, path):
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(by_parts(pattern[1:], path[skip:]) for skip in range(len(path)))
    return (
        bool(path) and fnmatch.fnmatchcase(path[0], pattern[0]) and by_parts(pattern[1:], path[1:])
    )


def test_patterns_match_one_part_of_a_path_at_a_time():
    rng = random.Random(2)
    for _ in range(3000):
        pattern = rng.choices(["a", "b*", "*", "?", "**", "[ab]", "*.py"], k=rng.randint(1, 3))
        path = rng.choices(["a", "b", "bb", "c.py", ".d"], k=rng.randint(1, 4))
        spelled = rng.choice(["", "/", "./"]) + "/".join(pattern) + rng.choice(["", "/"])
        assert bool(matcher(spelled).match("/".join(path))) == by_parts(pattern, path), (
            spelled,
            path,
        )
