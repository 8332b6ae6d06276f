"""The relationships, as a report lists them."""

from dbt_lineage_guard.features.relationships.results import Relationship, Sighting
from dbt_lineage_guard.features.report.redaction import Redactor
from dbt_lineage_guard.features.report.results import ShownKey, ShownRelationship, ShownSighting


def shown_relationship(relationship: Relationship, redactor: Redactor) -> ShownRelationship:
    return ShownRelationship(
        left=ShownKey(relationship.left.relation, relationship.left.columns),
        right=ShownKey(relationship.right.relation, relationship.right.columns),
        cardinality=relationship.cardinality,
        reason=redactor.text(relationship.reason),
        status=relationship.status,
        evidence=tuple(dict.fromkeys(_shown(sighting, redactor) for sighting in relationship.evidence)),
        notes=tuple(redactor.text(doubt.message) for doubt in relationship.warnings),
    )


def _shown(sighting: Sighting, redactor: Redactor) -> ShownSighting:
    location = redactor.location(sighting.location)
    return ShownSighting(sighting.kind, location, sighting.node or sighting.job, sighting.cell)
