#!/bin/sh
# Check a model, repair it on 6,000 people, and check the repair on the other 10,000.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

printf '\n== The model as it is\n\n'
fairspec check opportunity.fair --where 'id > 6000' || test $? -eq 1

printf '\n== A repair, fitted on other people\n\n'
fairspec fit opportunity.fair --where 'id <= 6000' -o "$scratch/repair.json"

printf '\n== The repaired model\n\n'
fairspec check opportunity.fair --where 'id > 6000' --repair "$scratch/repair.json"
