#!/usr/bin/env bash
# The simulator against SMPI and against bare SimGrid mailboxes, and how it scales. It needs GNU time and 8 GiB.
# Usage: simulated.sh BUILD_DIRECTORY [ROUNDS]
# shellcheck disable=SC2317 # `compare` calls the contenders by name
set -euo pipefail
# shellcheck source=tests/bench/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

readonly PLATFORM=$SOURCE/platforms/cluster.xml

doppelcc -O2 "$PROGRAMS/halo.c" -o halo
smpicc -O2 "$PROGRAMS/halo.c" -o halo.smpi
cc -O2 "$BENCH/mailboxes.c" -lsimgrid -o mailboxes

# measure COMMAND...: sets `seconds`, `cpu_seconds` and `kib`. A command that fails ends the benchmark.
measure() {
    local user system
    command time -o usage -f '%e %U %S %M' timeout 900 "$@" >output 2>&1 || { cat output >&2 && exit 1; }
    read -r seconds user system kib <usage
    cpu_seconds=$(calculate "$user + $system")
}

calculate() { awk "BEGIN { print $1 }"; }

# Each takes RANKS and STEPS.
with_doppel() { measure doppel run -n "$1" --compute declared --platform "${3:-$PLATFORM}" ./halo "$2" 1024; }
with_smpi() { measure smpirun -np "$1" -platform "$PLATFORM" --cfg=smpi/simulate-computation:no ./halo.smpi "$2" 1024; }
with_mailboxes() { measure ./mailboxes --cfg=network/model:CM02 "$PLATFORM" "$1" "$2" 1024; }

both_sizes() {
    "$1" 64 500
    echo "64_ranks_500_steps_s $seconds"
    "$1" 1024 20
    echo "1024_ranks_20_steps_s $seconds"
    echo "1024_ranks_20_steps_MiB $((kib / 1024))"
}

ours() { both_sizes with_doppel; }
smpi() { both_sizes with_smpi; }
mailboxes() { both_sizes with_mailboxes; }
compare "halo, against SMPI" ours smpi
compare "halo, against bare mailboxes" ours mailboxes

# grow RANKS STEPS [PLATFORM]: a row of the table, less what loading the platform takes.
grow() {
    with_doppel 1 1 "${@:3}"
    local -r idle_seconds=$cpu_seconds idle_kib=$kib
    with_doppel "$@"
    local -r messages=$(sed -n 's/.* \([0-9]*\) messages.*/\1/p' output)
    printf '%8d %6d %9.2f %9d %11.1f %15.2f\n' "$1" "$2" "$seconds" $((kib / 1024)) \
        "$(calculate "($kib - $idle_kib) / $1")" "$(calculate "($cpu_seconds - $idle_seconds) * 1e6 / $messages")"
}

printf '\n%8s %6s %9s %9s %11s %15s\n' ranks steps seconds MiB "KiB a rank" "us a message"
grow 1024 10
grow 1024 100
grow 16384 10
sed 's/0-16383/0-99999/' "$PLATFORM" >large.xml
grow 100000 2 large.xml

cat >small.xml <<END
<scenario>
  <job program="\${shipped}/scenarios/programs/survivor" args="\${checkpoint} 40 5 1 1" n="4" restarts="1"
       platform="$SOURCE/tests/fixtures/four-hosts.xml"/>
  <fault kind="kill" rank="1" at="22"/>
  <repeat seeds="1000"/>
</scenario>
END
measure taskset -c 0 doppel whatif small.xml -j 1
printf '\nWhole runs of survivor, with a restart, a second on one core: %.0f\n' "$(calculate "1000 / $seconds")"
