from pwwd.cli._journal import verdict_command

command = verdict_command("wrong", "false", "Mark the last detection as a false accept.")
