"""Bash is the judge: random scripts run for real, with a psql that records the tables that it is given.

Set SHELL_SCRIPTS for another number of scripts.
"""

import itertools
import os
import random
import re
import shutil
import subprocess

import pytest

from dbt_lineage_guard.model.evidence import ShellCall, SqlUse
from dbt_lineage_guard.model.names import is_unknown
from tests.project.following import follow

COUNT = int(os.environ.get("SHELL_SCRIPTS", "150"))
PSQL = """#!/bin/sh
case $1 in
  -c) printf '%s\\n' "$2" ;;
  -f) cat "$2" ;;
  *) cat ;;
esac >> "$RECORD"
"""
FILES = {
    "sql/first.sql": "select * from raw.first_file;\n",
    "sql/second.sql": "select * from raw.second_file;\n",
    "sql/template.txt": "select * from raw.NAME_filled;\n",
    "names.txt": "north\nsouth\n",
    "bin/load.sh": '#!/bin/bash\nname=$1; shift\npsql -c "select * from raw.${name}_$#"\n',
    "bin/beside.sh": '#!/bin/bash\ncd "$(dirname "$0")/../sql"\npsql -f second.sql\n',
    "bin/settings.sh": 'a=sourced\nreport() { psql -c "select * from raw.report_$1"; }\n',
}
WORDS = ("orders", "users", "day_1", "eu", "us_east", "x")
NAMES = ("a", "b", "c")
FLAGS = ("FIRST_FLAG", "SECOND_FLAG")

# Each capital letter in angle brackets is filled at random: a Value, a Word, a Name, a Condition, Statements.
VALUES = (
    *("<W>", "<W>", "${<N>}", "${<N>}", "${<N>}_<W>", "${<N>:-<W>}", "${<N>:+<W>}", "${<N>%_*}", "${<N>%%_*}"),
    *("${<N>#*_}", "${<N>##*s}", "${<N>/_/x}", "${<N>//s/z}", "${<N>^^}", "${<N>:1:3}", "${<N>: -2}", "n${#<N>}"),
    *("$(echo <W>)", "`echo $<N>`", "$(printf '%s_%s' <W> \"$<N>\")", "$(echo $<N> | tr a-z A-Z)", "${list[0]}"),
    *("$(basename /data/<W>.csv .csv)", "$(echo $<N> | cut -d_ -f1)", "n$((n + 1))", "n$((n * 2 % 3))", "${list[-1]}"),
    *("n${#list[@]}", "$(echo $<N> | sed 's/e/a/g')", "${<N>/#o/p}", "${map[k]}", "$<N>"),
)
CONDITIONS = (
    *('[ "$<N>" = <W> ]', '[ "$<N>" != "$<N>" ]', "[[ $<N> == *s ]]", '[ -z "$<N>" ]', "[ $n -gt 1 ]", "true"),
    *("[[ $<N> == o* || $n -eq 0 ]]", "false", "(( n < 2 ))", '! [ "$<N>" = <W> ]', 'test -n "$<N>"'),
    *('[ "$<N>" = <W> -o "$<N>" = <W> ]', '[ -n "$FIRST_FLAG" ]', '[ "$SECOND_FLAG" = on ]'),
)
SIMPLE = (
    *('psql -c "select * from raw.t<V>"',) * 5,
    *("<N>=<V>", '<N>="<V>"', "<N>=<V>", "<N>+=_<W>", "export <N>=<V>", "n=$((n + 1))", "list+=(<W>)", "map[k]=<V>"),
    *("psql <<END\nselect * from raw.t<V>;\nEND", "psql <<'END'\nselect * from raw.t$a;\nEND"),
    *("cat <<END | psql\n  select 'it' from raw.t<V>, raw.u<V>;\nEND", 'psql <<< "select * from raw.t<V>"'),
    *('echo "select * from raw.t<V>" | psql', "psql -f sql/first.sql", "psql < sql/second.sql > /dev/null"),
    *("cat sql/first.sql | psql 2>&1", "bash bin/load.sh t<V> <W>", "bin/beside.sh", ". bin/settings.sh; report <V>"),
    *('echo "select * from raw.t<V>" > made.sql; psql -f made.sql', "work <W> t<V>", "<N>=$(pick <W>)"),
    *('sed "s/NAME/t<V>/" sql/template.txt | psql', "<N>=<W> bash -c 'psql -c \"select * from raw.t$<N>\"'"),
    *("printf '%s\\n' <W> <W> | xargs -I{} psql -c 'select * from raw.{}'", 'eval "<N>=<W>"'),
    *('for f in sql/*.sql; do psql -f "$f"; done', "find sql -name '*.sql' -exec psql -f {} \\;"),
    *(
        'timeout 60 psql \\\n  -c "select * from raw.t<V>"',
        'IFS=, read -r <N> <N> <<< "<W>,<W>"',
        ": # psql -c 'raw.no'",
    ),
    *("psql -c 'select * from raw.t'\"<V>\"", "set -- <W> <W>; shift; <N>=$1", "(cd sql && psql -f first.sql)"),
)
COMPOUND = (
    *("if <C>; then\n<S>\nfi", "if <C>; then\n<S>\nelif <C>; then\n<S>\nelse\n<S>\nfi", "<C> && {\n<S>\n}"),
    *("<C> || {\n<S>\n}", "for <N> in <W> <W>; do\n<S>\ndone", 'for <N> in "${list[@]}"; do\n<S>\ndone', "(\n<S>\n)"),
    *("for <N> in t{1..2} {<W>,<W>}_z; do\n<C> && continue\n<S>\ndone", "for <N> in $(seq 2); do\n<S>\ndone"),
    *("for <N> in <W> <W> <W>; do\n<S>\nif <C>; then break; fi\ndone", "while read -r <N>; do\n<S>\ndone < names.txt"),
    *("case $<N> in\n  orders|users)\n<S>\n;;\n  *_*)\n<S>\n;;\n  *)\n<S>\n;;\nesac", "if <C>; then exit 0; fi"),
    *("for ((<I>=0; <I><2; <I>++)); do\n<S>\ndone", "<I>=0\nwhile [ $<I> -lt 2 ]; do\n<I>=$((<I>+1))\n<S>\ndone"),
    "cat names.txt | while read <N>; do\n<S>\ndone",
)
START = """export a=orders b=us_east c=x
n=0; list=(eu users); declare -A map=([k]=mapped)
work() { local a=$1; [ "$a" = eu ] && return; psql -c "select * from raw.${a}_$2"; b=$a; }
pick() { case $1 in orders) echo sales ;; *) echo "other_$1" ;; esac; }
"""


