"""The relationships, as a report lists them."""

from dbt_lineage_guard.model.relationships import Relationship, Sighting
from dbt_lineage_guard.model.report import ShownKey, ShownRelationship, ShownSighting
from dbt_lineage_guard.render.redaction import Redactor


def shown_relationship(relationship: Relationship, redactor: Redactor) -> ShownRelationship:
    return ShownRelationship(
        left=ShownKey(relationship.left.relation, relationship.left.columns),
        right=ShownKey(relationship.right.relation, relationship.right.columns),
        cardinality=relationship.cardinality,
        reason=redactor.text(relationship.reason),
        status=relationship.status,
        evidence=tuple(dict.fromkeys(_shown(each, redactor) for each in relationship.evidence)),
        notes=tuple(redactor.text(doubt.message) for doubt in relationship.warnings),
    )


def _shown(sighting: Sighting, redactor: Redactor) -> ShownSighting:
    return ShownSighting(sighting.kind, redactor.location(sighting.location), sighting.node or sighting.job)
