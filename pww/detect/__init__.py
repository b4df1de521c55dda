"""`Detector`, `KeywordSpotter` and the judges of the engine's candidates."""
