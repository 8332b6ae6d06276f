create schema if not exists vendor;

create or replace view vendor.prices as
select * from read_csv('{{ params.landing }}/prices/*.csv');

create or replace table main.price_list as
select product, arg_max(price, day) as price from vendor.prices group by product;
