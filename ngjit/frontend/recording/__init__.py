"""The state of one trace: its module, guards and failures, and when it must start again."""
