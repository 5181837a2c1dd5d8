"""Who `user`, `uid` or `user:group` is in a sandbox.

The C library's look-up would load the sandbox's own plug-ins into its init, so the files are
read here.
"""

import os
from dataclasses import dataclass

_MAX_BYTES = 4 << 20


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int
    groups: list[int]
    home: str


def look_up(user: str) -> Account:
    name, _, group = user.partition(":")
    name = name or "0"
    column = 2 if name.isdecimal() else 0
    users = (row for row in _table("/etc/passwd", 6) if row[3].isdecimal())
    if row := next((row for row in users if row[column] == name), None):
        name, uid, gid, home = row[0], int(row[2]), int(row[3]), row[5]
    elif name.isdecimal() or name == "root":
        uid, gid, home = 0 if name == "root" else int(name), 0, "/"
    else:
        raise LookupError(f"unable to find user {name}: it is not in /etc/passwd")
    groups = _table("/etc/group", 4)
    if not group:
        others = {int(row[2]) for row in groups if name in row[3].split(",")}
        return Account(uid, gid, sorted({gid, *others}), home)
    number = group if group.isdecimal() else next((r[2] for r in groups if r[0] == group), None)
    if number is None:
        raise LookupError(f"unable to find group {group}: it is not in /etc/group")
    return Account(uid, int(number), [int(number)], home)


def _table(path: str, columns: int) -> list[list[str]]:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            text = os.fsdecode(file.read(min(os.fstat(file.fileno()).st_size, _MAX_BYTES)) or b"")
    except OSError:
        return []
    rows = (line.split(":") for line in text.splitlines())
    return [row for row in rows if len(row) >= columns and row[2].isdecimal()]
