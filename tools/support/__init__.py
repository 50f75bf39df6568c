"""What the scripts in tools/ share. It uses only the standard library of Python 3.9."""
