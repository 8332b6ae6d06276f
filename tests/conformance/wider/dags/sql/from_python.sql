insert into hooks_sql.out select * from hooks_sql.source_table
