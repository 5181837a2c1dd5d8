#!/bin/sh
# Adds what the base image lacks: git, tmux, a Python with pip, and the packages named.
set -eu
missing=$*
for program in git tmux; do
  command -v "$program" >/dev/null || missing="$missing $program"
done
python3 -m pip --version >/dev/null 2>&1 || python3 -c 'import ensurepip' 2>/dev/null ||
  missing="$missing python3 python3-venv"

if [ -n "$missing" ]; then
  command -v apt-get >/dev/null || { echo "ERROR: the base image has no apt-get, and lacks:$missing"; exit 1; }
  apt-get update -qq
  # shellcheck disable=SC2086
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
  rm -rf /var/lib/apt/lists/* /var/cache/apt/*.bin /var/cache/apt/archives/*.deb
fi
python3 -c 'import sys; sys.exit(sys.version_info < (3, 9) and "ERROR: Python 3.9 or newer is needed")'

if ! python3 -m pip --version >/dev/null 2>&1; then
  python3 -m venv --system-site-packages /opt/venv
  # A login shell, such as tmux starts, resets PATH.
  echo 'export PATH=/opt/venv/bin:$PATH' >/etc/profile.d/venv.sh
fi
# Tests are graded as another user, who must be able to reach the interpreter.
chmod o+x /root
