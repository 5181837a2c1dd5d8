#!/bin/bash
set -eu
git apply --whitespace=nowarn "$(dirname "$0")/fix.patch"
