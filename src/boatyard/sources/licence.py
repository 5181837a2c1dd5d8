"""A project's licence, as its metadata or its licence file states it."""

import re
from pathlib import Path

UNKNOWN = "NOASSERTION"

_DECLARED = (
    ("PKG-INFO", r"^License-Expression: (.+)$"),
    ("pyproject.toml", r"""^license\s*=\s*(?:\{\s*text\s*=\s*)?["']([^"'\n]{2,60})["']"""),
    ("setup.cfg", r"^license\s*=\s*(.{2,60})$"),
    ("setup.py", r"""\blicense\s*=\s*["']([^"'\n]{2,60})["']"""),
)
# Phrases that tell the common licence texts apart. The first match wins.
_TEXTS = (
    (r"gnu affero general public license version 3", "AGPL-3.0"),
    (r"gnu lesser general public license version 3", "LGPL-3.0"),
    (r"gnu lesser general public license version 2\.1", "LGPL-2.1"),
    (r"gnu general public license version 3", "GPL-3.0"),
    (r"gnu general public license version 2", "GPL-2.0"),
    (r"mozilla public license,? version 2\.0", "MPL-2.0"),
    (r"apache license,? version 2\.0", "Apache-2.0"),
    (r"permission is hereby granted, free of charge", "MIT"),
    (r"redistribution and use in source.*endorse or promote", "BSD-3-Clause"),
    (r"redistribution and use in source", "BSD-2-Clause"),
    (r"distribute this software for any purpose with or without fee", "ISC"),
)


def find_licence(root: Path) -> str:
    for name, pattern in _DECLARED:
        if found := re.search(pattern, _start_of(root / name), re.MULTILINE):
            return found[1].strip()
    for path in sorted(root.iterdir()):
        if path.name.upper().startswith(("LICENSE", "LICENCE", "COPYING")):
            text = " ".join(_start_of(path).lower().split())[:4000]
            for pattern, identifier in _TEXTS:
                if re.search(pattern, text):
                    return identifier
    return UNKNOWN


def _start_of(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(50_000)
