select * from {{ ref('ch_b') }} join {{ ref('codes') }} using (id)
