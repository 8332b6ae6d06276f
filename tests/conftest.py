import os
import sys
from pathlib import Path

import pytest

from tests.support import ROOT


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
        patch.setenv("LINEAGE_GUARD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("DO_NOT_TRACK", "1")
        patch.setenv("DBT_SEND_ANONYMOUS_USAGE_STATS", "false")
        patch.setenv("AIRFLOW__COSMOS__ENABLE_TELEMETRY", "False")
        yield


@pytest.fixture(scope="session")
def airflow2():
    python = ROOT / ".venvs/airflow2/bin/python"
    assert python.exists(), "`python3 dev.py test` sets up Airflow 2"
    return str(python)


@pytest.fixture(scope="session", params=["airflow2", "airflow3"])
def airflow_python(request):
    return request.getfixturevalue("airflow2") if request.param == "airflow2" else sys.executable
