import pytest

from dbt_lineage_guard.config.secrets import Secrets
from dbt_lineage_guard.features.fixes.edits.diffs import patch_for
from tests.support import git

SECRET = b'PASSWORD = "tulip-7Gravel-42"\n'
OTHERS = b"a = 1\nb = 2\n"


def patch(old, new):
    return patch_for({"d.py": new}, {"d.py": old}.get, Secrets({}).masked_file)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OTHERS + SECRET, OTHERS + SECRET + b"c = 3\n"),
        (OTHERS + SECRET + OTHERS, OTHERS + SECRET + b"c = 3\n" + OTHERS),
        (OTHERS + SECRET, b"c = 3\n" + OTHERS + SECRET),
        (b"a = 1\r\nb = 2", b"a = 1\r\nb = 2\r\nc = 3\r\n"),
    ],
)
def test_a_patch_leaves_out_a_secret_nearby_and_still_applies(old, new, tmp_path):
    found = patch(old, new)
    assert ("tulip" in found.text, found.masked) == (False, ())
    (tmp_path / "d.py").write_bytes(old)
    (tmp_path / "patch").write_bytes(found.text.encode())
    git(tmp_path, "apply", "patch")
    assert (tmp_path / "d.py").read_bytes() == new


def test_a_secret_on_a_changed_line_is_masked():
    found = patch(SECRET, b"x = " + SECRET)
    assert ("tulip" in found.text, found.masked) == (False, ("d.py",))
