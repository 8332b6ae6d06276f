from dbt_lineage_guard.system.cache import Cache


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
