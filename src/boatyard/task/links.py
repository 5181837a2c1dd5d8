"""Where a task's links lead. No disk is asked, so it is the same wherever the task is put."""

from collections.abc import Mapping
from pathlib import Path

from boatyard.task.errors import BoatyardError

_MAX_HOPS = 40  # Linux's own limit.


def destination(path: str, links: Mapping[str, str]) -> str | None:
    """Where `path` leads through a tree's links. None if it leaves the tree, or goes in circles."""
    done: list[str] = []
    ahead, hops = path.split("/")[::-1], 0
    while ahead:
        part = ahead.pop()
        if part == "..":
            if not done:
                return None
            done.pop()
        elif (target := links.get("/".join([*done, part]))) is not None:
            if (hops := hops + 1) > _MAX_HOPS or target.startswith("/"):
                return None
            ahead += target.split("/")[::-1]
        elif part not in ("", "."):
            done.append(part)
    return "/".join(done)


def refuse_outward_links(task: Path, links: Mapping[str, str]) -> None:
    """In a copy such a link would dangle or lead back, and Harbor uploads what it leads to."""
    if outward := [path for path in links if destination(path, links) is None]:
        raise BoatyardError(
            f"{task} has a link that is absolute, leads out of it or goes in circles: "
            f"{min(outward)!r}.",
            "Replace it with the file itself.",
        )
