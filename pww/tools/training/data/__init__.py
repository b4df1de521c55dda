"""From recordings to labelled, augmented batches."""
