from pwwd.cli._journal import verdict_command

command = verdict_command("right", "true", "Mark the last detection as true.")
