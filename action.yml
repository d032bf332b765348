name: fairspec check
description: Judge models against fairness policies. The step fails unless they pass and no policy has been loosened.

inputs:
  policies:
    description: Policy files or folders, one on each line.
    default: .
  must-import:
    description: Files or packs that every policy must import, one on each line.
  base:
    description: The revision than which no policy may be looser. By default, that of the pull request or merge group.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  allow-looser:
    description: "`true` shows the changes since `base` and lets them through."
    default: "false"
  data:
    description: A data file to read in place of each policy's `path`.
  where:
    description: Use only the rows where this condition holds.
  repair:
    description: Judge this repair's expected decisions.
  today:
    description: Judge waivers as of this day, such as 2027-06-30.
  plugins:
    description: Plugins to install, one pip requirement on each line.
  extras:
    description: The extras of fairspec to install, with commas between them, such as `postgres,cloud`.
  python-version:
    description: The Python that fairspec runs on, 3.11 or later.
    default: "3.11"

outputs:
  verdict:
    description: "`pass`, `fail`, `undecided`, or `error` if nothing was judged."
    value: ${{ steps.check.outputs.verdict }}
  changes:
    description: "`safe`, `looser`, or `error` if the policies could not be compared. Empty with no `base`."
    value: ${{ steps.diff.outputs.changes }}
  reports:
    description: A folder with report.json, report.md, report.sarif, report.xml and report.html.
    value: ${{ steps.check.outputs.reports }}

# Inputs reach the scripts as environment variables only, so that none can be read as shell code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PLUGINS: ${{ inputs.plugins }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        home=$(mktemp -d "$RUNNER_TEMP/fairspec.XXXXXX")
        packages=("$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}")
        while read -r plugin; do
          if [ -n "$plugin" ]; then packages+=("$plugin"); fi
        done <<< "$PLUGINS"
        "$PYTHON" -m venv "$home/venv"
        "$home/venv/bin/python" -m pip install --quiet -- "${packages[@]}"
        # Later steps get `fairspec`, and keep their own `python`.
        mkdir "$home/bin"
        ln -s "$home/venv/bin/fairspec" "$home/bin/fairspec"
        echo "$home/bin" >> "$GITHUB_PATH"

    - id: check
      shell: bash
      env:
        POLICIES: ${{ inputs.policies }}
        MUST_IMPORT: ${{ inputs.must-import }}
        DATA: ${{ inputs.data }}
        WHERE: ${{ inputs.where }}
        REPAIR: ${{ inputs.repair }}
        TODAY: ${{ inputs.today }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/fairspec-reports.XXXXXX")
        arguments=(${DATA:+"--data=$DATA"} ${WHERE:+"--where=$WHERE"} ${REPAIR:+"--repair=$REPAIR"} ${TODAY:+"--today=$TODAY"})
        for suffix in json md sarif xml html; do arguments+=(-o "$reports/report.$suffix"); done
        while read -r shared; do
          if [ -n "$shared" ]; then arguments+=("--must-import=$shared"); fi
        done <<< "$MUST_IMPORT"
        paths=()
        while read -r policy; do
          if [ -n "$policy" ]; then paths+=("$policy"); fi
        done <<< "$POLICIES"

        # The log quotes group names, which the runner must not take for its own commands.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        code=0
        fairspec check "${arguments[@]}" -- "${paths[@]}" 2>&1 || code=$?
        echo "::$token::"

        case $code in 0) verdict=pass ;; 1) verdict=fail ;; 3) verdict=undecided ;; *) verdict=error ;; esac
        printf 'verdict=%s\nreports=%s\n' "$verdict" "$reports" >> "$GITHUB_OUTPUT"
        if [ -f "$reports/report.md" ]; then cat "$reports/report.md" >> "$GITHUB_STEP_SUMMARY"; fi
        exit "$code"

    - id: diff
      # It runs after a failed check too, so that one run shows both.
      if: ${{ !cancelled() && steps.install.outcome == 'success' && inputs.base != '' }}
      shell: bash
      env:
        POLICIES: ${{ inputs.policies }}
        BASE: ${{ inputs.base }}
        ALLOW_LOOSER: ${{ inputs.allow-looser }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha }}
      run: |
        paths=()
        while read -r policy; do
          case $policy in "") ;; /*) paths+=("$policy") ;; *) paths+=("./$policy") ;; esac
        done <<< "$POLICIES"

        # A pull request is checked out merged into its base branch, which may have moved on since the event.
        if [ "$BASE" = "$EVENT_BASE" ] && [ "$(git rev-parse HEAD)" = "$GITHUB_SHA" ]; then
          read -ra parents <<< "$(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p' | tr '\n' ' ')"
          if [ "$GITHUB_EVENT_NAME" = pull_request ] && [ "${#parents[@]}" = 2 ]; then BASE=${parents[0]}; fi
        fi
        # The default checkout holds one commit. If the base cannot be fetched, `diff` says that it is missing.
        if ! git rev-parse --verify --quiet --end-of-options "$BASE^{commit}" > /dev/null; then
          options=(--quiet --no-tags)
          if [ "$(git rev-parse --is-shallow-repository)" = true ]; then options+=(--depth=1); fi
          if git fetch "${options[@]}" -- origin "$BASE"; then BASE=FETCH_HEAD; fi
        fi
        # Several paths are compared as a set, in which a policy may be new. Naming one twice makes even one file a set.
        code=0
        found=$(fairspec diff -- "$BASE" "${paths[@]}" "${paths[0]}" 2>&1) || code=$?

        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        printf '::stop-commands::%s\n%s\n::%s::\n' "$token" "$found" "$token"
        case $code in 0) changes=safe ;; 1) changes=looser ;; *) changes=error ;; esac
        echo "changes=$changes" >> "$GITHUB_OUTPUT"
        # Indented lines are a code block, which no text within it can close.
        printf '\n## Changes to the policies\n\n    %s\n' "${found//$'\n'/$'\n    '}" >> "$GITHUB_STEP_SUMMARY"
        if [ "$ALLOW_LOOSER" != true ]; then exit "$code"; fi
