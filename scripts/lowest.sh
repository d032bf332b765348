#!/bin/sh
# The main job, and then a little that reaches each other dependency. `make lowest` runs it.
set -eu
examples=$(cd "$(dirname "$0")/../examples" && pwd)
sh "$examples/adult/demo.sh"

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

printf '\n== GLPK, and decisions as Parquet and as a workbook\n\n'
policy=$examples/adult/marital.fair
fairspec fit "$policy" --where 'split == fit' --backend glpk -o glpk.json
for file in decided.parquet decided.xlsx; do
  fairspec apply glpk.json "$examples/adult/marital.csv" -o $file
  fairspec check "$policy" --data $file --where 'split == test' --repair glpk.json
done

printf '\n== A blind repair, and HTML reports\n\n'
policy=$examples/income/income.fair
fairspec fit "$policy" --where 'split == fit' -o blind.json -o blind.html
fairspec check "$policy" --where 'split == test' --repair blind.json -o report.html
grep -q parity report.html

printf '\n== Every other command\n\n'
fairspec validate "$examples"
fairspec fmt --check "$policy"
fairspec diff "$policy" "$policy"
fairspec plugins
fairspec compile "$examples/adult/marital.fair" --where 'id <= 500' -o model.lp
fairspec sweep "$examples/adult/marital.fair" --limits 10%,20% -o curve.csv
fairspec regions "$examples/parity/income.fair"
fairspec alternatives "$policy" -o record.html
fairspec cases "$examples/adult/opportunity.fair" --rule married -o cases.csv
fairspec init "$examples/income/people.csv" -o draft.fair
fairspec check "$examples/dcp/totals.fair" || test $? -eq 1
