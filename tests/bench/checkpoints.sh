#!/usr/bin/env bash
# Live async checkpoints with checksums, against plain file I/O. Scratch is in /dev/shm, persistent in $TMPDIR.
# Usage: checkpoints.sh BUILD_DIRECTORY [RANKS] [MIB_PER_RANK]     Needs room for 14 times the data, and an idle machine.
set -euo pipefail

PATH=$(realpath "${1:?usage: checkpoints.sh BUILD_DIRECTORY [RANKS] [MIB_PER_RANK]}")/bin:$PATH
declare -ri RANKS=${2:-1} MIB=${3:-256}

work=$(mktemp -d)
scratch=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$work" "$scratch"' EXIT
doppelcc -O2 "$(dirname "${BASH_SOURCE[0]}")/checkpoints.c" -o "$work/checkpoints"
cd "$work"

measure() {
    printf '%s\n' "mode = async" "scratch = $scratch" "persistent = persistent" "meta = meta" "chksum = true" \
        "scratch_versions = $1" "max_versions = $1" >bench.cfg
    timeout 600 doppel run -n "$RANKS" ./checkpoints bench.cfg "$scratch" "$MIB" 2>errors || { cat errors >&2 && false; }
    rm -rf "${scratch:?}"/* persistent meta
}

echo "$RANKS x $MIB MiB, keeping every version"
measure 0
echo "$RANKS x $MIB MiB, keeping one"
measure 1
