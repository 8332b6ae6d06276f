from concurrent.futures import ThreadPoolExecutor

import pytest

from dbt_lineage_guard.system.cache import Cache
from tests.support import write


def test_an_entry_is_found_only_under_its_own_key(tmp_path):
    cache = Cache(tmp_path)
    cache.put("slot", "key", [1])
    assert (cache.get("slot", "key", list), cache.get("slot", "other", list)) == ([1], None)


def test_a_damaged_entry_is_a_miss(tmp_path):
    cache = Cache(tmp_path)
    cache.put("slot", "key", [1])
    (tmp_path / "slot").write_bytes((tmp_path / "slot").read_bytes().replace(b"[1]", b"[2]"))
    assert cache.get("slot", "key", list) is None


def test_a_cache_that_cannot_be_written_is_no_error(tmp_path):
    (tmp_path / "file").touch()
    cache = Cache(tmp_path / "file/below")
    cache.put("slot", "key", [1])
    assert cache.get("slot", "key", list) is None
    assert "cannot be written (Not a directory)" in cache.obstacle


@pytest.mark.parametrize("obstacle", ["cache", "cache/slot/inside"])
def test_what_stands_in_an_entrys_way_is_replaced(tmp_path, obstacle):
    cache = Cache(write(tmp_path, {obstacle: "x"}) / "cache")
    assert cache.get("slot", "key", list) is None
    cache.put("slot", "key", [1])
    assert cache.get("slot", "key", list) == [1]


def test_runs_that_share_a_slot_get_their_own_entry_or_none(tmp_path):
    def run(key):
        cache, data = Cache(tmp_path), key.encode() * 100_000
        return {cache.put_bytes("slot", key, data) or cache.get_bytes("slot", key) for _ in range(30)} - {data, None}

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(run, "abcd")) == [set()] * 4
    assert [path.name for path in tmp_path.iterdir()] == ["slot"]
    assert sum(Cache(tmp_path).get_bytes("slot", key) is not None for key in "abcd") == 1


def test_the_entries_that_were_unused_the_longest_go_when_the_limit_is_reached(tmp_path, monkeypatch):
    monkeypatch.setenv("LINEAGE_GUARD_CACHE_DIR", str(write(tmp_path, {"theirs/file": "x" * 9000})))
    monkeypatch.setenv("LINEAGE_GUARD_CACHE_MB", "0.0035")
    caches = [Cache.for_workspace(tmp_path / name, enabled=True) for name in "abcd"]
    for cache in caches:
        cache.put_bytes("slot", "key", b"x" * 900)
        assert caches[0].get_bytes("slot", "key")
    assert [bool(cache.get_bytes("slot", "key")) for cache in caches] == [True, False, True, True]
    assert (tmp_path / "theirs/file").exists()
