import signal
import subprocess
import sys

import pytest

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.files import replace_together
from tests.support import snapshot, write


def test_nothing_is_replaced_if_one_file_has_changed_or_cannot_be_written(tmp_path):
    before = snapshot(write(tmp_path, {"a": "old", "b": "edited"}))
    for path, read, cause in (
        (tmp_path / "b", b"old", "b: changed after"),
        (tmp_path / "b/below", None, "cannot be written"),
    ):
        with pytest.raises(InputError, match=cause):
            replace_together({tmp_path / "a": (b"old", b"new"), path: (read, b"new")})
        assert snapshot(tmp_path) == before


@pytest.mark.parametrize("moment", range(6))
def test_every_file_is_whole_wherever_the_process_is_killed(tmp_path, moment):
    code = f"""
import itertools, os, sys
from pathlib import Path
from dbt_lineage_guard.system.files import replace_together
steps = itertools.count()
def watch(event, _):
    if event in ("os.chmod", "os.rename") and next(steps) == {moment}:
        os.kill(os.getpid(), 9)
sys.addaudithook(watch)
replace_together({{Path(name): (b"old", b"new" * 99999) for name in "abc"}})
"""
    write(tmp_path, dict.fromkeys("abc", "old"))
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGKILL
    assert [(tmp_path / name).read_bytes() for name in "abc"] == [
        b"new" * 99999 if n < moment - 3 else b"old" for n in range(3)
    ]
    assert list(tmp_path.glob(".writing-*"))
    replace_together({tmp_path / "c": (b"old", None)})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]


def test_a_link_and_its_mode_are_kept(tmp_path):
    (write(tmp_path, {"real": "old"}) / "real").chmod(0o750)
    (tmp_path / "link").symlink_to("real")
    replace_together({tmp_path / "link": (b"old", b"new")})
    assert ((tmp_path / "link").is_symlink(), (tmp_path / "real").read_text()) == (True, "new")
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o750
