create table if not exists main.scratch (note varchar);

create or replace table main.stg_orders as
select * from read_csv('{{ params.landing }}/orders.csv');
