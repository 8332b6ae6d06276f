# The user undoes an applied fix with `git checkout`, which leaves any new file behind.
# Applying it again must close the gap, not add the same task twice and give up.
guard() { lineage-guard "$@" --airflow-python "$AIRFLOW_PYTHON"; }
fail() { echo "$*"; exit 1; }
commit() { git init -q . && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm "$1"; }
ids() { guard suggest --format json | python3 -c 'import json,sys; print(*(s["id"] for s in json.load(sys.stdin)["suggestions"]))'; }

guard accept $(ids) >out && commit accepted && guard apply >out || fail "set-up: accept or apply failed"
git checkout -q dags lineage_guard_decisions.yml
guard apply >again
guard check >out || fail "the gap is still open: $(grep -m1 -A1 'with the edit' again)"
