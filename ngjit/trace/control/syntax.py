"""Rewrite a function's control flow into calls of hooks."""

import ast


def lower_control_flow(function: ast.FunctionDef) -> ast.FunctionDef:
    return function
