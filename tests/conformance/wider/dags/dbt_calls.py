# Every way to call dbt builds the same models.
# job: dbt_calls:bash_lines writes=ch_a,ch_b known
# job: dbt_calls:uvx writes=ch_a known
# job: dbt_calls:script writes=ch_a known
# job: dbt_calls:taskflow writes=ch_a,ch_b known
# job: dbt_calls:pod writes=ch_a known
# job: dbt_calls:pod_shell writes=ch_a known
# job: dbt_calls:docker writes=ch_a known
# job: dbt_calls:runner writes=ch_a known
# job: dbt_calls:process writes=ch_a known
# job: dbt_calls:mapped writes=ch_a,ga_a known
# job: dbt_calls:from_params writes=ch_a known
# job: dbt_calls:cloud_described writes=ch_a known
# job: dbt_calls:cloud writes= unknown
# job: dbt_calls:from_xcom writes= unknown
# job: dbt_calls:other_image writes= unknown
# job: dbt_calls:deps writes= none
import subprocess
from functools import partial

from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.providers.dbt.cloud.operators.dbt import DbtCloudRunJobOperator
from airflow.providers.docker.operators.docker import DockerOperator
from airflow_compat import BASE, DAG, BashOperator, PythonOperator, dbt, task

LINES = """
set -e
export DBT_PROFILES_DIR=/opt/warehouse
dbt deps && dbt --no-use-colors --log-format json run \\
    --selector first_two --vars '{"day": "{{ ds }}"}' 2>&1 | tee /tmp/log
"""


def run_model(model):
    subprocess.run(["dbt", "run", "--select", model], check=True)


@task.bash
def taskflow(*models, full=False):
    arguments = ["--select", " ".join(models)]
    if full:
        arguments.append("--full-refresh")
    return f"dbt run {' '.join(arguments)}"


@task
def runner():
    from dbt.cli.main import dbtRunner

    dbtRunner().invoke(["run", "-s", "ch_a"])


with DAG("dbt_calls", schedule=None, params={"model": "ch_a"}, **BASE):
    BashOperator(task_id="bash_lines", bash_command=LINES)
    BashOperator(task_id="uvx", bash_command="uvx --from dbt-core --with dbt-duckdb dbt run -s $M", env={"M": "ch_a"})
    BashOperator(task_id="script", bash_command="/opt/airflow/dags/scripts/build.sh ch_a ")
    taskflow("ch_a", "ch_b")
    KubernetesPodOperator(task_id="pod", image="registry/analytics:1", arguments=["build", "--select", "ch_a"])
    KubernetesPodOperator(task_id="pod_shell", image="tools", cmds=["bash", "-cx"], arguments=["dbt run -s ch_a"])
    KubernetesPodOperator(task_id="other_image", image="tools")
    DockerOperator(task_id="docker", image="dbt-duckdb", command="run -m ch_a")
    runner()
    PythonOperator(task_id="process", python_callable=partial(run_model, "ch_a"))
    BashOperator.partial(task_id="mapped").expand(bash_command=["dbt run -s ch_a", "dbt run -s ga_a"])
    dbt("from_params", "run -s {{ dag_run.conf.get('model', params.model) }}")
    dbt("from_xcom", "run -s {{ ti.xcom_pull('taskflow') }}")
    dbt("deps", "deps")
    DbtCloudRunJobOperator(task_id="cloud", job_id=7)
    DbtCloudRunJobOperator(task_id="cloud_described", job_id=8)
