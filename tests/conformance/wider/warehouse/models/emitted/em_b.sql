select * from {{ ref('em_a') }}
