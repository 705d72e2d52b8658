#!/usr/bin/env bash
# Doppel against Open MPI (live pingpong) and SMPI (simulated halo), built from the same sources.
# The contenders take turns, and each line gives the medians and the median of the paired ratios.
# Usage: peers.sh BUILD_DIRECTORY [ROUNDS] [live|simulated]     Needs openmpi-bin and libopenmpi-dev, and an idle machine.
set -euo pipefail

PREFIX=$(realpath "${1:?usage: peers.sh BUILD_DIRECTORY [ROUNDS] [live|simulated]}")
SOURCE=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
readonly PREFIX SOURCE
declare -ri ROUNDS=${2:-5}
readonly REALMS=${3:-live simulated}
readonly PROGRAMS=$SOURCE/scenarios/programs PLATFORM=$SOURCE/platforms/cluster.xml
readonly -a OPEN_MPI=(timeout 300 mpirun.openmpi --allow-run-as-root --mca pml ob1 --mca oob_tcp_if_include lo -n 2)
PATH=$PREFIX/bin:$PATH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

wall_seconds() {
    local -r name=$1 start=$EPOCHREALTIME
    timeout 600 "${@:2}" >/dev/null 2>&1
    awk -v name="$name" -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { print name, end - start }'
}

# Reads lines of "NAME DOPPEL PEER".
summarise() {
    printf '\n%-28s %10s %10s %7s  %s\n' "$1" Doppel "$2" ratio "(least to most)"
    awk 'function sort(v, n,   i, j, t) {
             for (i = 2; i <= n; i++) for (j = i; j > 1 && v[j - 1] > v[j]; j--) { t = v[j]; v[j] = v[j - 1]; v[j - 1] = t }
         }
         function median(v, n) { sort(v, n); return (v[int((n + 1) / 2)] + v[int(n / 2) + 1]) / 2 }
         { if (!count[$1]++) names[++total] = $1; ours[$1, count[$1]] = $2; theirs[$1, count[$1]] = $3 }
         END { for (k = 1; k <= total; k++) {
                   name = names[k]; n = count[name]
                   for (i = 1; i <= n; i++) { a[i] = ours[name, i]; b[i] = theirs[name, i]; r[i] = a[i] / b[i] }
                   printf "%-28s %10.3f %10.3f %7.2f", name, median(a, n), median(b, n), median(r, n)
                   printf "  (%.2f to %.2f)\n", r[1], r[n]
               } }'
}

# Runs the functions $1 (Doppel) and $2 (the peer) in turn. Each prints lines of "NAME VALUE".
alternate() {
    local -i round
    for ((round = 0; round < ROUNDS; round++)); do
        "$1" >ours
        "$2" >theirs
        paste ours theirs | awk '{ print $1, $2, $4 }'
    done
}

doppel_shm() { timeout 300 doppel run -n 2 ./pingpong; }
open_mpi_shm() { "${OPEN_MPI[@]}" --mca btl self,vader ./pingpong.openmpi; }
doppel_tcp() { timeout 300 doppel run -n 2 --transport tcp ./pingpong 0.1; }
open_mpi_tcp() { "${OPEN_MPI[@]}" --mca btl self,tcp --mca btl_tcp_if_include lo ./pingpong.openmpi 0.1; }

doppel_halo() {
    wall_seconds 64_ranks_500_steps_s doppel run -n 64 --platform "$PLATFORM" ./halo 500 1024
    wall_seconds 1024_ranks_20_steps_s doppel run -n 1024 --platform "$PLATFORM" ./halo 20 1024
}

smpi_halo() {
    local -ra options=(-platform "$PLATFORM" --cfg=smpi/simulate-computation:no)
    wall_seconds 64_ranks_500_steps_s smpirun -np 64 "${options[@]}" ./halo.smpi 500 1024
    wall_seconds 1024_ranks_20_steps_s smpirun -np 1024 "${options[@]}" ./halo.smpi 20 1024
}

if [[ $REALMS == *live* ]]; then
    doppelcc -O2 "$PROGRAMS/pingpong.c" -o pingpong
    mpicc.openmpi -O2 "$PROGRAMS/pingpong.c" -o pingpong.openmpi
    alternate doppel_shm open_mpi_shm | summarise "pingpong, shared memory" "Open MPI"
    alternate doppel_tcp open_mpi_tcp | summarise "pingpong, TCP" "Open MPI"
fi
if [[ $REALMS == *simulated* ]]; then
    doppelcc -O2 "$PROGRAMS/halo.c" -o halo
    smpicc -O2 "$PROGRAMS/halo.c" -o halo.smpi
    alternate doppel_halo smpi_halo | summarise "halo, simulated" SMPI
fi
