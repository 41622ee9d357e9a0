"""Algorithms in plain Python, which ngjit traces as it traces the user's code.

They import nothing of the compiler, and also run without it. A rule reaches one through
`ngjit.rules.common.algorithms.call_algorithm`.
"""
