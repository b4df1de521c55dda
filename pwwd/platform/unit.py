from pwwd.platform.systemd import LISTENER, SERVER, systemctl

__all__ = ["LISTENER", "SERVER", "systemctl"]
