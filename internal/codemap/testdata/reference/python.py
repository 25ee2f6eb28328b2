"""Lists definitions by Python's own parser, in the form that accuracy_test.go describes."""

import ast
import sys
from collections.abc import Iterator

Row = tuple[str, str, ast.stmt]


def targets(node: ast.expr) -> Iterator[str]:
    if isinstance(node, ast.Name):
        yield node.id
    elif isinstance(node, ast.Starred):
        yield from targets(node.value)
    elif isinstance(node, (ast.Tuple, ast.List)):
        for element in node.elts:
            yield from targets(element)


def definitions(parent: ast.AST, owner: str, local: bool) -> Iterator[Row]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)):
            is_class = isinstance(node, ast.ClassDef)
            kind = "class" if is_class else "method" if owner else "function"
            yield owner + node.name, "local" if local else kind, node
            yield from definitions(node, f"{owner}{node.name}.", local or not is_class)
        elif isinstance(node, ast.TypeAlias) and not owner:
            yield node.name.id, "type", node
        elif isinstance(node, (ast.Assign, ast.AnnAssign)) and not owner:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                for name in targets(target):
                    yield name, "const" if name == name.upper() else "variable", node
        elif not isinstance(node, ast.expr):
            yield from definitions(node, owner, local)


for file in sys.stdin.read().splitlines():
    try:
        with open(file, "rb") as source:
            tree = ast.parse(source.read())
    except (SyntaxError, ValueError):
        print(file, "", "rejected", 0, 0, sep="\t")
        continue
    for name, kind, node in definitions(tree, "", False):
        print(file, name, kind, node.lineno, node.end_lineno, sep="\t")
