"""The passes, one to a module, and the helpers that they build IR with."""
