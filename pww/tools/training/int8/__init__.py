"""From a checkpoint to the 8-bit files that ship."""
