select * from {{ ref('ga_a') }}
