"""Locations: their names, and their matching held against the keys that an S3 server lists."""

import os
import random
import re
from datetime import date, timedelta
from fnmatch import fnmatchcase

import boto3
import pytest
from moto.server import ThreadedMotoServer

from dbt_lineage_guard.graphs.data import overlaps
from dbt_lineage_guard.model.airflow import STAND_IN_DAY
from dbt_lineage_guard.model.storage import location_at

PAIRS = int(os.environ.get("STORAGE_PAIRS", "3000"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s3a://b//a/", "s3://b/a"),
        ("s3://key:secret@b/a?s3_secret_access_key=x", "s3://b/a"),
        ("s3://b/part-?.csv", "s3://b/part-?.csv"),
        ("https://s3.eu-west-1.amazonaws.com/b/a.csv?X-Amz-Signature=x", "s3://b/a.csv"),
        ("https://storage.googleapis.com/b/a?x", "gs://b/a"),
        ("azure://account.blob.core.windows.net/c/a", "az://c/a"),
        ("abfss://c@account.dfs.core.windows.net/a", "az://c/a"),
        ("gs://b/year=2001/month=02/day=03/part_{}.json", "gs://b/year={date}/month={date}/day={date}/part_*.json"),
        ("gs://b/ts=2001-02-03T04:05:06+00:00/__unknown__.gz", "gs://b/ts={date}/*.gz"),
        ("gs://b/2024-05-06/a", "gs://b/2024-05-06/a"),
        ("s3://__unknown__/raw/a.csv", "s3://*/raw/a.csv"),
        ("s3://__unknown__/*.csv", "s3://*/__unknown__"),
        ("/data/x/../a.csv", "file:///data/a.csv"),
        ("https://example.com/a.csv", "None"),
        ("/dev/stdout", "None"),
    ],
)
def test_name(text, expected):
    assert str(location_at(text)) == expected


FOLDERS = ("orders", "orders_old", "raw", "%Y-%m-%d", "dt=%Y%m%d", "%Y/%m/%d")
FILES = ("a.csv", "b.json", "part_1.csv", "%Y%m%d.csv")
WILD = ("*.csv", "part_*", "*", "?.json")


def random_path(chance):
    """A template for strftime."""
    parts = chance.choices(FOLDERS, k=chance.randint(1, 2))
    return "/".join([*parts, chance.choice([*FILES, *WILD, "", ""])])


def listed(keys, template, days):
    """The keys that a reader of that path gets on any of the days."""
    paths = {day.strftime(template) for day in days}
    return {
        key for path in paths for key in keys(re.split(r"[*?]", path)[0]) if fnmatchcase(key, re.sub("/$", "/*", path))
    }


@pytest.fixture
def s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    credentials = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
    yield boto3.client("s3", endpoint_url=f"http://127.0.0.1:{server.get_host_and_port()[1]}", **credentials)
    server.stop()


@pytest.mark.slow
def test_paths_overlap_when_listings_share_a_key(s3):
    chance, day = random.Random(1), date(2025, 3, 9)
    folders = [day.strftime(folder) for folder in FOLDERS]
    prefixes = [*folders, *(f"{outer}/{inner}" for outer in folders for inner in folders)]
    s3.create_bucket(Bucket="lake")
    for key in (f"{prefix}/{day.strftime(file)}" for prefix in prefixes for file in FILES):
        s3.put_object(Bucket="lake", Key=key, Body=b"")
    listings = {}

    def keys(prefix):
        if prefix not in listings:
            listings[prefix] = [
                item["Key"] for item in s3.list_objects_v2(Bucket="lake", Prefix=prefix).get("Contents", ())
            ]
        return listings[prefix]

    shared = missed = spurious = 0
    for _ in range(PAIRS):
        first = random_path(chance)
        second = (
            first.rsplit("/", 1)[0] + "/" + chance.choice([*FILES, *WILD])
            if chance.random() < 0.3
            else random_path(chance)
        )
        # One is rendered for the day before the run's, as a reader of yesterday's files is.
        rendered = (date.fromisoformat(STAND_IN_DAY) - timedelta(days=back) for back in (0, 1))
        ours = overlaps(
            *(location_at(f"s3://lake/{d.strftime(path)}") for d, path in zip(rendered, (first, second), strict=True))
        )
        real = bool(listed(keys, first, [day]) & listed(keys, second, [day]))
        shared, missed, spurious = shared + real, missed + (real and not ours), spurious + (ours and not real)
    assert shared > PAIRS / 10
    assert missed == 0
    # Some pairs could share a key that this bucket lacks, such as `part_1.json`.
    assert spurious < PAIRS / 20
