# A subclass of SQLCheckOperator runs its query through `self.get_db_hook()`, and the user asks what a late core.parcels affects.
# There is one core.parcels, and summary:count is missed.
lineage-guard jobs --airflow-python "$AIRFLOW_PYTHON" --format json > jobs.json 2> err.txt
lineage-guard impact core.parcels --event late --airflow-python "$AIRFLOW_PYTHON" --format json > impact.json 2>> err.txt
python3 - <<'PY'
import json, sys
reads = next(j["reads"] for j in json.load(open("jobs.json"))["jobs"] if j["job"] == "load:not_empty")
missed = json.load(open("impact.json"))["missed_by_scheduler"]
if reads != ["depot.core.parcels"] or "summary:count" not in str(missed):
    sys.exit(f"the check reads {reads}; missed by the scheduler: {missed}")
PY
