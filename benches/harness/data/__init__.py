"""Source data, made once for each scale."""
