"""Where events go: commands, the journal and stdout."""
