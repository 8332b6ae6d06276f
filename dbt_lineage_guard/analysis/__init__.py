"""Questions that the two graphs can answer, beyond whether they agree."""
