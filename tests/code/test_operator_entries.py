"""Holds operators.yml against the source of the installed providers, which is read and not imported."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from dbt_lineage_guard.code.descriptions import built_in, names_match
from dbt_lineage_guard.code.fields import FIELD

PACKAGES = ("airflow", "airflow_dbt_python", "fivetran_provider_async")
# Their providers are not among the test requirements, or have dropped them.
NOT_INSTALLED = {
    *("AzureContainerInstancesOperator", "LocalFilesystemToWasbOperator", "WasbBlobSensor", "WasbPrefixSensor"),
    *("HiveOperator", "HivePartitionSensor", "NamedHivePartitionSensor", "SparkSqlOperator", "SparkSubmitOperator"),
    *(
        "MsSqlOperator",
        "MySqlOperator",
        "PostgresOperator",
        "RedshiftSQLOperator",
        "SnowflakeOperator",
        "TrinoOperator",
    ),
    *("BigQueryCreateEmptyTableOperator", "BigQueryCreateExternalTableOperator", "BigQueryExecuteQueryOperator"),
    *("S3ToMySqlOperator", "S3ToSnowflakeOperator", "SFTPOperator", "PublishReportOperator"),
}
# Fields that are no attributes of the class itself.
GIVEN = {"return", "deferrable", "pod_template_dict"}


class Classes:
    def __init__(self, pythons):
        code = "import sysconfig; print(sysconfig.get_path('purelib'))"
        folders = [Path(subprocess.check_output([python, "-c", code], text=True).strip()) for python in pythons]
        self.files = {}
        for folder in folders:
            for file in (file for package in PACKAGES for file in (folder / package).rglob("*.py")):
                module = ".".join(file.relative_to(folder).with_suffix("").parts)
                if re.search("operator|sensor|transfer|decorator", module):
                    for name in re.findall(r"^class (\w+)", file.read_text(encoding="utf-8"), re.MULTILINE):
                        self.files.setdefault(name, []).append((f"{module}.{name}", file))

    def matching(self, key):
        return [
            (name, file) for name, found in self.files.items() for dotted, file in found if names_match(key, dotted)
        ]

    def attributes(self, name, file, *, below=()):
        """Those that the class or one of its bases stores on an instance."""
        found, bases = own_attributes(name, file)
        for base in bases:
            for _, path in self.files.get(base, ()) if base not in below else ():
                found = found | self.attributes(base, path, below=(*below, base))
        return found


@cache
def own_attributes(name, file):
    source = re.search(
        rf"^class {name}\b.*?(?=^class |^def |^@|\Z)", file.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )[0]
    bases = re.match(r"class \w+\(([^)]*)", source)
    return set(
        re.findall(r"self\.(\w+)(?::[^=\n]+|, self\.\w+)? =", source) + re.findall(r", self\.(\w+) =", source)
    ), re.findall(r"\w+", bases[1] if bases else "")


def fields_in(entry):
    """Each field that the entry needs, as the attributes of which it must have one."""
    for case in (entry, *entry.cases):
        conditions = [condition for condition in (case.when, case.only_starts) if isinstance(condition, dict)]
        expressions = [
            *(found[0] for found in FIELD.findall(repr(case))),
            *(key for keys in conditions for key in keys),
        ]
        yield from ({path.partition(".")[0] for path in expression.split("|")} for expression in expressions)


@pytest.mark.slow
def test_every_entry_names_a_class_and_attributes_that_exist(airflow2):
    classes, faults = Classes([sys.executable, airflow2]), []
    for key, entry in built_in("operators").items():
        found, name = classes.matching(key), key.rpartition(".")[2]
        if not found and name not in NOT_INSTALLED and not key.startswith("airflow_dbt."):
            faults.append(f"{key}: no such class")
        stored = {attribute for pair in found for attribute in classes.attributes(*pair)}
        # A base class's entry may name what only its subclasses have.
        if "Base" in name:
            stored |= {"postgres_conn_id"}
        missing = [sorted(choices) for choices in fields_in(entry) if found and not choices & (stored | GIVEN)]
        faults += [f"{key}: no attribute {' or '.join(choices)}" for choices in missing]
    assert not faults, "\n".join(dict.fromkeys(faults))
