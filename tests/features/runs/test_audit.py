import json

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.model.airflow import Clock
from tests.recordings import at, event, project, ran, tried, write_csv, write_events
from tests.support import DAILY, DAY, HOUR, every, guard, guard_json

WRITE, READ = "insert into t values (1)", "insert into report select * from t"
JOBS = {"w:load": WRITE, "r:read": READ}


def record(folder, rows, jobs=JOBS, **options):
    project(folder, jobs, "{task_runs: runs.csv}", **options)
    write_csv(folder / "runs.csv", rows)
    needs = api.audit(folder).needs
    return needs[0].record if needs else None


def causes(found):
    return {int(read.started[8:10]): read.cause for read in found.stale}


def reads(*days, start="02:10", **details):
    return [tried("r:read", day, start, "23:00", **details) for day in days]


def test_late_and_failed_writers_with_their_dates_and_margins(tmp_path):
    writes = [
        tried("w:load", 1, "02:00", "02:05"),
        tried("w:load", 2, "02:00", "02:30"),
        tried("w:load", 3, "02:40", "02:45"),
        tried("w:load", 4, "02:00", "02:01", "failed"),
        tried("w:load", 5, None, None, "upstream_failed"),
        tried("w:load", 6, "02:00", "02:02"),
        tried("w:load", 7, "02:00", "02:09"),
        tried("w:load", 8, "02:00", None, "running"),
    ]
    found = record(tmp_path, [*writes, *reads(*range(1, 9))])
    assert causes(found) == {2: "late", 3: "late", 4: "failed", 5: "failed", 8: "late"}
    assert found.stale[0] == api.StaleRead(
        "2025-03-02T02:10:00Z", f"scheduled__{at(2)}", "late", "w:load", "2025-03-02T02:30:00Z"
    )
    assert (found.runs, found.usual_margin_seconds, found.smallest_margin_seconds) == (8, 60, -35 * 60)


def test_retries_reruns_and_mapped_tasks(tmp_path):
    rows = [
        # The writer's second try is in time.
        *(tried("w:load", 1, "02:00", "02:01", "failed"), tried("w:load", 1, "02:02", "02:03"), *reads(1)),
        # The writer is run again at noon, long after it first succeeded.
        *(tried("w:load", 2, "02:00", "02:01"), tried("w:load", 2, "12:00", "12:01"), *reads(2)),
        # The reader's first try is too early, and its second is not.
        *(
            tried("w:load", 3, "02:00", "02:30"),
            tried("r:read", 3, "02:10", "02:11", "failed"),
            *reads(3, start="02:40"),
        ),
        # One instance of the writer is late.
        *(tried("w:load", 4, "02:00", end, map_index=index) for index, end in enumerate(("02:01", "02:20"))),
        *reads(4),
        *(tried("w:load", 5, "02:00", "02:01", "failed"), tried("w:load", 5, "02:20", "02:21"), *reads(5)),
    ]
    found = record(tmp_path, rows)
    assert (found.runs, causes(found)) == (5, {4: "late", 5: "failed"})


def test_a_run_is_not_judged_when_its_writers_is_missing_or_skipped(tmp_path):
    writes = [tried("w:load", 2, "02:00", "02:01"), tried("w:load", 4, "02:00", "02:00", "skipped")]
    found = record(tmp_path, [*writes, *reads(1, 2, 3, 4)])
    assert (found.runs, found.stale_count, found.unjudged) == (1, 0, 3)


@pytest.mark.parametrize("first_day", [1, 900])
def test_with_only_times_the_timetables_pair_the_runs_in_any_year(tmp_path, first_day):
    writes = [tried("w:load", first_day, "01:00", "01:30"), tried("w:load", first_day + 1, "02:20", "02:30")]
    rows = [row | {"run_id": None} for row in [*writes, *reads(first_day, first_day + 1)]]
    found = record(tmp_path, rows, clocks={"w": every(DAY, HOUR)})
    assert (found.runs, [read.started[:10] for read in found.stale]) == (2, [at(first_day + 1)[:10]])


