import subprocess
import sys

from dbt_lineage_guard.features.check import base_imports
from tests.support import write

# As setuptools installs a package whose folder is not simply put on the path.
EDITABLE = """
    import sys
    from importlib.machinery import PathFinder

    class Finder:
        @classmethod
        def find_spec(cls, name, path=None, target=None):
            return PathFinder.find_spec(name, ["top/lib"]) if name in ("mapped", "added") else None

    sys.meta_path.append(Finder)
    """


def test_modules_of_the_repository_come_from_the_copy_however_they_were_installed(tmp_path):
    paths = ("src/plain.py", "lib/mapped/__init__.py", "lib/mapped/inner.py")
    write(tmp_path, {f"{side}/{path}": f"side = {side!r}" for side in ("top", "copy") for path in paths})
    write(tmp_path, {"top/lib/added.py": "", "__editable___finder.py": EDITABLE})
    script = f"""
import os, runpy, sys, __editable___finder
sys.path.append("top/src")
runpy.run_path({base_imports.__file__!r})["import_from_the_copy"](os.path.abspath("top"), os.path.abspath("copy"))
import plain, mapped.inner
print(plain.side, mapped.side, mapped.inner.side)
import added
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "copy copy copy\n", done.stderr
    assert "No module named 'added'" in done.stderr
