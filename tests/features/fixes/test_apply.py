"""Accepts, applies and checks again, with real Airflow and dbt."""

import pytest

from dbt_lineage_guard import api
from tests.support import ROOT, commit, copy_project, git, guard, snapshot, with_compat

pytestmark = pytest.mark.slow


def accept_all(folder, **options):
    session = api.review(folder, **options)
    free = [
        suggestion
        for suggestion in session.result.suggestions
        if suggestion.kind != "advice" and not suggestion.conflicts
    ]
    session.accept(*(suggestion.id for suggestion in free))
    return free


def serious(folder, **options):
    result = api.check(folder, **options)
    assert result.coverage.failed_files == ()
    return {finding.id: finding.message for finding in result.findings if finding.severity != "info"}


@pytest.mark.parametrize(("name", "count"), [("example_project", 3), ("tests/conformance/project", 16)])
@pytest.mark.extra("airflow2", "airflow3-tests")
def test_the_promised_findings_go_and_nothing_new_comes(tmp_path, airflow_python, name, count):
    folder, options = copy_project(ROOT / name, tmp_path / "project"), {"airflow_python": airflow_python}
    before, accepted = serious(folder, **options), accept_all(folder, **options)
    result = api.apply(folder, **options)
    assert (len(accepted), len(result.applied), result.manual) == (count, count, ())
    assert serious(folder, **options).keys() == before.keys() - {
        key for suggestion in accepted for key in suggestion.findings
    }
    applied = snapshot(folder)
    assert api.apply(folder, **options).applied == ()
    assert snapshot(folder) == applied


AWKWARD = """
    from datetime import timedelta

    from airflow_compat import BASE, DAG, Asset, ExternalTaskSensor, TriggerDagRunOperator, dag, sql, task

    DAILY = {"schedule": "0 2 * * *", **BASE}
    FIRST = Asset("first")
    WRONG = {"external_dag_id": "load", "external_task_id": "laod", "execution_delta": timedelta(hours=1)}

    with DAG("load", **DAILY):
        sql("load", "insert into s.t values (1)", outlets=[FIRST])
        sql("more", "insert into s.more values (1)")

    for name in ("north", "south"):
        with DAG(name, **DAILY):
            sql("read", "select * from s.t")

    with DAG("spread", **DAILY):
        ExternalTaskSensor(task_id="wait", **WRONG) >> sql("read", "select * from s.t")

    with DAG("by_asset", schedule=[FIRST], **BASE):
        sql("read", "select * from s.t, s.more")

    with DAG("child", schedule=None, **BASE):
        sql("load", "insert into s.child values (1)")

    @dag(**DAILY)
    def parent():
        go = TriggerDagRunOperator(task_id="go", trigger_dag_id="child")
        go >> sql("read", "select * from s.child")

    parent()

    def make(name):
        with DAG(name, schedule=[FIRST], **BASE) as made:
            sql("read", "select * from s.more")
        return made

    one, two = make("one"), make("two")

    from factory import add_dags

    add_dags(globals())
    """
FACTORY = """
    from airflow_compat import BASE, DAG, sql

    def add_dags(names):
        with DAG("added", schedule="0 3 * * *", **BASE) as names["added"]:
            sql("read", "select * from s.t")
    """
FILES = {"dags/awkward.py": AWKWARD, "dags/factory.py": FACTORY}


@pytest.mark.extra("airflow2")
def test_awkward_dags_are_edited_in_place_and_what_cannot_be_written_is_advice(tmp_path, airflow_python):
    folder, options = with_compat(tmp_path, FILES), {"airflow_python": airflow_python}
    accept_all(folder, **options)
    untouched = snapshot(commit(folder))
    patch = guard(folder, "apply", "--diff", "--airflow-python", airflow_python).stdout
    assert snapshot(folder) == untouched

    result = api.apply(folder, **options)
    assert (result.files, result.manual) == (("dags/awkward.py", "dags/lineage_guard_waits_awkward.py"), ())
    assert sorted(message.split(":")[0] for message in serious(folder, **options).values()) == ["one", "two"]
    (tmp_path / "patch").write_text(patch)
    git(folder, "apply", "--reverse", "patch")
    assert (folder / "dags/awkward.py").read_bytes() == untouched[folder / "dags/awkward.py"][0]


def test_a_file_that_changes_meanwhile_is_refused(tmp_path):
    folder = with_compat(tmp_path, FILES)
    accept_all(folder)
    path = folder / "dags/awkward.py"
    mine = path.read_text() + "# mine\n"
    with pytest.raises(api.InputError, match=r"awkward\.py: changed"):
        api.apply(folder, progress=lambda message: "copy" in message and path.write_text(mine))
    assert path.read_text() == mine
    assert not (folder / "dags/lineage_guard_waits_awkward.py").exists()


NEW_YORK, LONDON = "America/New_York", "Europe/London"
# Upstream, downstream, and the delta in hours on Airflow 2 and on 3, or None where only a function will do.
PAIRS = [
    ("0 2 * * *", "0 5 * * *", 3, 3),
    ("0 5 * * *", "0 2 * * *", 21, 21),
    ("0 * * * *", "30 5 * * *", -22.5, 0.5),
    ("0 2 * * *", "0 5 * * 1", -141, 3),
    ("0 2 * * *", "0 5 * * 1-5", None, 3),
    ("0 2 * * *", "0 5 1 * *", None, 3),
    ("0 2 1 * *", "0 5 1 * *", 3, 3),
    ("0 2,14 * * *", "0 5,11,17 * * *", None, None),
    ("0 2 * * 1-5", "0 5 * * *", None, None),
    ("0 2 * * *", f"0 5 * * *|{NEW_YORK}", None, None),
    (f"0 6 * * *|{LONDON}", f"0 6 * * *|{NEW_YORK}", None, None),
    (f"0 4 * * *|{NEW_YORK}", f"0 6 * * *|{NEW_YORK}", 2, 2),
    (f"0 0 * * *|{NEW_YORK}", f"0 6 * * *|{NEW_YORK}", None, None),
    (f"30 2 * * *|{NEW_YORK}", "0 7 * * *", None, None),
]


@pytest.mark.extra
def test_every_pair_of_schedules_gets_a_sensor_that_is_right_for_13_months(tmp_path, airflow_python, airflow2):
    def dag(name, schedule, statement):
        cron, _, zone = schedule.partition("|")
        start = f"pendulum.datetime(2024, 1, 1, tz={zone or 'UTC'!r})"
        return f"with DAG({name!r}, schedule={cron!r}, start_date={start}):\n    sql('t', {statement!r})\n"

    source = "import pendulum\nfrom airflow_compat import DAG, sql\n"
    for number, (up, down, *_) in enumerate(PAIRS):
        source += dag(f"up{number}", up, f"insert into t{number} values (1)") + dag(
            f"down{number}", down, f"select * from t{number}"
        )
    folder, options = with_compat(tmp_path, {"dags/pairs.py": source}), {"airflow_python": airflow_python}
    deltas = {suggestion.downstream: suggestion.execution_delta_seconds for suggestion in accept_all(folder, **options)}
    hours = [pair[2 if airflow_python == airflow2 else 3] for pair in PAIRS]
    assert deltas == {f"down{number}:t": hour and hour * 3600 for number, hour in enumerate(hours)}
    assert api.apply(folder, **options).files == ("dags/pairs.py",)
    # Airflow has now called each date function. One that failed would be unknown, and a wrong one broken.
    assert api.check(folder, **options).findings == ()
