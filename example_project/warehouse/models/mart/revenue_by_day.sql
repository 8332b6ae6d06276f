select ordered_on, sum(euros) as revenue
from {{ ref('orders_in_euros') }}
group by ordered_on
