#!/bin/sh
# Makes a project that has no packaging importable from where it lies.
set -eu
site=$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
printf '%s\n' "$PWD" "$PWD/src" >"$site/project.pth"
