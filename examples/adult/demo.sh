#!/bin/sh
# Check a model, repair it on one half of the people, and check the repair on the other half.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

printf '\n== The model as it is\n\n'
fairspec check opportunity.fair --where 'split == test' || test $? -eq 1

printf '\n== A repair, fitted on other people\n\n'
fairspec fit opportunity.fair --where 'split == fit' -o "$scratch/repair.json"

printf '\n== The repaired model\n\n'
fairspec check opportunity.fair --where 'split == test' --repair "$scratch/repair.json"
