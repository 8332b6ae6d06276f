"""The patch for some edits, without the secrets that lie near them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_CONTEXT_LINES = 3
_Step = tuple[str, int, int, int, int]


class Patch(NamedTuple):
    text: str
    # The files in which a line had to be masked, so that `git apply` will not take their part.
    masked: tuple[str, ...]


def patch_for(
    files: Mapping[str, bytes | None], read: Callable[[str], bytes | None], mask: Callable[[str, str], str]
) -> Patch:
    """`mask` gives a file's text without secrets. Context with a secret is left out where the patch can do without."""
    parts, masked = [], []
    for path, data in sorted(files.items()):
        before = read(path)
        old, new = _lines(before), _lines(data)
        shown_old, shown_new = (_masked_lines(lines, path, mask) for lines in (old, new))
        hunks = SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(_CONTEXT_LINES)
        steps = [_without_secret_context(list(hunk), old, shown_old) for hunk in hunks]
        text = "".join(line for hunk in steps for line in _hunk_lines(hunk, shown_old, shown_new))
        if text != "".join(line for hunk in steps for line in _hunk_lines(hunk, old, new)):
            masked.append(path)
        names = ("/dev/null" if content is None else f"{side}/{path}" for side, content in (("a", before), ("b", data)))
        parts += ["--- {}\n+++ {}\n".format(*names), text] if text else []
    return Patch("".join(parts), tuple(masked))


def _lines(data: bytes | None) -> list[str]:
    return [line.decode(errors="replace") for line in (data or b"").splitlines(keepends=True)]


def _masked_lines(lines: list[str], path: str, mask: Callable[[str, str], str]) -> list[str]:
    start = "\ufeff" if lines and lines[0].startswith("\ufeff") else ""
    masked = _lines((start + mask(path, "".join(lines).removeprefix(start))).encode())
    if len(masked) == len(lines):
        return masked
    # A secret of several lines has become one.
    kept = set(masked)
    return [line if line in kept else "...\n" for line in lines]


def _without_secret_context(hunk: list[_Step], old: Sequence[str], shown: Sequence[str]) -> list[_Step]:
    kind, start, end, new_start, new_end = hunk[0]
    if kind == "equal":
        cut = max((index + 1 - start for index in range(start, end) if old[index] != shown[index]), default=0)
        hunk[0] = (kind, start + cut, end, new_start + cut, new_end)
    kind, start, end, new_start, new_end = hunk[-1]
    if kind == "equal":
        # Git takes a hunk with no line after it to be at the end of the file.
        kept = max(1, next((index - start for index in range(start, end) if old[index] != shown[index]), end - start))
        hunk[-1] = (kind, start, start + kept, new_start, new_start + kept)
    return hunk


def _hunk_lines(hunk: Sequence[_Step], old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    yield f"@@ -{_range(hunk[0][1], hunk[-1][2])} +{_range(hunk[0][3], hunk[-1][4])} @@\n"
    for kind, start, end, new_start, new_end in hunk:
        lines = [(" " if kind == "equal" else "-") + line for line in old[start:end]]
        lines += [] if kind == "equal" else [f"+{line}" for line in new[new_start:new_end]]
        yield from (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"
