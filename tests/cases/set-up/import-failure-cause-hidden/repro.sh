# A DAG file wraps its imports in try/except and raises its own ImportError; a library that a helper imports is not installed.
# The message names the missing library (the chained exception) and `stub_modules`.
lineage-guard check --airflow-python "$AIRFLOW_PYTHON" > out.txt 2>&1
grep -q absent_barcode_library out.txt || { echo "the missing library is not named:"; grep -A3 "failed to load  " out.txt; exit 1; }
grep -q stub_modules out.txt || { echo "no hint about stub_modules"; exit 1; }
