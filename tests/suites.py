"""Small Harbor tasks, each stored as one TOML file in quality/suite/. All are model-written.

Those in blind/ were written without sight of the checks, and those in edges/ to catch them out.
"""

import os
import random
import string
import tomllib
from pathlib import Path

from projects import write

FOLDER = Path(__file__).parent / "quality" / "suite"
CASES = {
    f"{path.parent.name}/{path.stem}": tomllib.loads(path.read_text())
    for path in sorted(FOLDER.glob("*/*.toml"))
}


def unpack(name, folder, **changed):
    """`changed` replaces files, with `__` for `/` and `_` for `.` in their names."""
    case = CASES[name]
    token = "ghp_" + "".join(random.Random(0).choices(string.ascii_letters + string.digits, k=36))
    files = {path: text.replace("<token>", token) for path, text in case["files"].items()}
    files |= {path: files[path].replace("\n", "\r\n") for path in case.get("crlf", [])}
    files |= {path: "\ufeff" + files[path] for path in case.get("bom", [])}
    files |= {key.replace("__", "/").replace("_", "."): text for key, text in changed.items()}
    write(folder, files | dict.fromkeys(case.get("sizes", {}), ""))
    for path, size in case.get("sizes", {}).items():
        os.truncate(folder / path, size)
    for path, target in case.get("links", {}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).symlink_to(target)
    return folder
