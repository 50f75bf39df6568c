"""The tfl and lq dialects."""
