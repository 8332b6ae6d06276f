"""dbt's command line, as far as it decides what runs."""

from collections.abc import Mapping, Sequence

from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown

WORKING_VERBS = ("build", "run", "seed", "snapshot", "test", "freshness", "run-operation", "retry", "clone")
_IDLE_VERBS = ("clean", "compile", "debug", "deps", "docs", "init", "list", "ls", "parse", "show", "system")
VERBS = (*WORKING_VERBS, *_IDLE_VERBS, "source")

# These take every argument up to the next option.
_LISTS = {
    **dict.fromkeys(("-s", "--select", "-m", "--model", "--models"), "select"),
    "--exclude": "exclude",
    **dict.fromkeys(("--resource-type", "--resource-types"), "resource-types"),
    **dict.fromkeys(("--exclude-resource-type", "--exclude-resource-types"), "exclude-resource-types"),
}
_TAKE_A_VALUE = {
    *("--selector", "--project-dir", "--indirect-selection", "--args", "--vars", "-t", "--target", "--profile"),
    *("--profiles-dir", "--threads", "--target-path", "--state", "--defer-state", "--log-format", "--log-path"),
    *("--log-format-file", "--log-level", "--log-level-file", "--log-file-max-bytes", "--warn-error-options"),
    *("--printer-width", "-r", "--record-timing-info", "-o", "--output", "--event-time-start", "--event-time-end"),
    *("--sql", "--sample", "--packages-install-path", "--partial-parse-file-path", "--openlineage-dbt-job-name"),
}


def dbt_command(
    arguments: Sequence[str], environment: Mapping[str, str] | None = None, folder: str | None = None
) -> DbtCommand | None:
    """The command that follows the word `dbt`, or None if it touches no table."""
    environment = environment or {}
    positional, options = _split(arguments)
    # Before the verb may stand the value of an option that we do not know, or a container's image.
    del positional[: next((i for i, word in enumerate(positional) if word in VERBS), 0)]
    if positional[:1] == ["source"]:
        positional = ["freshness", *positional[2:]]
    verb, *rest = positional or [""]
    if is_unknown(verb):
        return DbtCommand(UNKNOWN, open_ended=True, project_dir=folder)
    if verb not in WORKING_VERBS or {"-h", "--help"} & set(arguments):
        return None

    def from_environment(option: str) -> str | None:
        name = option.upper().replace("-", "_")
        return environment.get(f"DBT_ENGINE_{name}") or environment.get(f"DBT_{name}")

    def values(option: str) -> tuple[str, ...]:
        return tuple(options.get(option) or (from_environment(option) or "").split())

    def last(option: str) -> str | None:
        return options[option][-1] if options.get(option) else None

    def setting(option: str) -> str | None:
        return last(option) or from_environment(option)

    is_refreshed = (from_environment("full-refresh") or "").lower() in ("1", "true", "t", "yes", "y", "on")
    project_dir = setting("project-dir")
    if project_dir and folder and not project_dir.startswith("/"):
        project_dir = f"{folder}/{project_dir}"
    return DbtCommand(
        verb,
        select=tuple(term for text in options.get("select", ()) for term in text.split()),
        exclude=tuple(term for text in options.get("exclude", ()) for term in text.split()),
        selector=last("selector"),
        resource_types=values("resource-types"),
        exclude_resource_types=values("exclude-resource-types"),
        indirect_selection=(values("indirect-selection") or ("eager",))[-1],
        project_dir=project_dir or folder,
        macro=rest[0] if verb == "run-operation" and rest else None,
        macro_args=last("args"),
        vars=last("vars"),
        target=last("t") or setting("target"),
        profile=setting("profile"),
        profiles_dir=last("profiles-dir"),
        environment=tuple(sorted(environment.items())),
        full_refresh=is_refreshed or not {"-f", "--full-refresh"}.isdisjoint(arguments),
        event_time_start=setting("event-time-start"),
        event_time_end=setting("event-time-end"),
        sql=last("sql"),
        open_ended=any(map(is_unknown, rest)),
    )


def _split(arguments: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    positional: list[str] = []
    options: dict[str, list[str]] = {}
    collecting, greedy = positional, True
    for argument in arguments:
        # SQL may start with a comment.
        if not argument.startswith("-") or (argument.startswith("-- ") and collecting is not positional):
            collecting.append(argument)
            collecting = collecting if greedy else positional
            continue
        option, has_value, value = argument.partition("=")
        if argument[:2] in ("-s", "-m", "-t") and option != argument[:2]:  # -sorders
            option, has_value, value = argument[:2], "=", argument[2:]
        collecting, greedy = positional, option in _LISTS
        if greedy or option in _TAKE_A_VALUE:
            values = options.setdefault(_LISTS.get(option, option.lstrip("-")), [])
            values += [value] if has_value else []
            collecting = values if greedy or not has_value else positional
        elif is_unknown(option):
            positional.append(option)
    return positional, options
