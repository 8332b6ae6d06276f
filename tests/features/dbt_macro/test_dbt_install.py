import pytest

from dbt_lineage_guard import api
from tests.support import snapshot, write

OURS = "local: local_packages/lineage_guard"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("packages.yml", None, f"packages:\n  - {OURS}\n"),
        (
            "packages.yml",
            "# ours\r\npackages: # why\r\n- local: a\r\n",
            f"# ours\r\npackages: # why\r\n- {OURS}\r\n- local: a\r\n",
        ),
        ("packages.yml", "\ufeffpackages: []", f"\ufeffpackages: [{{{OURS}}}]"),
        ("dependencies.yml", "projects:\n    - name: a", f"projects:\n    - name: a\npackages:\n  - {OURS}\n"),
        ("dependencies.yml", "packages:\n    - local: a\n", f"packages:\n    - {OURS}\n    - local: a\n"),
    ],
)
def test_the_package_is_listed_and_what_was_there_is_kept(tmp_path, name, before, after):
    write(tmp_path, {"dbt_project.yml": "name: p"})
    if before:
        (tmp_path / name).write_bytes(before.encode())
    assert "local_packages/lineage_guard/macros/check.sql" in api.dbt_install(tmp_path).changed
    assert (tmp_path / name).read_bytes().decode() == after
    assert api.dbt_install(tmp_path).changed == ()


@pytest.mark.parametrize("text", ["packages: nothing", "packages: [", '{"packages": [{"local": "a"}]}'])
def test_a_list_that_cannot_be_added_to_is_named_and_nothing_is_written(tmp_path, text):
    before = snapshot(write(tmp_path, {"dbt_project.yml": "name: p", "packages.yml": text}))
    with pytest.raises(api.InputError, match=r"packages\.yml"):
        api.dbt_install(tmp_path)
    assert snapshot(tmp_path) == before
