"""Makes a freshness gate from the call of a dbt task, so that it has the same image, profile and environment."""

import ast
import re
from collections.abc import Sequence

from dbt_lineage_guard.features.fixes.changes import AddFreshnessGate
from dbt_lineage_guard.features.fixes.edits.source_text import NoSafeEditError, SourceText, literal
from dbt_lineage_guard.model.pipeline import Job

_VERBS = ("build", "run", "snapshot")
_KEPT_OPTIONS = ("--target", "-t", "--profile", "--profiles-dir", "--project-dir", "--vars")
# These are about the other task's own work.
_NOT_COPIED = ("outlets", "inlets", "trigger_rule", "on_success_callback", "task_group", "doc", "doc_md")
# Only what prepares the shell may come before dbt, since the gate runs it too.
_PREPARATION = r"\s*(?:(?:cd|export|source|set|\.|dbt deps|dbt clean)(?: [^;&|\n]*)?(?:&&|;|\n)\s*)*"
_COMMAND = re.compile(
    rf"(?P<before>[a-zA-Z]*(?P<quote>\"\"\"|'''|\"|')(?:{_PREPARATION}[^;&|\n]*?(?:\bdbt|\}})(?: +-[\w-]+)* +)?)"
    rf"(?:{'|'.join(_VERBS)})(?P<options>(?: [^;&|\n]*?)?)(?P<after>\s*(?P=quote))"
)
_OPTION = re.compile(rf"""(?<= )(?:{"|".join(_KEPT_OPTIONS)})[= ](?:'[^']*'|"[^"]*"|\{{\{{.*?\}}\}}+|\S)+""")


def gate_call(source: SourceText, call: ast.Call, job: Job, change: AddFreshnessGate) -> str:
    """The call's own text, with another id and another dbt command."""
    words = ["source", "freshness", "--select", *change.gate.selectors]
    if not all(re.fullmatch(r"[\w:.-]+", word, re.ASCII) for word in words) or job.instance_count != 1:
        raise NoSafeEditError("its dbt command cannot be copied")
    given: list[tuple[str | None, ast.expr]] = [(None, argument) for argument in call.args]
    given += [(keyword.arg or "**", keyword.value) for keyword in call.keywords if keyword.arg not in _NOT_COPIED]
    short = job.task.rpartition(".")[2]
    named = next((node for name, node in given if name == "task_id" or (not name and _is_text(node, short))), None)
    commands = {node: text for _, node in given if node is not named and (text := _command(node, words, source))}
    if named is None or len(commands) != 1 or len(job.dbt_verbs) != 1:
        raise NoSafeEditError(f"the dbt command of {job.task} is not written out in its call")
    [(old, new)] = commands.items()
    _refuse_lost_options(job, source.text_of(old), new)
    texts = commands | {named: literal(change.task)}
    prefixes: dict[str | None, str] = {None: "", "**": "**"}
    lines = [f"{prefixes.get(name, f'{name}=')}{texts.get(node) or source.text_of(node)}" for name, node in given]
    if any("\n" in line and not _can_be_moved(node) for line, (_, node) in zip(lines, given, strict=True)):
        raise NoSafeEditError(f"the call of {job.task} holds a text of several lines")
    moved = (_realigned(line) for line in lines)
    return "\n".join([f"{source.text_of(call.func)}(", *(f"    {line}," for line in moved), ")"])


def _is_text(node: ast.expr, *texts: str) -> bool:
    return isinstance(node, ast.Constant) and node.value in texts


def _command(node: ast.expr, words: Sequence[str], source: SourceText) -> str | None:
    if isinstance(node, (ast.Constant, ast.JoinedStr)):
        found = _COMMAND.fullmatch(source.text_of(node))
        if found is None:
            return None
        text = "".join([found["before"], " ".join([*words, *_OPTION.findall(found["options"])]), found["after"]])
        return text if "{" in text or text[0] != "f" else text[1:]
    if not isinstance(node, ast.List):
        return None
    items = [source.text_of(item) for item in node.elts]
    verb = next((index for index, item in enumerate(node.elts) if _is_text(item, *_VERBS)), None)
    if verb is None:  # Such as ["bash", "-c", "dbt run"].
        last = _command(node.elts[-1], words, source) if items else None
        return last and f"[{', '.join([*items[:-1], last])}]"
    options = (index for index in range(verb, len(items)) if _is_text(node.elts[index], *_KEPT_OPTIONS))
    kept = [item for index in options for item in items[index : index + 2]]
    return f"[{', '.join([*items[:verb], *map(literal, words), *kept])}]"


def _refuse_lost_options(job: Job, old: str, new: str) -> None:
    """An option that comes from a variable would be dropped with the selection, and the gate would ask elsewhere."""
    command = job.dbt_command
    is_computed = "{" in old or "*" in old or "=" in old
    if (
        command
        and is_computed
        and (
            (command.target and not re.search(r"-t\b|--target", new))
            or (command.profiles_dir and "profiles" not in new.lower())
        )
    ):
        raise NoSafeEditError(f"the options of the dbt command of {job.task} cannot be copied")


def _can_be_moved(node: ast.expr) -> bool:
    texts = (part for part in ast.walk(node) if isinstance(part, (ast.Constant, ast.JoinedStr)))
    return all(text.lineno == text.end_lineno for text in texts)


def _realigned(argument: str) -> str:
    """Its further lines, indented for a call at the margin."""
    first, *others = argument.splitlines()
    margin = min((len(line) - len(line.lstrip()) for line in others if line.strip()), default=0)
    return "\n".join([first, *(f"    {line[margin:]}" for line in others)])
