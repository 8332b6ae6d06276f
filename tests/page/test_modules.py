from graphlib import CycleError

import pytest

from dbt_lineage_guard.page.modules import joined_modules
from tests.support import write


def test_a_module_comes_once_and_after_all_that_it_imports(tmp_path):
    files = {
        "main.js": 'import { view } from "./views/one.js";\nimport {\n  a,\n  b,\n} from "./base.js";\nview(a, b);\n',
        "views/one.js": 'import { a } from "../base.js";\nexport async function view() {}\n',
        "base.js": "export const a = 1;\nexport class b {}\nconst hidden = 2;\n",
        "unused.js": "export const unused = 3;\n",
    }
    script = joined_modules(write(tmp_path, files), "main.js")
    assert script.index("const a = 1") < script.index("async function view") < script.index("view(a, b)")
    assert script.count("return { a, b };") == 1
    assert 'const { a } = $modules["base.js"];' in script
    assert "unused" not in script


@pytest.mark.parametrize(
    "statement",
    [
        'import * as base from "./base.js";',
        'import { a as b } from "./base.js";',
        'import { a } from "a-package";',
        "export default 1;",
        "export let a = 1;",
        'export { a } from "./base.js";',
    ],
)
def test_other_forms_are_refused_with_the_files_name(tmp_path, statement):
    with pytest.raises(ValueError, match=r"main\.js: this form of import or export"):
        joined_modules(write(tmp_path, {"main.js": statement}), "main.js")


def test_a_cycle_is_refused(tmp_path):
    write(tmp_path, {"a.js": 'import { b } from "./b.js";', "b.js": 'import { a } from "./a.js";'})
    with pytest.raises(CycleError):
        joined_modules(tmp_path, "a.js")
