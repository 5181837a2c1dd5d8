"""What a script prints and raises. Run as a file, it reads the script and prints that as JSON.

Its arguments are folders to import from.
"""

from __future__ import annotations

import contextlib
import io
import json
import sys
import warnings

_MAX_CHARACTERS = 2000


def observe(script: str) -> dict[str, str]:
    printed, raised = io.StringIO(), ""
    warnings.simplefilter("ignore")
    try:
        with contextlib.redirect_stdout(printed):
            exec(compile(script, "<example>", "exec", dont_inherit=True), {"__name__": "__main__"})
    except BaseException as error:
        raised = f"{type(error).__name__}: {error}".removesuffix(": ")
    return {"printed": printed.getvalue()[:_MAX_CHARACTERS], "raised": raised[:_MAX_CHARACTERS]}


if __name__ == "__main__":
    sys.path[:] = [*sys.path[1:], *sys.argv[1:]]
    print("\n" + json.dumps(observe(sys.stdin.buffer.read().decode())))
