#!/bin/sh
# Clears what the install left behind, and stores the files that no task changes.
set -eu
export GIT_DIR=/opt/boatyard/baseline.git
rm -rf .git
find . -name __pycache__ -prune -exec rm -rf {} +
grep -aqz '^build/' /opt/boatyard/files || rm -rf build/lib build/lib.*

# pip and setuptools carry copies of some projects, where a solver could read the correct code.
own=$(tr '\0' '\n' </opt/boatyard/files | sed -nE 's#^(src/)?([A-Za-z0-9]\w*)(/__init__)?\.py$#\2#p')
for vendor in $(find /opt /usr -path "$PWD" -prune -o -type d -name _vendor -print -prune); do
  for name in $own; do
    [ -e "$vendor/$name" ] || [ -e "$vendor/$name.py" ] || continue
    rm -rf "${vendor:?}/$name" "$vendor/$name.py" "$vendor/__pycache__/$name".*
    find /usr \( -name 'pip-*.whl' -o -name 'setuptools-*.whl' \) -delete
  done
done

git init -q --template=
git symbolic-ref HEAD refs/heads/main
git config core.bare false
git config core.worktree "$PWD"
git config core.logAllRefUpdates false
git config core.compression 1
git config core.fsync none
mkdir -p $GIT_DIR/info
# Patches hold bytes, whatever the project's own .gitattributes says.
echo '* -text -filter -ident -working-tree-encoding' >$GIT_DIR/info/attributes
grep -azv '\.py$' /opt/boatyard/files | git update-index --add --remove -z --stdin
find . -exec touch -h -d @1577836800 {} +
