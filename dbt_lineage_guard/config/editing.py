"""Changes lineage_guard.yml for the user, and keeps their lines and comments."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import to_builtins

from dbt_lineage_guard.config.loading import find_config, settings_in
from dbt_lineage_guard.model.settings import CONFIG_NAME, CONFIG_VERSION, External, Settings
from dbt_lineage_guard.system.files import encoded_like, read_bytes, read_text, replace_together, shown
from dbt_lineage_guard.system.yaml_editing import Edit, edited
from dbt_lineage_guard.system.yaml_files import MAX_YAML_BYTES, parse_yaml

NEW_CONFIG = f"# Paths are relative to this file.\nversion: {CONFIG_VERSION}\n"


class ConfigFile:
    """The configuration of a folder, or a new one. Nothing reaches the disk before `save`."""

    def __init__(self, root: Path) -> None:
        existing = find_config(root)
        self.path = existing or root / CONFIG_NAME
        self.original = read_bytes(existing, MAX_YAML_BYTES) if existing else None
        self.text = read_text(existing) if existing else NEW_CONFIG

    def settings(self) -> Settings:
        return settings_in(self.text, self.path)

    def change(self, edits: Iterable[Edit]) -> None:
        for edit in edits:
            self.text = edited(self.text, edit, shown(self.path))

    def content(self) -> bytes:
        return encoded_like(self.text, self.original or b"")

    def save(self) -> None:
        """Refuses settings that would not load, and a file that someone has changed meanwhile."""
        self.settings()
        if self.original is None or self.text != read_text(self.path):
            replace_together({self.path: (self.original, self.content())})


def record_external(root: Path, entries: Iterable[External]) -> Path:
    """Adds the entries under `external`. One whose relation is listed already gets the new values."""
    config = ConfigFile(root)
    config.settings()
    for entry in entries:
        values = {key: value for key, value in to_builtins(entry).items() if value}
        listed = (parse_yaml(config.text, shown(config.path)) or {}).get("external") or []
        index = next((index for index, old in enumerate(listed) if old["relation"] == entry.relation), None)
        if index is None:
            config.change([Edit(("external",), values, "append")])
        else:
            # `static` outranks a freshness.
            values |= {"static": False} if entry.fresh_within and listed[index].get("static") else {}
            changes = {key: value for key, value in values.items() if listed[index].get(key) != value}
            config.change(Edit(("external", index, key), value) for key, value in changes.items())
    config.save()
    return config.path
