"""Feeds mangled inputs to our parsers. For a long run: python -m tests.fuzzing.fuzzer COUNT [SEED [TARGET...]]"""

import random
import re
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from pathlib import Path

from tests.fuzzing.targets import TARGETS

# Well above the product's own limits, and counted in processor time, so that a busy machine is no hang.
_SECONDS_UNTIL_A_HANG = 60
_ODD_CHARACTERS = "\0\t\n\r \x1b\x85\xa0é²İ\u2028\ufeff😀\udc80"
_LONGEST = 50_000


class Hang(BaseException):
    """Not an Exception, which the code under test might catch."""


def mangled(target, chance):
    def pieces():
        return re.findall(r"\w+|\s+|.", chance.choice(target.samples))

    text = pieces()
    for _ in range(chance.choice((1, 1, 1, 2, 3, 8))):
        start = chance.randint(0, len(text))
        end = start + chance.choice((0, 1, 1, 2, 5, 20))
        word = chance.choice(target.words.split())
        text[start:end] = chance.choices(
            [
                [],
                [word],
                [" ", word, " "],
                [chance.choice(_ODD_CHARACTERS)],
                [piece.upper() for piece in text[start:end]],
                pieces()[start:end],
                chance.choices(text or [""], k=2),
                text[start:end] * chance.choice((2, 30, 1500)),
                [word, chance.choice(("", " "))] * chance.choice((30, 1500)),
            ],
            weights=(8, 8, 8, 4, 2, 6, 4, 2, 1),
        )[0]
    return "".join(text)[:_LONGEST]


def outcomes(name, seed, count):
    """Each input with "understood", "refused", or else its traceback."""

    def stop(*_details):
        raise Hang

    target, chance = TARGETS[name], random.Random(f"{name} {seed}")
    handler = signal.signal(signal.SIGPROF, stop)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(count):
            text = mangled(target, chance)
            signal.setitimer(signal.ITIMER_PROF, _SECONDS_UNTIL_A_HANG)
            try:
                outcome = "understood" if target.read(text, Path(folder)) else "refused"
            except (Exception, Hang):
                outcome = traceback.format_exc(limit=-2)
            signal.setitimer(signal.ITIMER_PROF, 0)
            yield text, outcome
    signal.signal(signal.SIGPROF, handler)


def main(count, seed=0, *names):
    totals = Counter()
    for name in names or TARGETS:
        seen = Counter()
        for text, outcome in outcomes(name, seed, int(count) // len(names or TARGETS)):
            kind = outcome if outcome in ("understood", "refused") else "failed"
            if kind == "failed":
                print(f"{name}: {ascii(text)[:400]}\n{ascii(outcome)[-600:]}", flush=True)
            seen[kind] += 1
        print(f"{name}: {dict(seen)}", flush=True)
        totals += seen
    print(f"{totals.total():,} inputs, {totals['failed']} tracebacks or hangs")
    return bool(totals["failed"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
