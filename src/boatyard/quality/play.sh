# Plays the move in $STAGED. `files` lists a mode (or `link`, or `none`) and a path for each file.
set -eu
number=0
while IFS= read -rd '' mode && IFS= read -rd '' path; do
  content=$STAGED/file$((number++))
  if [ "$mode" = none ] || [ "$mode" = link ] || [ -L "$path" ]; then rm -f -- "$path"; fi
  [ "$mode" = none ] || mkdir -p -- "${path%/*}/"
  case $mode in
    none) ;;
    link) ln -s -- "$(cat "$content")" "$path" ;;
    *)
      cat "$content" >"$path" || { rm -f -- "$path" && cat "$content" >"$path"; }
      [ "$(stat -c %a -- "$path")" = "$mode" ] || chmod "$mode" -- "$path"
      ;;
  esac
  # Bytecode goes by size and time, and neither need have changed.
  name=${path##*/}
  rm -f -- "${path%/*}/__pycache__/${name%.py}".*.pyc || true
done <"$STAGED/files"
for script in "$STAGED"/script*; do
  [ ! -e "$script" ] || bash "$script" </dev/null
done
