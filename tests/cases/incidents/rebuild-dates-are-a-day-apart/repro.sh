# Each run loads the day before its logical date, and a microbatch model follows.
# The cleared runs must load every day that dbt rebuilds.
guard() { lineage-guard "$@" --airflow-python "$AIRFLOW_PYTHON"; }
fail() { echo "$*"; exit 1; }

guard rebuild landing.crates --from 2025-03-04 --to 2025-03-06 --format json >out.json 2>err || fail "rebuild failed: $(cat err)"
"$AIRFLOW_PYTHON" - <<'END'
import json, re, sys
steps = {step["job"]: step for step in json.load(open("out.json"))["steps"]}
load, build = steps["loader:load"], steps["models:build"]
last_run, after_last_batch = (max(re.findall(r"\d{4}-\d\d-\d\d", step["command"])) for step in (load, build))
if last_run < after_last_batch:
    sys.exit(f"the last run cleared is of {last_run}, which loads the day before; dbt rebuilds up to {after_last_batch}")
END
