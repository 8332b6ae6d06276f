#!/usr/bin/env bash
# A DAG file asks git for the release while it loads, as error-reporting libraries do.
# The second check must either use the cache, or say that it cannot and name the file that is the reason.
export LINEAGE_GUARD_CACHE_DIR="$(mktemp -d)"
lineage-guard check --airflow-python "$AIRFLOW_PYTHON" > /dev/null 2>&1
lineage-guard check --airflow-python "$AIRFLOW_PYTHON" > second.log 2>&1
rm -rf "$LINEAGE_GUARD_CACHE_DIR"
grep -q 'Starting Airflow' second.log || exit 0
grep -i -A2 cache second.log | grep -q tides.py && exit 0
echo "the DAGs were loaded again, and nothing says why"; exit 1