def test_a_writer_that_is_due_after_the_reader_is_yesterdays(tmp_path):
    writes = [tried("w:load", day, "03:00", "03:10", due="03:00") for day in (1, 2)]
    found = record(tmp_path, [*writes, *reads(2)], clocks={"w": every(DAY, 3 * HOUR)})
    assert (found.stale_count, found.usual_margin_seconds, found.is_close) == (0, 23 * HOUR, False)


def test_airflow_2s_logical_dates_lag_by_each_dags_own_interval(tmp_path):
    def lagging(clock):
        ((first, step, count),) = clock.starts
        return Clock("intervals", clock.starts, ((first - step, step, count),))

    writes = [tried("w:load", 2, "01:00", "01:05", due="00:00"), tried("w:load", 2, "02:00", "02:15", due="01:00")]
    reader = tried("r:read", 2, "02:10", "02:20", run_id=f"scheduled__{at(1)}")
    found = record(tmp_path, [*writes, reader], clocks={"w": lagging(every(HOUR)), "r": lagging(DAILY)})
    assert [read.landed for read in found.stale] == ["2025-03-02T02:15:00Z"]


def test_a_triggered_writer_is_due_when_its_trigger_is(tmp_path):
    trigger = {"classes": ["airflow.operators.TriggerDagRunOperator"], "instances": [{"trigger_dag_id": "w"}]}
    writes = [tried("w:load", day, "02:20", "02:25", run_id=f"manual__{at(day, '02:19')}") for day in (1, 2)]
    found = record(tmp_path, [*writes, *reads(2)], JOBS | {"up:go": trigger}, clocks={"w": None})
    assert causes(found) == {2: "late"}


def test_runs_by_hand_are_paired_by_when_they_were_asked_for(tmp_path):
    def by_hand(job, asked, start, end):
        return tried(job, 1, start, end, run_id=f"manual__{at(1, asked)}", data_interval_end=at(1))

    rows = [
        *(by_hand("w:load", "10:00", "10:00", "10:01"), by_hand("r:read", "10:02", "10:02", "10:03")),
        *(by_hand("r:read", "11:00", "11:00:30", "11:01"), by_hand("w:load", "11:00:01", "11:00:10", "11:05")),
    ]
    assert [read.started for read in record(tmp_path, rows).stale] == ["2025-03-01T11:00:30Z"]


def test_of_two_writers_on_one_tick_the_slower_decides(tmp_path):
    rows = [tried("w:load", 1, "02:00", "02:01"), tried("v:load", 1, "02:00", "02:20"), *reads(1)]
    assert record(tmp_path, rows, JOBS | {"v:load": WRITE}).stale[0].writer == "v:load"


def test_events_and_task_runs_of_one_run_count_once_and_a_dags_event_names_tasks_that_never_ran(tmp_path):
    project(tmp_path, JOBS, "{task_runs: runs.csv, openlineage: e.jsonl}")
    write_csv(tmp_path / "runs.csv", [tried("w:load", 1, "02:00", "02:01"), *reads(1, 2)])
    facets = {
        "airflowDagRun": {"dagRun": {"run_id": f"scheduled__{at(2)}"}},
        "airflowState": {"tasksState": {"load": "upstream_failed"}},
    }
    failed = event("w", "FAIL", at(2, "02:03"), "x", facets=facets, job_type="DAG")
    write_events(tmp_path / "e.jsonl", [*ran("r.read", 1, "02:10", "23:00"), failed])
    found = api.audit(tmp_path).needs[0].record
    assert (found.runs, causes(found)) == (2, {2: "failed"})


def test_queries_give_the_moment_of_a_read_and_a_write_within_long_jobs(tmp_path):
    def query(job, day, text, time):
        tag = json.dumps(dict(zip(("dag_id", "task_id"), job.split(":"), strict=True)))
        return {"query": text, "start_time": at(day, time), "end_time": at(day, f"{time}:30"), "application_name": tag}

    queries = [query("w:load", 1, WRITE, "02:20"), query("r:read", 1, READ, "02:30")]
    queries += [query("w:load", 2, WRITE, "02:40"), query("r:read", 2, READ, "02:30")]
    write_csv(tmp_path / "queries.csv", [*queries, query("w:load", 1, WRITE, "12:00")])  # Run again at noon.
    write_csv(tmp_path / "runs.csv", [*(tried("w:load", day, "02:00", "03:00") for day in (1, 2)), *reads(1, 2)])
    for runs in ("{query_history: queries.csv, task_runs: runs.csv}", "{query_history: queries.csv}"):
        found = api.audit(project(tmp_path, JOBS, runs)).needs[0].record
        assert (found.runs, [read.started for read in found.stale]) == (2, ["2025-03-02T02:30:00Z"])


