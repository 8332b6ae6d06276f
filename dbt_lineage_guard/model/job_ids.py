"""A job's id, `dag_id:task_id`. Airflow allows no colon in either part."""

from typing import NewType

JobId = NewType("JobId", str)


def job_id(dag: str, task: str) -> JobId:
    return JobId(f"{dag}:{task}")


def dag_of(job: JobId) -> str:
    return job.partition(":")[0]


def task_of(job: JobId) -> str:
    return job.partition(":")[2]
