# Ways to look at a sandbox. Each prints lines of `KIND: TEXT`.
for program in find tar base64 grep sed xargs stat; do
  command -v $program >/dev/null || { echo "the image has no $program"; exit 1; }
done
exec 2>/dev/null
export LC_ALL=C GIT_OPTIONAL_LOCKS=0
git() { command git -c safe.directory='*' -c core.fsmonitor= "$@"; }
as() { sed -e "s/^/$1: /" ${2:+-e "$2q"}; }
unreal=(-path /proc -o -path /sys -o -path /dev -o -path /logs)
fetched=(-name node_modules -o -name site-packages -o -name dist-packages -o -name .cache)
stamp=/logs/agent/.before

# File times move in ticks of up to 10 ms, and the next change must fall in a later one.
mark() {
  local processes=(/proc/[0-9]*)
  echo ${#processes[@]} >$stamp && sleep 0.011
}

# What has changed since `mark`. The arguments are searched even if they lie in a pruned folder.
# $WRITTEN, if known, has the only names in / under which anything can have, each between slashes.
changed() {
  local newer=-cnewer processes=(/proc/[0-9]*) skipped=("${unreal[@]}") path
  [ ${#processes[@]} -le "$(<$stamp)" ] || echo "running: yes"
  find / -maxdepth 0 -cnewer / || newer=-newer
  for path in /bin /etc /lib /opt /sbin /usr /var; do
    [[ -z $WRITTEN || $WRITTEN = *$path/* ]] || skipped+=(-o -path $path)
  done
  find / "$@" \( "${skipped[@]}" -o -path /solution -o -path /run -o -path /usr/share \
    -o -name __pycache__ \) -prune -o -name .git -prune -print -o $newer $stamp -print |
    head -n 100000 | while IFS= read -r path; do
    if [[ $path = */.git ]]; then
      find "$path/refs" "$path/HEAD" $newer $stamp | as committed 1
    elif [ -d "$path" ] && [ ! -L "$path" ]; then
      echo "folder: $path"
    else
      echo "file: $path"
    fi
  done
  rm -f $stamp
}

children() { [ $# = 0 ] || find "$@" -mindepth 1 -maxdepth 1 ! -type d | as file 20000; }

pack() {
  find "$@" -maxdepth 0 \( -type l -o -type f \) -size -2049 | tar -cf - -T - | head -c 8000000 |
    base64 | as tar
  find "$@" -maxdepth 0 -type f -size +2048 -exec stat -c 'large: %a %s.%Y %n' {} +
}

whereabouts() { echo "workdir: $PWD"; }

# The project's own files.
project() {
  [ $# -gt 0 ] || return 0
  find "$@" \( "${fetched[@]}" -o -name .git -o -name __pycache__ \) -prune -o -type f -print |
    as file 20000
  git -C "$1" rev-parse --show-toplevel | as repository
}

# Which of the lines in $WORDS a solver could come across.
known() {
  local word
  while IFS= read -r word; do
    if grep -rqsiF -e "$word" -- "$@" || [ -n "$(find "$@" -iname "*$word*" | head -n 1)" ]; then
      echo "known: $word"
    fi
  done <<<"$WORDS"
}

# Files that may hold the answer: by name or size (the arguments, for `find`), or by having one of
# the lines in $NEEDLES. The host judges them.
suspects() {
  local skipped=("${unreal[@]}") path
  [ -n "$THOROUGH" ] || skipped+=(-o -path /usr/share)
  while IFS= read -r path; do
    if [ -d "$path" ]; then history "$path"; else echo "suspect: $path"; fi
  done < <(find / \( "${skipped[@]}" \) -prune -o -type d -name '*.git' -print -prune \
    -o -type f \( "$@" \) -print)
  [ -n "$NEEDLES" ] || return 0
  [ -n "$THOROUGH" ] || skipped+=(-o -path /usr -o -path /var -o "${fetched[@]}")
  # The working folder is searched even if it lies in a pruned one.
  [[ $PWD = /?*/* ]] && path=$PWD || path=
  find / ${path:+"$path"} \( "${skipped[@]}" -o -name '*.git' \) -prune -o -type f -size -2049 \
    ! -name '*.pyc' ! -name '*.so*' -print0 | xargs -0 grep -lsF -e "$NEEDLES" | as suspect
}

# Prints what git stores beyond the files of its last commit, and that commit's edited files.
history() {
  local blob blobs committed
  [ -n "$NEEDLES" ] || return 0
  type -P git >/dev/null || echo "unread: $1"
  committed=$(git --git-dir="$1" ls-tree -r -t HEAD | grep -vF -e "$EDITED" | cut -c13-52)
  SECONDS=0
  # An object is opened to learn its type, so most are ruled out by name first.
  blobs=$(git --git-dir="$1" cat-file --batch-all-objects --batch-check='%(objectname)' |
    grep -vxF -f <(printf '%s\n' "$committed" "$UNSOLVED") |
    git --git-dir="$1" cat-file --batch-check='%(objecttype) %(objectname)' | sed -n 's/^blob //p')
  [ -n "$blobs" ] || return 0
  timeout 60 git --git-dir="$1" -c safe.directory='*' cat-file --batch <<<"$blobs" |
    grep -aF -C 200 -e "$NEEDLES" | head -c 2000000 | base64 | tr -d '\n' |
    { IFS= read -r blob; [ -z "$blob" ] || echo "stored: $blob $1"; }
  [ $SECONDS -lt 60 ] || echo "unread: $1"
}

# What points at the edited files, which are the arguments.
marks() {
  local times own file
  if git rev-parse --git-dir >/dev/null; then
    [ "$(git rev-list --all --reflog --count)" -le 1 ] || echo "git: it has more than one commit"
    [ -z "$(git status --porcelain)" ] || echo "git: its status shows a change"
  fi
  times=$(find . -name .git -prune -o -type f -printf '%T@\n' | sort | uniq -c)
  [ "$(wc -l <<<"$times")" -le 3 ] || return 0
  for file; do
    own=$(find "$file" -printf '%T@')
    ! grep -qE "^ *1 $own\$" <<<"$times" || echo "time: $file"
  done
}
