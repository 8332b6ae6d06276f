"""What `python3 dev.py airflow` starts, used as its own words say."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.browser import chromium, drawn, log_in, new_page
from tests.support import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.extra]


def test_the_printed_login_leads_to_the_gap_and_an_impatient_ctrl_c_leaves_nothing():
    command = [sys.executable, ROOT / "example_project/run_airflow.py", "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as program:
        try:
            said = ""
            while "Ctrl-C" not in said and (line := program.stdout.readline()):
                said += line
            url, user, password = re.search(r"Open (\S+) and log in as (\w+), with the password (\S+)", said).groups()
            with chromium() as browser, new_page(browser) as page:
                log_in(page, url, user, password)
                assert "crm.customers" in drawn(page.frame_locator("iframe"), "Data lineage")
            family = program.children(recursive=True)
        finally:
            program.send_signal(signal.SIGINT)
        assert any("Stopping" in line for line in program.stdout)
        program.send_signal(signal.SIGINT)
        assert program.wait() == 0
    _, left = psutil.wait_procs(family, timeout=60)
    assert [process for process in left if process.status() != psutil.STATUS_ZOMBIE] == []
    assert not Path(re.search(r"is in (\S+)output\.log", said)[1]).exists()
