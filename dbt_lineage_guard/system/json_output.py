"""Results as JSON."""

import msgspec

SCHEMA_VERSION = 1


def as_json(result: msgspec.Struct) -> str:
    document = {"schema_version": SCHEMA_VERSION, **msgspec.to_builtins(result)}
    return msgspec.json.format(msgspec.json.encode(document), indent=2).decode()
