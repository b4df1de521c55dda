"""`pwwd serve`: a Wyoming wake-word service, with one thread and one detector a connection."""
