"""Locations in commands, transfer operators and sensors."""

import pytest

from tests.project.tasks import loaded, only_job, tables, task

DAY = "2001-02-03"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("aws --profile p s3 cp --sse AES256 out/a.csv s3://b/in/", "> s3://b/in/a.csv"),
        (f"aws s3 cp s3://b/{DAY}/a.csv - | gzip > a.gz", "s3://b/{date}/a.csv >"),
        ("aws s3 sync s3://b/in s3://c/out --exclude '*.tmp'", "s3://b/in > s3://c/out"),
        ("aws s3 cp --recursive out s3://b/in/", "> s3://b/in"),
        ("gsutil -m cp -r out gs://b/in/", "> gs://b/in/out"),
        ("gsutil -h 'Cache-Control:no' mv gs://b/a.csv gs://c/z.csv", "gs://b/a.csv > gs://c/z.csv"),
        ("gcloud storage cp *.json gs://b/in", "> gs://b/in/*.json"),
        ("gsutil ls gs://b; aws s3 rm s3://b/a.csv", ">"),
        ("for f in $(gsutil ls gs://b/in/); do gsutil cp $f .; done", "gs://b/in/* >"),
        ('gsutil cat $(gcloud storage ls "gs://b/in/*.csv")', "gs://b/in/*.csv >"),
        ("gsutil ls 'gs://b/in/*.csv' > names", "gs://b/in/*.csv >"),
        ("aws s3 cp a.csv $TARGET", "> ?"),
        ("bq load --source_format CSV acme:s.t gs://b/a.csv", "gs://b/a.csv > acme.s.t"),
    ],
)
def test_commands(tmp_path, command, expected):
    assert tables(only_job(tmp_path, task("BashOperator", bash_command=command))) == expected


EXPORT = {"query": "select 1", "sql_conn_id": "wh", "s3_bucket": "b"}
UNLOAD = {"redshift_conn_id": "wh", "s3_bucket": "b", "s3_key": "out"}


@pytest.mark.parametrize(
    ("transfer", "expected"),
    [
        (task("SqlToS3Operator", **EXPORT, s3_key="a.csv", file_format=3), "> s3://b/a.parquet"),
        (task("SqlToS3Operator", **EXPORT, s3_key="a.csv", max_rows_per_file=9), "> s3://b/a_*"),
        (task("RedshiftToS3Operator", **UNLOAD, schema="s", table="t"), "s.t > s3://b/out/t_*"),
        (task("RedshiftToS3Operator", **UNLOAD, select_query="select * from s.q"), "s.q > s3://b/out*"),
        (task("LocalFilesystemToS3Operator", dest_key="s3://b/a.csv"), "> s3://b/a.csv"),
        (task("LocalFilesystemToGCSOperator", bucket="b", src=["x/a.csv"], dst="in/"), "> gs://b/in/a.csv"),
        (
            task("BaseSQLToGCSOperator", sql="select 1", postgres_conn_id="wh", bucket="b", filename="a_{}.json"),
            "> gs://b/a_*.json",
        ),
        (
            task("GCSToGCSOperator", source_bucket="b", source_object="in/*.csv", destination_object="out/"),
            "gs://b/in/*.csv > gs://b/out/*",
        ),
        (
            task("GCSToGCSOperator", source_bucket="b", source_objects=["a.csv"], destination_bucket="c"),
            "gs://b/a.csv > gs://c/a.csv",
        ),
    ],
)
def test_transfers(tmp_path, transfer, expected):
    assert tables(only_job(tmp_path, transfer)) == expected


@pytest.mark.parametrize(
    ("sensor", "expected"),
    [
        (task("S3KeySensor", bucket_name="b", bucket_key=f"in/{DAY}.csv"), ["guard s3://b/in/{date}.csv"]),
        (task("S3KeySensor", bucket_key="s3://b/in/latest.csv"), ["inspect s3://b/in/latest.csv"]),
        (task("S3KeySensor", bucket_key=f"s3://b/{DAY}/*", wildcard_match=True), ["guard s3://b/{date}/*"]),
        (task("S3KeySensor", bucket_key=f"s3://b/{DAY}/*", wildcard_match=False), []),
        (
            task("S3KeySensor", bucket_name="b", bucket_key=rf"^{DAY}/part_\d+\.csv", use_regex=True),
            ["guard s3://b/{date}/part_*"],
        ),
        (task("GCSObjectsWithPrefixExistenceSensor", bucket="b", prefix=f"in/{DAY}"), ["guard gs://b/in/{date}*"]),
        (task("GCSObjectExistenceSensor", bucket="b", object="a.csv"), ["inspect gs://b/a.csv"]),
        (task("GCSObjectUpdateSensor", bucket="b", object="a.csv"), ["guard gs://b/a.csv"]),
    ],
)
def test_a_sensor_guards_only_what_yesterdays_files_cannot_match(tmp_path, sensor, expected):
    assert [f"{access.mode} {access.relation}" for access in only_job(tmp_path, sensor).accesses] == expected


@pytest.mark.parametrize(
    ("clearing", "mode"),
    [
        (task("GCSDeleteObjectsOperator", "clear", bucket_name="b", prefix="in/"), "guard"),
        (
            task(
                "GCSToGCSOperator",
                "clear",
                source_bucket="b",
                source_object="in/a.csv",
                destination_bucket="c",
                move_object=True,
            ),
            "guard",
        ),
        (task("BashOperator", "clear", bash_command="gsutil mv gs://b/in/*.csv gs://b/done/"), "guard"),
        (task("BashOperator", "clear", bash_command="gsutil mv gs://b/new/a.csv gs://b/in/"), "inspect"),
        (task("GCSDeleteObjectsOperator", "clear", bucket_name="c", prefix="in/"), "inspect"),
    ],
)
def test_a_sensor_on_a_fixed_key_guards_if_its_dag_clears_the_file_away(tmp_path, clearing, mode):
    sensor = task("GCSObjectExistenceSensor", bucket="b", object="in/a.csv")
    [access] = loaded(tmp_path, sensor, clearing).assembled.pipeline.jobs["d:t"].accesses
    assert access.mode == mode
