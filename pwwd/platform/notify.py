from pwwd.platform.systemd import SERVICE_VARIABLES, Notifier, is_service

__all__ = ["SERVICE_VARIABLES", "Notifier", "is_service"]
