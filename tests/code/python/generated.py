"""Writes small random callables, the way people compute the names of tables."""

import random

# Each yields text from the variables s and t (texts), names (a list), options (a mapping) and n (a number).
TEXTS = [
    *("{word}", "{word}", "s", "t", "options['schema']", "options.get({word}, {word})", "names[0]", "names[-1]"),
    *(
        "{text} + '_' + {text}",
        "f'{{s}}_{{t}}'",
        "f'{{t}}_{{n:02d}}'",
        "f'{{s:_>4}}'",
        "'p_%02d' % n",
        "str(s) + str(n)",
    ),
    *(
        "'%s_%s' % ({text}, {text})",
        "'%(schema)s_x' % options",
        "'{{}}_{{}}'.format({text}, n)",
        "'{{1}}_{{0}}'.format(s, t)",
    ),
    *("'{{schema}}_v'.format(**options)", "'{{0[0]}}{{k:03}}'.format(names, k=n)", "({text}).upper().lower()"),
    *(
        "({text}).replace('a', 'e')",
        "({text}).split('_')[0] + 'x'",
        "({text}).rsplit('_', 1)[-1].join('tt')",
        "({text})[:2]",
    ),
    *("'r' + ({text})[::-1]", "({text}).partition('_')[0] + 'p'", "'z' + str(n).zfill(3)", "'_'.join({list})"),
    *("sorted({list})[0]", "sorted({list}, key=len, reverse=True)[0]", "max({list})", "min({list}, key=len)"),
    *("({text} if {test} else {text})", "(options.get('none') or {text})", "(s and t)", "next(iter({list}))"),
    *(
        "next((x for x in {list} if {test}), {word})",
        "suffixed({text})",
        "suffixed({text}, ending={word})",
        "(lambda x=t: x + 'l')()",
    ),
    *(
        "Table({text}).name",
        "Table({text}, {word}).full()",
        "Archive({text}).full()",
        "Job(table={text}).target",
        "Kind.DAILY.value",
    ),
    *("Kind('weekly').name.lower()", "re.sub('[aeiou]', 'o', {text})", "re.match('(.)(.*)', {text}).group(1) + 'm'"),
    *(
        "string.Template('${{a}}_t').substitute(a={text})",
        "json.loads(json.dumps(options))['schema']",
        "pick({list}, {number})",
    ),
    *(
        "os.path.splitext(os.path.basename('q/' + {text} + '.sql'))[0]",
        "functools.partial(suffixed, ending='q')({text})",
    ),
    *(
        "f'd{{datetime.date(2024, 3, 1) - datetime.timedelta(days=n):%m%d}}'",
        "dict(zip(names, reversed(names)))[names[0]]",
    ),
    *(
        "decorated({text})",
        "SETTINGS['layer']",
        "getattr(Table(s), 'missing', {word})",
        "os.environ.get('STAGE', 'dev')",
    ),
]
LISTS = [
    *(
        "names",
        "names",
        "[{text}, {text}]",
        "({text}, {word})",
        "names + [{text}]",
        "[*names, {word}]",
        "names[:2]",
        "names[::-1]",
    ),
    *(
        "sorted({list})",
        "list(reversed({list}))",
        "list(options.values())",
        "sorted(options)",
        "[x + 'c' for x in {list}]",
    ),
    *(
        "[x for x in {list} if x != {word}] or [{word}]",
        "sorted(set({list}) | {{{word}}})",
        "list(map(suffixed, {list}))",
    ),
    *(
        "[f'{{x}}{{i}}' for i, x in enumerate({list}, 1)]",
        "[a + b for a, b in zip({list}, {list})]",
        "list(numbered({text}))",
    ),
    *("list(filter(lambda x: len(x) > 1, {list})) + [{word}]", "'a,bb,c'.split(',')", "[k.value for k in Kind]"),
    *(
        "list(dict.fromkeys({list}))",
        "list(itertools.chain({list}, [{word}]))",
        "[f'n{{i}}' for i in range(n % 3 + 1)]",
    ),
]
NUMBERS = [
    "1",
    "2",
    "3",
    "n",
    "n + 1",
    "n * 2 % 5",
    "len(names)",
    "len({text})",
    "int('4')",
    "7 // 2",
    "sum([n, 1])",
    "abs(n - 3)",
]
TESTS = [
    *(
        "first",
        "not first",
        "second",
        "first and {test}",
        "{test} or second",
        "n > {number}",
        "1 < n <= 3",
        "s == {word}",
    ),
    *(
        "{text} in names",
        "{word} not in options",
        "t.startswith('a')",
        "len(names) > 2",
        "isinstance(s, str)",
        "not names[2:]",
    ),
    *("any(x == {word} for x in names)", "all(len(x) < 3 for x in names)", "options.get('none') is None", "'_' in t"),
]
SIMPLE = [
    *["read({text})", "write({text})", "hook.run(f'insert into out.{{s}} select * from src.{{t}}')"] * 3,
    *("hook.run(autocommit=True, sql='delete from out.' + {text})", "hook.insert_rows(rows=[], table='out.' + {text})"),
    *("s = {text}", "t = {text}", "s, t = t, {text}", "s, *rest = {list}", "t += {word}", "n = {number}", "n += 1"),
    *(
        "names = list({list})",
        "names.append({text})",
        "names.extend({list})",
        "names.insert(0, {text})",
        "names += [{text}]",
    ),
    *(
        "names.sort()",
        "names.reverse()",
        "names[0] = {text}",
        "alias = names; alias.append({text})",
        "add_to(names, {text})",
    ),
    *("names.append({word}); t = names.pop(0)", "copy.copy(names).append({word})", "options[{word}] = {text}"),
    *(
        "options.update(schema={text})",
        "options.setdefault({word}, {text})",
        "options.pop({word}, None)",
        "choose(options, {text})",
    ),
    *(
        "options = {{**options, 'schema': {text}}}",
        "load(**options)",
        "load(*names[:1], ending={word})",
        "set_layer({text})",
    ),
    *(
        "box.name = {text}",
        "box.rename({text})",
        "write(box.full())",
        "[read(x) for x in {list}]",
        "maybe_rename(box, {test})",
    ),
]
BLOCKS = [
    *("if {test}:\n{block}", "if {test}:\n{block}\nelse:\n{block}", "if {test}:\n{block}\nelif {test}:\n{block}"),
    *("for t in list({list}):\n{block}", "for s, t in list(options.items()):\n{block}", "if {test}:\n    return"),
    "for t in list({list}):\n    if {test}:\n        continue\n{block}",
    "for t in list({list}):\n    if {test}:\n        break\n{block}\nelse:\n{block}",
    "count = 0\nwhile count < 2:\n    count += 1\n    write(f'w{{count}}')",
    "try:\n    t = options[{word}]\nexcept KeyError:\n{block}",
    "try:\n{block}\nfinally:\n{block}",
    "try:\n    check({test})\n    s = {word}\nexcept ValueError:\n{block}",
    "with layer({text}) as t:\n{block}",
    "match s:\n    case 'a' | 'bb':\n        t = {text}\n    case other:\n        t = other + 'o'",
    "def inner():\n    nonlocal t\n    t = {text}\ninner()",
]
WORDS = ["'a'", "'bb'", "'c'", "'orders'", "'d_e'"]

