select revenue.ordered_on, revenue.revenue, coalesce(newcomers.new_customers, 0) as new_customers
from {{ ref('revenue_by_day') }} as revenue
left join {{ ref('new_customers_by_day') }} as newcomers on newcomers.ordered_on = revenue.ordered_on
