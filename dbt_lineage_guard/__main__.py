from dbt_lineage_guard.cli.main import main

main()
