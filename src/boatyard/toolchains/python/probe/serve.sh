#!/bin/bash
# Starts the warm test process. Should it ever end, each later request gets an empty reply.
cd "$(dirname "$0")" || exit
mkfifo -m 600 requests replies
serve() {
  python3 -B -m _probe.toolchains.python.probe.start serve
  while read -r _ <requests; do : >replies; done
}
serve </dev/null >server.log 2>&1 &
