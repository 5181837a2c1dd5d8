#!/bin/sh
# The OCI runtime that Buildah is given. It is copied into a build's folder, beside build.json.
set -eu

action='' bundle='' pid_file='' name=''
while [ $# -gt 0 ]; do
  case $1 in
  --bundle) bundle=$2 && shift ;;
  --pid-file) pid_file=$2 && shift ;;
  -*) ;;
  *) if [ -z "$action" ]; then action=$1; else name=${name:-$1}; fi ;;
  esac
  shift
done
folder=$(dirname "$0")
state=$folder/step-$name

case $action in
create)
  mkdir "$state"
  exec "$(readlink "$folder/python")" -I -S -X utf8 "$(readlink "$folder/keeper")" \
    oci "$state" "$bundle" "$pid_file"
  ;;
start) echo >"$state/start" ;;
state)
  pid=$(cat "$state/pid") status=stopped
  ! kill -0 "$pid" 2>/dev/null || status=running
  printf '{"ociVersion": "1.0.0", "id": "%s", "status": "%s", "pid": %s}\n' "$name" "$status" "$pid"
  ;;
kill) kill -KILL "$(cat "$state/pid")" ;;
delete) rm -rf "$state" ;;
*) exit 2 ;;
esac
