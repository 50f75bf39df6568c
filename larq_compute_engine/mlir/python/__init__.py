"""The public Python interface, at the paths where LCE 0.16 has it."""
