"""Run records, condensed and joined to the Pipeline."""
