"""Turns an installed wheel of the project into an install in place. It runs in the image's build.

What only the wheel has, such as compiled modules, moves into the project. Its copies of the
project's own files are deleted. Prints the folder to import from.
"""

import shutil
import sys
from collections import Counter
from importlib.metadata import distribution
from pathlib import Path


def borrow(name: str) -> str:
    installed = distribution(name)
    files = {
        str(file): Path(str(file.locate()))
        for file in installed.files or ()
        if file.parts[0] != ".." and not file.parts[0].endswith(".dist-info")
    }
    roots = Counter(
        str(folder)
        for own in sorted(Path().rglob("*.py"))
        for folder in own.parents
        if str(own.relative_to(folder)) in files
    )
    if not roots:
        sys.exit(f"ERROR: the wheel of {name} has none of the project's modules")
    [(root, _)] = roots.most_common(1)
    for file, path in files.items():
        if (target := Path(root, file)).exists():
            path.unlink()
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, target)
        # An empty folder would be imported as a namespace package.
        for folder in list(path.parents)[: file.count("/")]:
            if not any(folder.iterdir()):
                folder.rmdir()
    return root


if __name__ == "__main__":
    print(borrow(sys.argv[1]))
