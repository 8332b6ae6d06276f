# Hooks, macros, run-time queries and operations read tables too. Tests gate, and a private model stays private.
# expect: missing-dependency dbt_reads:mart hooks_raw.in_hook error
# expect: missing-dependency dbt_reads:mart hooks_raw.in_query error
# expect: missing-dependency dbt_reads:mart hooks_raw.in_macro error
# expect: missing-dependency dbt_reads:operation hooks_raw.in_macro error
# expect: ungated-test gated:early gated.ga_a info
# expect: undeclared-cross-team-read private:peek private.salaries error
# job: dbt_reads:mart reads=in_hook,in_macro,in_query writes=audit,ho_mart known
from airflow_compat import BASE, DAG, dbt, sql

with DAG("dbt_reads", schedule="0 2 * * *", **BASE):
    sql("load", [f"insert into hooks_raw.in_{place} values (1)" for place in ("hook", "query", "macro")])
    dbt("mart", "run -s ho_mart")
    dbt("operation", "run-operation archive --args '{name: in_macro}'")

with DAG("gated", schedule="0 2 * * *", **BASE):
    run = dbt("run", "run -s ga_a")
    run >> dbt("early", "run -s ga_b")
    run >> dbt("test", "test -s ga_a") >> sql("patient", "select * from gated.ga_a")

with DAG("private", schedule="0 2 * * *", **BASE):
    dbt("build", "run -s salaries") >> sql("peek", "select * from private.salaries", owner="sam")
