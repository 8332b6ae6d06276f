"""Writes with kinds and slices, and what the rules make of a pipeline in memory."""

from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.reconciler.reconcile import reconcile
from tests.support import job, pipeline, relation


def rows(**columns):
    return tuple((column, (value,)) for column, value in columns.items())


def writer(name, kind, after="", table="t", where=(), commits_early=False, **details):
    write = Access(relation(table), "write", kind, where, commits_early=commits_early)
    return job(name, after, accesses=(write,), **details)


def findings_in(*jobs, **details):
    return reconcile(graphs_of(pipeline(*jobs, **details)), {"order-only-edge": "off"})


def found(*jobs, **details):
    return [(finding.rule, finding.job, finding.severity) for finding in findings_in(*jobs, **details)]
