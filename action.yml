name: lineage-guard
description: Fails a pull request that makes a job read a table that nothing waits for.
inputs:
  folder:
    description: The folder that holds lineage_guard.yml.
    default: .
  fail-on:
    description: error, warning, info or never.
    default: error
  airflow-python:
    description: The Python that has Airflow, if it is neither configured nor on PATH.
    default: ""
  comment:
    description: Whether to keep one comment on the pull request up to date.
    default: "true"
  token:
    description: The token to comment with.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/lineage-guard"
        "$RUNNER_TEMP/lineage-guard/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    # This step runs the pull request's DAG files, so it is not given the token.
    - name: Check
      shell: bash
      env:
        FOLDER: ${{ inputs.folder }}
        FAIL_ON: ${{ inputs.fail-on }}
        AIRFLOW_PYTHON: ${{ inputs.airflow-python }}
        BASE: ${{ github.event.pull_request.base.sha }}
      run: |
        report="$RUNNER_TEMP/lineage-guard.md"
        printf '<!-- lineage-guard -->\n### lineage-guard\n\nThe check could not run; its log says why.\n' > "$report"
        status=0
        "$RUNNER_TEMP/lineage-guard/bin/lineage-guard" -C "$FOLDER" check --fail-on "$FAIL_ON" \
          --format github --markdown-file "$report" \
          ${BASE:+--base "$BASE"} ${AIRFLOW_PYTHON:+--airflow-python "$AIRFLOW_PYTHON"} || status=$?
        cat "$report" >> "$GITHUB_STEP_SUMMARY"
        exit "$status"
    - name: Comment
      if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request.number }}
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        NUMBER: ${{ github.event.pull_request.number }}
      run: |
        issues="repos/$GITHUB_REPOSITORY/issues"
        ours='.[] | select(.body | startswith("<!-- lineage-guard -->")) | .id'
        found=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours") || found=
        id=${found%%$'\n'*}
        if [ -n "$id" ]; then request=(PATCH "$issues/comments/$id"); else request=(POST "$issues/$NUMBER/comments"); fi
        gh api --silent --method "${request[@]}" --field "body=@$RUNNER_TEMP/lineage-guard.md" \
          || echo "::notice::The result could not be posted as a comment; it is in the job's summary."
