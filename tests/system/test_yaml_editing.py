import difflib
import itertools

import pytest

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.yaml_editing import Edit, edited
from dbt_lineage_guard.system.yaml_files import parse_yaml

DOCUMENTS = [
    "",
    "# only a comment",
    "a:\n",
    "a:   # soon\n\n# below\nz: 1",
    "a: ~\n",
    "---\na:\n    list:\n    -   one  # first\n    # between\n    - two\n\n    # after\nz:  'é📦'\n",
    "a:\n  list: one  # alone\n  map:\n    k: |\n      text\n      # of its own\n\nz: 1\n",
    "a:\n  list:\n  map:\n",
    "a: {list: [one, two,], map: {}}  # in brackets\n",
    "a: {\n  list: [\n    one,  # first\n  ],\n  map: {k: }\n}\n",
    "a:\n  list:\n    - {k: v}\n    - k: v\n      l:\n",
    '{"a": {"list": [], "map": {"k": 1}}}',
    "z: &shared {k: v}\na:\n  other: *shared\n",
]
EDITS = [
    Edit(("a", "list"), "no", "append"),
    Edit(("a", "list"), {"relation": "raw.*"}, "prepend", "why\nso"),
    Edit(("a", "map", "/new key"), "010", comment="why"),
    Edit(("top",), {"k": True}, "append"),
]


@pytest.mark.parametrize(("text", "edit"), list(itertools.product(DOCUMENTS, EDITS)))
def test_an_edit_only_adds(text, edit):
    result = edited(text, edit, "f")
    value = parse_yaml(result, "f")
    for key in edit.keys:
        value = value[key]
    assert (value if edit.how == "set" else value[-1 if edit.how == "append" else 0]) == edit.value
    changes = difflib.SequenceMatcher(None, text.replace("~", ""), result, autojunk=False).get_opcodes()
    assert {change[0] for change in changes} <= {"equal", "insert"}


def test_a_value_that_is_shared_is_refused():
    with pytest.raises(InputError, match=r"f: was left as it is, since `a\.k` is shared"):
        edited("z: &shared {j: v}\na: *shared\n", Edit(("a", "k"), 1), "f")
