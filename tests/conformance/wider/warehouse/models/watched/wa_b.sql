select * from {{ ref('wa_a') }}
