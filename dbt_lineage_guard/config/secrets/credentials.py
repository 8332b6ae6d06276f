"""Finds the credentials that a command, a statement or a URL spells out."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from dbt_lineage_guard.config.secrets.names import PASSWORD_IN_URL, SecretNames
from dbt_lineage_guard.model.names import UNKNOWN

# Stands between the items of a list of arguments while they are searched as one command. It counts as white space.
_BETWEEN_ARGUMENTS = "\x1f"

# A value that refers to another, as `$X` and `{{ x }}` do, is no secret itself.
_VALUE = (
    r"""(?:\\?(?P<quote>["'])(?![$%{])(?P<quoted>(?:(?!(?P=quote))[^\n]){0,2000}[^"'\n\\])\\?(?P=quote)"""
    r"""|(?P<bare>[^\s"'`$%{(;&\\:=][^\s"'`;&(),\\}]{0,5000}))"""
)
_GAP = r"[ \t\x1f]"
# NAME=value, "name": "value", --name value and NAME 'value'.
_NAMED = re.compile(
    rf"""(?<![\w-])(?P<name>[\w-]{{3,80}}(?:\.key)?)(?P<mark>\\?["']?\s{{0,9}}(?:=>|[=:])\s{{0,9}}|\s{{1,9}})(?={_VALUE})"""
)
_COLUMN = re.compile(r"[a-z_]+(\.\w+)?|\w\.\w+|NULL")
_BEFORE_A_COLUMN = re.compile(r"(?i)(?:\b(?:set|where|and|or|on|when)\s+|,\s*|\b\w{1,3}\.)$")
_BEFORE_A_TABLE = re.compile(r"(?i)(?:\b(?:from|join|into|table|update|copy|truncate)\s+|\.)$")


def _option(programs: str, option: str) -> tuple[str, str]:
    """An option that takes a password, but only after these programs: `-p` is a port for others."""
    rest_of_the_command = r"(?:[^\n|;&]|\\\n){0,600}?"
    return programs, rf"(?<![\w-])(?:{programs})(?:\.exe)?(?=\s){rest_of_the_command}\s{option}{_VALUE}"


def _shape(pattern: str) -> str:
    return rf"(?<![\w-])(?P<bare>{pattern})"


# The words of which one must occur, in lower case, and the pattern whose `quoted` or `bare` is the credential.
_WAYS = [
    _option("mysql|mysqldump|mysqlimport|mysqladmin|mysqlsh|mariadb|mariadb-dump|7z|7za", "-p"),
    _option("sshpass", f"(?<=sshpass.)-p{_GAP}*"),
    _option("mongo|mongosh|mongodump|mongorestore|mongoimport|mongoexport", f"-p{_GAP}+"),
    _option("beeline|cqlsh|exaplus|hdbsql|login", f"-p{_GAP}+"),
    _option("sqlcmd|bcp|isql|osql|tsql|sqsh|zip|unzip", f"-P{_GAP}*"),
    _option("redis-cli", f"-a{_GAP}+"),
    _option("vsql|ldapsearch|ldapmodify", f"-w{_GAP}+"),
    _option("openssl", f"(?:-k{_GAP}+|pass:)"),
    _option("curl|http", rf"""(?:-[a-zA-Z]{{0,4}}u|--user|--auth|--proxy-user)(?:{_GAP}*|=)\\?["']?[^\s:]*:"""),
    _option("lftp", rf"""-u{_GAP}*["']?[^\s,]+,"""),
    _option("smbclient", rf"""-U{_GAP}*["']?[^\s%]+%"""),
    _option("sqlplus|sqlldr|expdp|impdp|rman", r"""(?:userid=)?["']?\w+/(?=[^\s/]+(?:@|\s|$))(?![\w-]+\.sql)"""),
    ("jdbc:oracle", r"jdbc:oracle:\w+:\w+/(?P<bare>[^\s@${]+)@"),
    ("configure", rf"configure{_GAP}+set{_GAP}+[\w.]*(?:key|token)\w*{_GAP}+{_VALUE}"),
    ("password-stdin", rf"\b(?:echo|printf)(?: -n)? {_VALUE}\s*\|[^\n|]{{0,200}}--password-stdin"),
    ("authorization", rf"(?i)authorization:\s*(?:basic|bearer|token|apikey|key|ssws) +{_VALUE}"),
    ("bearer ", r"\bBearer +(?P<bare>(?=[a-z]*[A-Z\d])[\w.~+/=-]{8,})"),
    ("identified", rf"(?i)\bidentified\s+(?:with\s+\w+\s+)?by\s+(?:password\s+|values\s+)?{_VALUE}"),
    ("pwd=|sig=|signature=|key=", rf"(?i)(?:[;?&]\s*(?:pwd|sig|[\w-]*signature)|[?&]key)={_VALUE}"),
    ("machine ", rf"\bmachine\s+\S+\s+login\s+\S+\s+password\s+{_VALUE}"),
    ("pgpass", r"""\b:(?:\d+|\*):[\w*]+:[\w*]+:(?P<bare>[^\s"'${]+)"""),
    (".logon", r"(?i)\.logon\s+\S+?,\s*(?P<bare>[^\s;${]+)"),
    ("://", r"https?://(?P<bare>[\w-]{16,})@"),
    ("hook", r"https://(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks|[\w.]+\.office\.com/webhook\w*)/"
     r"(?P<bare>[\w@/-]+)"),
    ("private key", r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?P<bare>[\w\s+/=\\]{16,20000})"),
    # The keys of AWS, Google, GitHub, GitLab, Slack, Stripe, OpenAI, Databricks and dbt Cloud, and signed tokens.
    ("akia|asia|aiza", _shape(r"A[KS]IA[A-Z\d]{16}\b|AIza[\w-]{30,}")),
    ("ghp_|ghs_|github_pat_|glpat-", _shape(r"gh[ps]_[A-Za-z\d]{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}")),
    ("xox", _shape(r"xox[a-z]-[\w-]{10,}")),
    ("sk_live|sk_test|sk-", _shape(r"sk_(?:live|test)_[A-Za-z\d]{16,}|sk-(?=[\w-]*[A-Z])[\w-]{20,}")),
    ("dapi|dbtc_|dbtu_|eyj", _shape(r"dapi[a-f\d]{32}|dbt[cu]_(?=\w*[A-Z])[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+")),
]  # fmt: skip


def without_credentials(text: str, names: SecretNames) -> str:
    if "://" in text:
        text = re.sub(PASSWORD_IN_URL, _without_password, text)
    lowered = text.lower()
    spans = [_span(found) for word, way in _WAYS if _occurs(word, lowered) for found in re.finditer(way, text)]
    spans += _named_in(text, names) if names.occur_in(text) else ()
    pieces, position = [], 0
    for start, end in sorted(spans):
        if end > position:
            # Lines keep their numbers.
            pieces += [text[position:start] + UNKNOWN if start >= position else "", "\n" * text.count("\n", start, end)]
            position = end
    return "".join([*pieces, text[position:]])


def masked_arguments(items: list[Any], mask: Callable[[str], str]) -> list[Any]:
    """A list that may be a command's words, in which an option says that the next one is a secret."""
    if not any(isinstance(item, str) and item.startswith("-") for item in items):
        return items
    words = [item if isinstance(item, str) else UNKNOWN for item in items]
    masked = mask(_BETWEEN_ARGUMENTS.join(words)).split(_BETWEEN_ARGUMENTS)
    if len(masked) != len(items):
        return items
    return [word if isinstance(item, str) else item for item, word in zip(items, masked, strict=True)]


def _occurs(words: str, text: str) -> bool:
    return any(word in text for word in words.split("|"))


def _span(found: re.Match[str]) -> tuple[int, int]:
    return found.span("quoted" if found.groupdict().get("quoted") else "bare")


def _named_in(text: str, names: SecretNames) -> Iterator[tuple[int, int]]:
    for found in _NAMED.finditer(text):
        if names.is_secret(found["name"].lstrip("-"), found["quoted"] or found["bare"]) and _is_given(found, names):
            yield _span(found)


def _is_given(found: re.Match[str], names: SecretNames) -> bool:
    """Whether the value is given to the name. In SQL, both may be columns, or a table and its alias."""
    name, mark, bare = found["name"], found["mark"], found["bare"]
    before = found.string[max(0, found.start() - 12) : found.start()]
    if mark.isspace():
        if name.startswith("-"):
            return not (bare or "").startswith("-")
        return found["quote"] == "'" and not _BEFORE_A_TABLE.search(before)
    if not bare:
        return True
    if mark == "=":
        return not (_COLUMN.fullmatch(bare) and name.islower() and _BEFORE_A_COLUMN.search(before))
    # `name: value` and `name = value`, of YAML, headers and INI files.
    is_a_word = bare.lower() in ("basic", "bearer", "token", "true", "false") or "\n" in mark
    is_sql = "=" in mark and (_COLUMN.fullmatch(bare) or _BEFORE_A_COLUMN.search(before))
    is_a_call = found.string.startswith("(", found.end("bare"))
    return names.says_secret(name) and not (is_a_word or is_sql or is_a_call)


def _without_password(match: re.Match[str]) -> str:
    return match[0] if re.search(r"^[$%]|\{", match[2]) else match[1] + UNKNOWN
