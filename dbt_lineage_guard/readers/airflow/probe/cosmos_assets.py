"""How a Cosmos task spells the URIs of the assets that it emits when it runs."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any


def asset_spelling(bases: set[str], attributes: dict[str, Any]) -> dict[str, str | None]:
    """`bases` are the names of its operator's classes. Nothing if that is not one of Cosmos's."""
    if bases.isdisjoint({"AbstractDbtBase", "DbtBaseOperator"}):
        return {}
    import airflow

    has_slashes = getattr(import_module("cosmos.settings"), "use_dataset_airflow3_uri_standard", False)
    emits = attributes.get("emit_datasets") and "DbtLocalBaseOperator" in bases
    return {
        "asset_separator": "." if airflow.__version__.startswith("2") and not has_slashes else "/",
        "asset_namespace": _namespace(attributes.get("profile_config")) if emits else None,
    }


def _namespace(profile: Any) -> str | None:
    """None where it depends on a connection or the environment, which may differ in production."""
    with suppress(Exception):  # Older versions of Cosmos cannot tell.
        if profile.profile_mapping:
            return "bigquery" if profile.profile_mapping.dbt_profile_type == "bigquery" else None
        return _namespace_in(str(profile.profiles_yml_filepath), profile.profile_name, profile.target_name)
    return None


@lru_cache(maxsize=None)  # noqa: UP033
def _namespace_in(file: str, name: str, target: str) -> str | None:
    if b"env_var(" in Path(file).read_bytes():
        return None
    profile = SimpleNamespace(profile_mapping=None, profiles_yml_filepath=file, profile_name=name, target_name=target)
    namespace: str | None = import_module("cosmos.dataset").get_dataset_namespace(profile)
    return namespace