def test_an_external_table_is_old_only_when_a_later_load_proves_it(tmp_path):
    settings = "external: [{relation: t, fresh_within: 6h}]"
    project(tmp_path, {"r:read": READ}, "{query_history: queries.csv, task_runs: runs.csv}", settings=settings)
    loads = [
        {"query": "copy s.t from stdin", "start_time": time, "user_name": "vendor"}
        for time in (at(1, "01:00"), at(2, "09:00"))
    ]
    write_csv(tmp_path / "queries.csv", loads)
    write_csv(tmp_path / "runs.csv", reads(1, 2, 3))
    found = api.audit(tmp_path).needs[0].record
    assert (found.runs, causes(found), found.unjudged) == (2, {2: "old"}, 1)


@pytest.fixture
def three_readers(tmp_path):
    """By name they sort in the opposite order to their urgency."""
    starts = {"a:calm": "09:00", "b:close": "02:31", "c:stale": "02:10"}
    project(tmp_path, {"w:load": WRITE, **dict.fromkeys(starts, "select * from t")}, "{task_runs: '*.csv'}")
    rows = [tried(job, day, start, "10:00") for job, start in starts.items() for day in (1, 2)]
    write_csv(
        tmp_path / "runs.csv", [tried("w:load", 1, "02:00", "02:05"), tried("w:load", 2, "02:00", "02:30"), *rows]
    )
    return tmp_path


def test_findings_are_ranked_by_their_record_and_jobs_get_their_durations(three_readers):
    assert [finding.job for finding in api.check(three_readers).findings] == ["c:stale", "b:close", "a:calm"]
    text = guard(three_readers, "check").stdout
    assert "read stale data in 1 of 2 recorded runs, last on 2025-03-02; usual margin -7m 30s, smallest -20m" in text
    assert "no stale read in 2 recorded runs, but it was close" in text
    assert "read stale data in 1 of 2" in guard(three_readers, "check", "--format", "markdown").stdout
    assert api.jobs(three_readers, dags=["w"]).jobs[0].seconds == 17.5 * 60


def test_only_a_new_stale_read_gives_status_1(three_readers):
    done = guard(three_readers, "audit", "--remember")
    assert done.returncode == 1
    assert f"2025-03-02T02:10:00Z  w:load finished at 2025-03-02T02:30:00Z  scheduled__{at(2)}" in done.stdout
    assert "1 stale read, 1 new. 3 of 3 unmet needs audited." in done.stdout
    assert api.audit(three_readers, remember=True, dags=["a"]).exit_status() == 0
    assert api.audit(three_readers).exit_status() == 0
    later = [tried("w:load", 3, "02:00", "02:20"), tried("c:stale", 3, "02:10", "02:11")]
    write_csv(three_readers / "later.csv", later)
    need = guard_json(three_readers, "audit")["needs"][0]
    assert (need["job"], need["record"]["stale_count"], need["new"]) == ("c:stale", 2, 1)
    assert api.audit(three_readers, since="2025-03-03T12:00").exit_status() == 0
    # Records that have stopped coming are not a clean result.
    assert api.audit(three_readers, since="24h").exit_status() == 3
    with pytest.raises(api.InputError, match="--since lately"):
        api.audit(three_readers, since="lately")


def test_an_audit_of_nothing_is_not_clean(tmp_path):
    assert "no run records were found" in guard(project(tmp_path, JOBS), "audit").stdout
    assert api.audit(tmp_path).exit_status() == 3
    assert record(tmp_path, reads(1)) is None
    result = api.audit(tmp_path)
    assert (result.exit_status(), result.unrecorded) == (3, (api.UnrecordedNeed("r:read", "db.s.t", "writer"),))