def random_script(chance):
    def statements(depth):
        kinds = (COMPOUND if depth < 2 and chance.random() < 0.4 else SIMPLE for _ in range(chance.randint(1, 3)))
        return "\n".join(filled(chance.choice(kind), depth) for kind in kinds)

    def filled(template, depth):
        def part(found):
            choices = {"V": VALUES, "W": WORDS, "N": NAMES, "C": CONDITIONS, "I": [f"i{depth}"]}
            return statements(depth + 1) if found[1] == "S" else filled(chance.choice(choices[found[1]]), depth)

        return re.sub(r"<([VWNCSI])>", part, template)

    return f'{START}{statements(0)}\n{statements(0)}\npsql -c "select * from raw.last_${{a}}_$b"\n'


def tables_in(text):
    return set(re.findall(r"raw\.[\w$]+", text))


def tables_by_bash(script, folder):
    """On every way that the task's environment can decide."""
    record = folder / "record"
    record.write_text("")
    flags = [flag for flag in FLAGS if flag in script]
    for values in itertools.product(("", "on"), repeat=len(flags)):
        environment = {
            "PATH": f"{folder}/tools:{os.defpath}",
            "RECORD": str(record),
            **dict(zip(flags, values, strict=True)),
        }
        subprocess.run(
            ["bash", "-c", script],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    return tables_in(record.read_text())


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
def test_a_script_that_is_understood_has_exactly_the_tables_that_bash_gives(tmp_path):
    for path, text in {**FILES, "tools/psql": PSQL}.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
        (tmp_path / path).chmod(0o755)
    understood, wrong = 0, []
    for seed in range(COUNT):
        script = random_script(random.Random(seed))
        clues = follow(ShellCall(script), FILES)
        if all(isinstance(clue, SqlUse) and not is_unknown(clue.text) for clue in clues):
            understood += 1
            difference = tables_in("\n".join(clue.text for clue in clues)) ^ tables_by_bash(script, tmp_path)
            wrong += [f"seed {seed}: {sorted(difference)}\n{script.removeprefix(START)}"] * bool(difference)
    print(f"{understood} of {COUNT} understood, {len(wrong)} wrong")
    assert not wrong, "\n".join(sorted(wrong, key=len)[:5])
    assert understood >= 0.9 * COUNT
