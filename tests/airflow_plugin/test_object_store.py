"""The report in an S3-compatible server, from there to the browser."""

import json
import sys

import boto3
import pytest
from moto.server import ThreadedMotoServer
from playwright.sync_api import expect

from tests.airflow_plugin.servers import PASSWORD, reported_example, serving
from tests.browser import chromium, drawn, log_in, new_page

pytestmark = pytest.mark.slow


@pytest.fixture
def endpoint():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.mark.extra
def test_the_page_shows_the_report_once_it_is_in_the_bucket(endpoint, tmp_path):
    extra = {"endpoint_url": endpoint, "region_name": "us-east-1"}
    settings = {
        "AIRFLOW_CONN_STORE": json.dumps({"conn_type": "aws", "login": "test", "password": "test", "extra": extra}),
        "AIRFLOW__LINEAGE_GUARD__REPORT": "s3://reports/nightly",
        "AIRFLOW__LINEAGE_GUARD__CONN_ID": "store",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    store = boto3.client("s3", aws_access_key_id="test", aws_secret_access_key="test", **extra)
    store.create_bucket(Bucket="reports")
    with (
        serving(sys.executable, tmp_path, prefix="", is_installed=True, settings=settings) as server,
        chromium() as browser,
        new_page(browser) as page,
    ):
        log_in(page, f"{server.url}/", "admin", PASSWORD)
        page.goto(f"{server.url}/lineage-guard/")
        expect(page.locator("main")).to_contain_text("There is no report yet")
        store.upload_file(reported_example() / "out/report.json", "reports", "nightly/report.json")
        page.reload()
        assert "load_customers" in drawn(page, "Schedule")
        expect(page.locator(".age")).to_contain_text("Published")
