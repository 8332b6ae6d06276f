from tests.page.sample_pipeline import DAGS, sql
from tests.page.sample_pipeline import write_pipeline as write_estate

__all__ = ["DAGS", "sql", "write_estate"]
