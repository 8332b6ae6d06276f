"""Locations in object stores and on disk: how they are named, and when two hold the same file."""

import posixpath
import re
from functools import lru_cache
from typing import NamedTuple

from dbt_lineage_guard.model.names import DATE, DISK, UNKNOWN, Name, Relation, parse_name
from dbt_lineage_guard.model.stand_in_dates import undated

_STORES = {
    **dict.fromkeys(("s3", "s3a", "s3n"), "s3"),
    **dict.fromkeys(("gs", "gcs"), "gs"),
    **dict.fromkeys(("az", "azure", "abfs", "abfss", "wasb", "wasbs"), "az"),
    **{scheme: scheme for scheme in ("hdfs", "dbfs", "oss", "r2")},
}
_URL = re.compile(r"([a-z][a-z0-9+]+):(?://([^/?]*))?(.*)", re.IGNORECASE | re.DOTALL)
# The stores' own web addresses. Where the host has no bucket, the path starts with it.
_HOSTS = (
    ("s3", re.compile(r"(?:(.+)\.)?s3(?:[.-][\w.-]+)?\.amazonaws\.com")),
    ("gs", re.compile(r"(?:(.+)\.)?storage\.(?:googleapis|cloud\.google)\.com")),
    ("az", re.compile(r"(?:(.+)@)?[^.@]+\.(?:blob|dfs)\.core\.windows\.net")),
)
_ANY_TEXT = re.compile(rf"(?:{UNKNOWN}(?:xcom\d+_)?|\*|\{{(?!date\}})[^{{}}/]*\}})+", re.IGNORECASE)
_PIECE = re.compile(r"\{date\}|\[[^\]/]+\]|.", re.DOTALL)
_DIGITS = frozenset("0123456789")
_IN_A_DATE = _DIGITS | frozenset("-_:+TZ")


def location_named(text: str) -> Relation | None:
    """The location that a URL or a path names, or None for what is no store, such as a web page or a pipe.

    Credentials and a URL's query are dropped. Dates stay as they are; `location_at` replaces them.
    """
    text = text.strip()
    url = _URL.fullmatch(text)
    if url is None or url[1].lower() == "file":
        return _on_disk(text if url is None else (url[2] or "") + url[3])
    scheme, host = url[1].lower(), url[2] or ""
    # In a store's own scheme, a `?` without a key and a value is a wildcard.
    path = re.sub(r"\?.*" if scheme.startswith("http") else r"\?[\w-]+=.*", "", url[3], flags=re.DOTALL).lstrip("/")
    for store, pattern in _HOSTS:
        if (found := pattern.fullmatch(host)) and (scheme.startswith("http") or store == _STORES.get(scheme) == "az"):
            bucket, _, path = (found[1], "", path) if found[1] else path.partition("/")
            return _in_store(store, bucket, path)
    if scheme not in _STORES:
        return None
    # Azure's sensors and hooks do not name the account, so a container is known by its name alone.
    bucket = host.partition("@")[0] if _STORES[scheme] == "az" else host.rpartition("@")[2]
    return _in_store(_STORES[scheme], bucket, path)


def location_at(text: str) -> Relation | None:
    """As `location_named`, with `{date}` for the run's dates."""
    found = location_named(text)
    return found and Relation(found.database, "", undated(found.name)[0])


def stage_name(text: str, dialect: str) -> Name:
    """`@schema.stage/path`. Its store is the stage, until that is found to stand for a URL."""
    stage, _, path = text.strip().removeprefix("@").partition("/")
    return "@" + ".".join(parse_name(stage, dialect) or [UNKNOWN]), "", _tidy(path)


def below(folder: Relation, path: str) -> Relation:
    return Relation(folder.database, "", _tidy(f"{folder.name}/{path}" if folder.name else path.lstrip("/")))


def _on_disk(path: str) -> Relation | None:
    """A name that is only known at run time is most likely a temporary file."""
    if not path or path == "-" or path.startswith("/dev/") or _ANY_TEXT.match(path.lstrip("/")):
        return None
    return Relation(DISK, "", _tidy(posixpath.normpath(path) + "/" * path.endswith("/")))


def _in_store(store: str, bucket: str, path: str) -> Relation:
    """Buckets often come from a connection, so an unknown one is a wildcard: the key still tells which file it is.

    A key that is unknown from its start stays so, since as a wildcard it would match everything.
    """
    bucket, key = _ANY_TEXT.sub("*", bucket), _tidy(path)
    is_vague = path.lower().startswith(UNKNOWN) or ("*" in bucket and not key[:1].isalnum())
    return Relation(f"{store}://{bucket}", "", UNKNOWN if is_vague else key)


def _tidy(path: str) -> str:
    """A folder keeps its closing slash only if it would otherwise look like a file."""
    path = _ANY_TEXT.sub("*", re.sub("/+", "/", path).removeprefix("./"))
    return path if _is_a_file(path.rstrip("/")) else path.rstrip("/")


def _is_a_file(path: str) -> bool:
    return "." in path.rpartition("/")[2]


class _Step(NamedTuple):
    # None is any character.
    characters: frozenset[str] | None
    repeats: bool = False


_SLASH, _STAR = _Step(frozenset("/")), _Step(None, repeats=True)


def _steps(path: str) -> list[_Step]:
    steps: list[_Step] = []
    for piece in _PIECE.findall(path.rstrip("/")):
        if piece == DATE:
            steps += [_Step(_DIGITS), _Step(_IN_A_DATE, repeats=True)]
        elif piece == "*":
            steps.append(_STAR)
        else:
            steps.append(_Step(None if piece == "?" or len(piece) > 1 else frozenset(piece)))
    return steps


def fixed_start(path: str) -> str:
    """What comes before the first wildcard or date. Two paths overlap only if one's is the start of the other's."""
    return re.split(r"[*?\[{]", path.rstrip("/"), maxsplit=1)[0]


@lru_cache(maxsize=100_000)
def paths_overlap(first: str, second: str) -> bool:
    """True if one key can be at or below both paths. `*` also matches slashes, and `{date}` matches any date."""
    if not first or not second:
        return True
    ours, theirs = _steps(first), _steps(second)
    seen: set[tuple[int, int]] = set()
    pending = [(0, 0)]
    while pending:
        here, there = state = pending.pop()
        if state in seen:
            continue
        seen.add(state)
        step, other = (ours[here] if here < len(ours) else None), (theirs[there] if there < len(theirs) else None)
        if (step is None and _goes_below(other, first)) or (other is None and _goes_below(step, second)):
            return True
        if step and step.repeats:
            pending.append((here + 1, there))
        if other and other.repeats:
            pending.append((here, there + 1))
        if step and other and _share_a_character(step, other):
            pending.append((here + (not step.repeats), there + (not other.repeats)))
    return False


def _goes_below(following: _Step | None, ended: str) -> bool:
    """Whether one path ends too, or goes on inside the one that has ended."""
    return following in (None, _SLASH) or (following == _STAR and not _is_a_file(ended))


def _share_a_character(first: _Step, second: _Step) -> bool:
    return first.characters is None or second.characters is None or not first.characters.isdisjoint(second.characters)
