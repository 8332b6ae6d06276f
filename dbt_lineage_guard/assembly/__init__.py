"""The readers' outputs joined into one Pipeline."""
