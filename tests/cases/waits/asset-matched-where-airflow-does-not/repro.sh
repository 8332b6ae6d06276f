#!/usr/bin/env bash
# After a move to Airflow 3, one DAG is still scheduled on the dotted URI that Cosmos emitted on Airflow 2. Cosmos now emits it with slashes.
# Airflow matches URIs exactly, so that DAG never starts and deserves an error or a warning.
lineage-guard check --airflow-python "$AIRFLOW_PYTHON" --format json > out.json
python3 - <<'END'
import json, sys
findings = json.load(open("out.json"))["findings"]
loud = [f for f in findings if f["severity"] != "info"]
def names(dag):
    return [f for f in loud if dag in f["message"] or str(f["job"]).startswith(dag + ":")]
faults = [f"no error or warning names {dag}, which never starts" for dag in ["crate_report"] if not names(dag)]
faults += [f"false alarm on {dag}" for dag in ["crate_export"] if any(str(f["job"]).startswith(dag + ":") for f in loud)]
print("; ".join(faults))
sys.exit(bool(faults))
END
