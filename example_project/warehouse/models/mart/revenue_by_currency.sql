select currency, sum(euros) as revenue
from {{ ref('orders_in_euros') }}
group by currency
