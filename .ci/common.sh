#!/usr/bin/env bash
# What run and release-check share. They source it from the top of the tree.

export CI=true # a test that skips itself for a reason that expected-skips lacks then fails

# SimGrid's example platforms are not ours to ship. The tests that use them are skipped without this folder.
if [[ -z ${DOPPEL_SIMGRID_PLATFORMS:-} && -d ../shared/data/simgrid-platforms ]]; then
    DOPPEL_SIMGRID_PLATFORMS=$(realpath ../shared/data/simgrid-platforms)
    export DOPPEL_SIMGRID_PLATFORMS
fi
