"""What a class's own source assigns to its instances."""

import ast
import inspect


def assigned(kind):
    """In order, and without those that a base class assigns."""
    inherited = {name for base in kind.__mro__[1:] for name in _own(base)}
    return [name for name in _own(kind) if name not in inherited]


def _own(kind):
    if not kind.__module__.startswith("nextlook"):
        return []
    stores = [
        node
        for node in ast.walk(ast.parse(inspect.getsource(kind)))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if ast.unparse(node.value) == "self"
    ]
    stores.sort(key=lambda node: (node.lineno, node.col_offset))
    return list(dict.fromkeys(node.attr for node in stores))
