#!/usr/bin/env bash
# Finds the best checkpoint interval by simulation, then runs the same executable live and kills a rank.
# Usage: PREFIX/share/doppel/demo.sh [OPTIONS OF WHATIF]     PREFIX is a build directory or an installation.
set -euo pipefail

PREFIX=$(realpath "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../..")
readonly PREFIX
readonly SCENARIOS=$PREFIX/share/doppel/scenarios
readonly HEAT=$SCENARIOS/programs/heat
PATH=$PREFIX/bin:$PATH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

heading() {
    printf '\n== %s\n' "$1"
}

# The scenario's grid and steps. Only the time that a step stands for differs between the realms.
run_heat() {
    local -r seconds_per_step=$1
    shift
    doppel run "$@" "$HEAT" heat.cfg 128 480 20 "$seconds_per_step"
}

heading "Simulated: how often should the heat solver checkpoint?"
doppel whatif "$SCENARIOS/how-often-to-checkpoint.xml" --out demo-results "$@"

cd "$work"
printf 'mode = sync\nscratch = scratch\npersistent = persistent\n' >heat.cfg

heading "Simulated: its answer on 32 hosts, when nothing fails"
run_heat 180 -n 32 --compute declared --platform "$SCENARIOS/../platforms/fat-tree.xml" | tee simulated.txt

heading "Live: the same executable on this machine, with rank 1 killed in mid-run"
run_heat 0.002 -n 4 --fault 'kill rank=1 during=checkpoint version=240' --restarts 1 | tee live.txt

if [[ $(tail -n 1 simulated.txt) != "$(tail -n 1 live.txt)" ]] || ! grep -q '^resumed' live.txt; then
    heading "The live run did not resume and reach the simulated answer."
    exit 1
fi
heading "The live run resumed from a checkpoint and gave the same answer, to the last bit."
