#!/usr/bin/env bash
# Calibrates, and then compares predicted with live makespans, for cases that calibration never ran.
# Usage: accuracy.sh BUILD_DIRECTORY [ROUNDS]
set -euo pipefail
# shellcheck source=tests/bench/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

readonly SHIPPED=$PREFIX/share/doppel/scenarios/programs

doppelcc -O2 "$BENCH/collectives.c" -o collectives
printf 'mode = sync\nscratch = scratch\npersistent = persistent\n' >both.cfg
printf 'mode = sync\nscratch = scratch\n' >scratch.cfg

# makespan OPTIONS... PROGRAM ARGUMENTS...
makespan() {
    rm -rf scratch persistent
    doppel run -n 2 --nodes "$nodes" --timeout 300 --report report.json "$@" >output 2>&1 || { cat output >&2 && exit 1; }
    sed -n 's/^  "makespan": \(.*\),/\1/p' report.json
}

# try TITLE declared|measured OPTIONS... PROGRAM ARGUMENTS...: prints a row, and notes its error.
try() {
    local -i round
    local predicted
    for ((round = 0; round < ROUNDS; round++)); do makespan "${@:3}"; done | sort -g >live
    predicted=$(makespan --platform machine.xml --compute "$2" "${@:3}")
    awk -v title="$path, $1" -v predicted="$predicted" '{ live[NR] = $1 } END {
        middle = live[int((NR + 1) / 2)]
        error = 100 * (predicted / middle - 1)
        printf "%-44s %8.3f %+5.0f%% to %+3.0f%% %10.3f %+7.1f%%\n", title, middle, 100 * (live[1] / middle - 1),
            100 * (live[NR] / middle - 1), predicted, error
        print (error < 0 ? -error : error) >>"errors"
    }' live
}

printf '%-44s %8s %15s %10s %8s\n' "" "live, s" "its spread" predicted error
for nodes in 1 2; do
    path=$( ((nodes == 1)) && echo shm || echo TCP)
    steps=$((nodes == 1 ? 100000 : 10000))
    doppel calibrate -o machine.xml --nodes "$nodes" >calibration
    try "halo, 64 B" declared "$SHIPPED/halo" $((2 * steps)) 64
    try "halo, 4 kB" declared "$SHIPPED/halo" "$steps" 4000
    try "halo, 48 kB" declared "$SHIPPED/halo" 5000 48000
    try "halo, 1 MB" declared "$SHIPPED/halo" 400 1000000
    try "collectives, 128 B" declared ./collectives $((steps / 2)) 16
    try "collectives, 200 kB" declared ./collectives 1000 25000
    try "heat, measured" measured "$SHIPPED/heat" scratch.cfg 512 1500 500 0
    try "checkpoints of 3 MiB, measured" measured "$SHIPPED/survivor" both.cfg 60 2 0 3072
    try "a kill and a restart, measured" measured --restarts 1 --fault 'kill rank=1 during=checkpoint version=60' \
        "$SHIPPED/survivor" both.cfg 100 20 0 12288
done
sort -g errors | awk '{ error[NR] = $1 } END {
    printf "\nMedian error %.1f%%, worst %.1f%%\n", (error[int((NR + 1) / 2)] + error[int(NR / 2) + 1]) / 2, error[NR]
}'
