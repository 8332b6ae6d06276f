import random

from dbt_lineage_guard.graphs.data import RelationIndex, overlaps
from dbt_lineage_guard.model.names import Relation

PIECES = ("a", "ab", "/", "/", "*", "?", "{date}", "2", ".csv", "[ab]")


def test_the_index_finds_every_location_that_overlaps():
    chance = random.Random(3)
    paths = {"".join(chance.choices(PIECES, k=chance.randint(0, 4))) for _ in range(200)}
    locations = [Relation(chance.choice(["s3://b", "s3://*", "gs://b"]), "", path) for path in sorted(paths)]
    index = RelationIndex(locations, {})
    for location in locations:
        assert set(index.sharing_rows(location)) == {other for other in locations if overlaps(other, location)}
