#!/usr/bin/env bash
# An outlet was renamed and one consumer still names the old asset; another also waits for an asset whose producer was deleted.
# Neither DAG can ever start, so each deserves an error or a warning.
lineage-guard check --airflow-python "$AIRFLOW_PYTHON" --format json > out.json
python3 - <<'END'
import json, sys
findings = json.load(open("out.json"))["findings"]
loud = [f for f in findings if f["severity"] != "info"]
def names(dag):
    return [f for f in loud if dag in f["message"] or str(f["job"]).startswith(dag + ":")]
faults = [f"no error or warning names {dag}, which never starts" for dag in ["fare_report", "fare_digest"] if not names(dag)]
faults += [f"false alarm on {dag}" for dag in ["fare_export"] if any(str(f["job"]).startswith(dag + ":") for f in loud)]
print("; ".join(faults))
sys.exit(bool(faults))
END
