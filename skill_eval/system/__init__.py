"""The operating system: processes, folders, the environment and git."""
