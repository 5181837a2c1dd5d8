#!/bin/sh
# Clears what the install left behind, and stores the files that no task changes.
set -eu
sh /opt/boatyard/clean.sh
export GIT_DIR=/opt/boatyard/baseline.git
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
# A file that is touched moves to this layer, and its inode would no longer be the index's.
find . \( -newermt @1577836800 -o ! -newermt @1577836799 \) -exec touch -h -d @1577836800 {} +
grep -azv '\.py$' /opt/boatyard/files | git update-index --add --remove -z --stdin
