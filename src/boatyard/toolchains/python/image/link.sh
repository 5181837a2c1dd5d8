#!/bin/sh
# Makes the code in these folders of the project importable, after all that is installed.
set -eu
site=$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
for root; do printf '%s\n' "$PWD/$root"; done >>"$site/project.pth"
