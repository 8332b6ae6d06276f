select * from {{ ref('ch_a') }}
