"""Wyoming clients as a source: each connection has a thread and a pipeline of its own."""
