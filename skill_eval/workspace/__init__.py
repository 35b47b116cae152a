"""Builds the place where one trial happens: its files, its skills, its variables and its container."""
