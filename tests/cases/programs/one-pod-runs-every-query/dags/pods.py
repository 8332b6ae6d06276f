from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator


class QueryPod(KubernetesPodOperator):
    def __init__(self, **kwargs):
        super().__init__(image="queries", **kwargs)


def query(dataset, table):
    options = [f"--dataset_id={dataset}", f"--destination_table={table}"]
    return QueryPod(task_id=table, arguments=["query", *options, f"sql/shop_main/{dataset}/{table}/query.sql"])
