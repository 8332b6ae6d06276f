#!/usr/bin/env bash
# A DAG is scheduled on the asset of a model that Cosmos builds in Kubernetes mode, where Cosmos 1.15 emits no assets.
# The DAG never starts, so it deserves an error or a warning.
# needs: airflow3 apache-airflow-providers-cncf-kubernetes
lineage-guard check --airflow-python "$AIRFLOW_PYTHON" --format json > out.json
python3 - <<'END'
import json, sys
findings = json.load(open("out.json"))["findings"]
loud = [f for f in findings if f["severity"] != "info"]
def names(dag):
    return [f for f in loud if dag in f["message"] or str(f["job"]).startswith(dag + ":")]
faults = [f"no error or warning names {dag}, which never starts" for dag in ["pallet_report"] if not names(dag)]
faults += [f"false alarm on {dag}" for dag in [] if any(str(f["job"]).startswith(dag + ":") for f in loud)]
print("; ".join(faults))
sys.exit(bool(faults))
END
