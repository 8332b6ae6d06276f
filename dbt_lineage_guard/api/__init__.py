"""Each command as a typed function. Only the names in this module are public.

Bad input raises `InputError`, whose message names the file and the cause. Each function imports its workflow when it
is called, so that none pays for another's libraries.
"""

from dbt_lineage_guard.api import _checks, _entities, _fixes, _impact, _report, _runs, _schemas, _setup
from dbt_lineage_guard.api._checks import *
from dbt_lineage_guard.api._entities import *
from dbt_lineage_guard.api._fixes import *
from dbt_lineage_guard.api._impact import *
from dbt_lineage_guard.api._report import *
from dbt_lineage_guard.api._runs import *
from dbt_lineage_guard.api._schemas import *
from dbt_lineage_guard.api._setup import *

__all__: list[str] = []
__all__ += _checks.__all__
__all__ += _entities.__all__
__all__ += _fixes.__all__
__all__ += _impact.__all__
__all__ += _report.__all__
__all__ += _runs.__all__
__all__ += _schemas.__all__
__all__ += _setup.__all__