HEAD = """
import contextlib, copy, dataclasses, datetime, enum, functools, itertools, json, os, re, string
from airflow.providers.postgres.hooks.postgres import PostgresHook
SETTINGS = {"layer": "raw"}
class Kind(enum.Enum):
    DAILY = "daily"
    WEEKLY = "weekly"
class Table:
    prefix = "tb"
    def __init__(self, name, ending="x"):
        self.name, self.ending = name, ending
    def full(self):
        return f"{self.prefix}_{self.name}_{self.ending}"
    def rename(self, name):
        self.name = name
class Archive(Table):
    prefix = "old"
    def full(self):
        return super().full() + "_z"
@dataclasses.dataclass
class Job:
    table: str
    parts: list = dataclasses.field(default_factory=list)
    def __post_init__(self):
        self.parts.append(self.table)
    @property
    def target(self):
        return "j_" + self.parts[-1]
def doubled(function):
    @functools.wraps(function)
    def wrapper(name):
        return function(name + "w")
    return wrapper
@doubled
def decorated(name): return name + "d"
def suffixed(name, ending="s"): return f"{name}_{ending}"
def pick(items, index): return items[index % len(items)]
def add_to(items, item): items.append(item)
def choose(options, name): options["schema"] = name
def set_layer(name): SETTINGS["layer"] = name
def read(name): PostgresHook("wh").get_records(f"select * from src.{name}")
def write(name): PostgresHook("wh").run(f"insert into out.{name} values (1)")
def load(schema, ending="l", **others): write(schema + ending)
def numbered(name):
    for number in (1, 2):
        yield f"{name}{number}"
def maybe_rename(box, leave):
    if leave:
        return
    box.name = "renamed"
def check(fails):
    if fails:
        raise ValueError
@contextlib.contextmanager
def layer(name):
    before = SETTINGS["layer"]
    SETTINGS["layer"] = name
    try:
        yield name + "y"
    finally:
        SETTINGS["layer"] = before
def work(**context):
    first, second = context["ti"].xcom_pull("first") is None, context["ti"].xcom_pull("second") is None
    hook, box, s, t, n = PostgresHook("wh"), Table("box"), "a", "bb", 2
    names, options = ["c", "a"], {"schema": "core"}
"""


class Choices:
    """Fills each `{kind}` of a template with a random piece of that kind."""

    def __init__(self, chance, depth):
        self.chance, self.depth = chance, depth

    def __getitem__(self, kind):
        if kind == "block":
            return block(self.chance, self.depth, self.chance.randint(1, 2))
        forms = {"text": TEXTS, "list": LISTS, "number": NUMBERS, "test": TESTS, "word": WORDS}[kind]
        forms = forms if self.depth < 3 else [form for form in forms if "{" not in form]
        return self.chance.choice(forms).format_map(Choices(self.chance, self.depth + 1))


def block(chance, depth, length):
    forms = (chance.choice(BLOCKS if depth < 2 and chance.random() < 0.3 else SIMPLE) for _ in range(length))
    statements = [form.format_map(Choices(chance, depth + 1)) for form in forms]
    return "\n".join(f"    {line}" for statement in statements for line in statement.splitlines())


def callable_source(seed):
    chance = random.Random(seed)
    ending = chance.choice(["write(s + t)", "[read(x) for x in names]", "load(**options)", "write(box.full())"])
    return f"{HEAD}{block(chance, 0, chance.randint(2, 6))}\n    {ending}\n"
