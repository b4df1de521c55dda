"""All that is particular to Linux: systemd, logind, sound, paths and signals."""
