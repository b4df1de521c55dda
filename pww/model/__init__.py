"""The model bundle: networks, scoring and calibration that were fitted together."""
