#!/bin/sh
# Tries the install, and leaves in /opt/boatyard the versions that it chose.
# The arguments, if any, are the user's own install command.
set -eu
notes=/opt/boatyard
pip() { python3 -m pip "$@"; }
# Verbose output is the only place where pip names what it put in a build environment.
install() {
  pip install -v "$@" >/tmp/pip.log 2>&1 || return
  sed -n 's/^  *Successfully installed //p' /tmp/pip.log >>$notes/build-tools
}

pip freeze --exclude-editable | sort >$notes/before
: >$notes/build-tools
: >$notes/left-out
[ $# = 0 ] || "$@"
if ! install -r $notes/required.txt -r $notes/wanted.txt; then
  install -r $notes/required.txt || { tail -n 60 /tmp/pip.log; exit 1; }
  while read -r line; do
    printf '%s\n' "$line" >/tmp/one.txt
    install -r /tmp/one.txt </dev/null || printf '%s\n' "$line" >>$notes/left-out
  done <$notes/wanted.txt
fi
python3 -c 'import pytest' 2>/dev/null || { tail -n 20 /tmp/pip.log; exit 1; }
pip freeze --exclude-editable | sort | comm -13 $notes/before - >$notes/pins

# Only the notes are wanted, so the cached layer is left small.
[ ! -s $notes/pins ] || pip uninstall -q -y $(sed 's/[ =@].*//' $notes/pins) || true
find . -mindepth 1 -delete
