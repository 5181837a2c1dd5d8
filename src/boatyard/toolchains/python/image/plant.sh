#!/bin/sh
# Applies this task's changes, and starts the project's history from the result.
set -eu
notes=/opt/boatyard
export GIT_DIR=$notes/baseline.git LC_ALL=C
git apply --whitespace=nowarn $notes/task.patch

# Every Python file is written anew, so that no time or inode number marks the changed ones.
grep -az '\.py$' $notes/files >$notes/python-files
tar -cf $notes/python.tar --null -T $notes/python-files --mtime=@1577836800 --ignore-failed-read
xargs -0 rm -f -- <$notes/python-files
tar -xf $notes/python.tar

git update-index --add --remove -z --stdin <$notes/python-files
export GIT_AUTHOR_DATE='1577836800 +0000' GIT_COMMITTER_DATE='1577836800 +0000'
commit=$(git -c user.name=root -c user.email=root@localhost commit-tree -m 'Initial commit' "$(git write-tree)")
git update-ref HEAD "$commit"
built=$(git ls-files --others --directory | sed 's|^|/|')
printf '%s\n' "$built" __pycache__/ '.*_cache/' .hypothesis/ /.venv/ /venv/ /.tox/ >$GIT_DIR/info/exclude

mkdir -p .git/objects/info .git/refs
cp -r $GIT_DIR/HEAD $GIT_DIR/info .git/
# The baseline's index keeps the files' times, so that collecting the work need not read them all.
GIT_INDEX_FILE=.git/index git read-tree HEAD
cp -r $GIT_DIR/refs/heads .git/refs/
echo $GIT_DIR/objects >.git/objects/info/alternates
printf '[core]\n\trepositoryformatversion = 0\n[user]\n\tname = root\n\temail = root@localhost\n' >.git/config

find $notes -maxdepth 1 -type f -delete
find . \( -type d -o -path './.git/*' \) -exec touch -d @1577836800 {} +
