select first_ordered_on as ordered_on, count(*) as new_customers
from {{ ref('first_orders') }}
group by first_ordered_on
