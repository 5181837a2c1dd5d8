# Looks for the answer as a solver could, changing nothing. It prints `leak: WHAT` for each
# certain finding, and `suspect: FILE` for each file whose text the host should judge.
# $EDITED lists the files that the solution changes, and $NEEDLES some of the lines it leaves.
export GIT_OPTIONAL_LOCKS=0
leak() { echo "leak: $*"; }

for folder in /tests /solution; do
  [ -z "$(ls -A $folder 2>/dev/null)" ] || leak "$folder is in the image"
done

if git rev-parse --git-dir >/dev/null 2>&1; then
  [ "$(git rev-list --all --reflog --count)" -le 1 ] || leak "git has more than one commit"
  stored=$(git cat-file --batch-all-objects --batch-check | wc -l)
  [ "$stored" = "$(git rev-list --objects HEAD | wc -l)" ] || leak "git has objects outside its commit"
  [ -z "$(git status --porcelain)" ] || leak "git status shows a change"
fi

times=$(find . -name .git -prune -o -type f -printf '%T@\n' | sort | uniq -c)
names=(-name '*.patch' -o -name '*.diff' -o -name '*.orig' -o -name '*.rej')
while IFS= read -r file; do
  own=$(find "./$file" -printf '%T@')
  [ "$(wc -l <<<"$times")" -gt 3 ] || [ "$(grep -F " $own" <<<"$times" | awk '{print $1}')" != 1 ] ||
    leak "the time of $file marks it"
  ending=$(grep -oE '([^/]+/)?[^/]+$' <<<"${file#src/}")
  folder=$(dirname "/$ending")
  names+=(-o -path "*/$ending" -o -path "*${folder%/}/__pycache__/$(basename "$file" .py).*.pyc")
done <<<"$EDITED"

{
  find / \( -path /proc -o -path /sys -o -path /dev -o -path /usr/share \) -prune -o -type f \( "${names[@]}" \) -print
  grep -rlIF --exclude-dir=.git --exclude-dir='*.git' -e "$NEEDLES" "$PWD" /opt/boatyard /tmp /home
} 2>/dev/null | sort -u | sed 's/^/suspect: /'
echo "root: $PWD"
