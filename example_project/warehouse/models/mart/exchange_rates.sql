select currency, euros
from {{ source('vendor', 'rates') }}
