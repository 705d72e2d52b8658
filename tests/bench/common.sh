#!/usr/bin/env bash
# What the benchmarks share. They source it with their own arguments: BUILD_DIRECTORY [ROUNDS].
# It leaves them in an empty temporary directory, with that build's commands on the PATH.
# shellcheck disable=SC2034

PREFIX=$(realpath "${1:?usage: $0 BUILD_DIRECTORY [ROUNDS]}")
SOURCE=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
readonly PREFIX SOURCE
readonly BENCH=$SOURCE/tests/bench PROGRAMS=$SOURCE/scenarios/programs
declare -ri ROUNDS=${2:-5}
PATH=$PREFIX/bin:$PATH
export LC_ALL=C

WORK=$(mktemp -d)
readonly WORK
trap 'rm -rf "$WORK"' EXIT
cd "$WORK" || exit

is_installed() { command -v "$1" >/dev/null; }

# wall NAME UNITS_PER_SECOND COMMAND...: prints "NAME TIME". A command that fails ends the benchmark.
wall() {
    local -r name=$1 start=$EPOCHREALTIME
    "${@:3}" >output 2>&1 || { cat output >&2 && exit 1; }
    awk -v name="$name" -v scale="$2" -v start="$start" -v end="$EPOCHREALTIME" \
        'BEGIN { print name, (end - start) * scale }'
}

# compare TITLE OURS PEER...: each is a function that prints lines of "NAME VALUE", where less is better. They take
# turns, since a shared machine's speed drifts. Each round gives a ratio, of ours to the best of that round's peers.
compare() {
    local -r title=$1
    local contender
    local -i round
    for ((round = 0; round < ROUNDS; round++)); do
        for contender in "${@:2}"; do
            "$contender" | sed "s/^/$round $contender /"
        done
    done >figures
    awk -v title="$title" -v contenders="${*:2}" -v rounds="$ROUNDS" -f "$BENCH/median.awk" -f "$BENCH/compare.awk" figures
}
