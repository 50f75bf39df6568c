"""The commands that set up, build and check the project."""
