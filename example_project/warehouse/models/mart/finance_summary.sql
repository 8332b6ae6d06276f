select
    (select sum(revenue) from {{ ref('daily_figures') }}) as revenue,
    (select min(customer_id) from {{ ref('customer_ranks') }} where place = 1) as best_customer_id,
    -- Hard-coded, so dbt does not know that this must be built first.
    (select count(*) from main.revenue_by_currency) as currencies
