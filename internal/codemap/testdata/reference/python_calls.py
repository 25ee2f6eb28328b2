"""Lists calls and what Jedi says that they lead to, in the form that calls_test.go describes."""

import ast
import sys
from pathlib import Path

import jedi
from jedi.inference.gradual import typeshed

MOST_FILES = 150  # Jedi is slow, so of more files an even sample is taken

root = Path.cwd()
typeshed.DJANGO_INIT_PATH = root / "no such file"  # else Jedi follows calls into its own stubs of Django, not the source
project = jedi.Project(root)
files = sorted(sys.stdin.read().splitlines())
for file in files[:: len(files) // MOST_FILES + 1]:
    text = Path(file).read_text(encoding="utf-8")
    script, lines = jedi.Script(text, path=root / file, project=project), text.split("\n")
    print(file)
    for node in ast.walk(ast.parse(text)):
        for callee in [node.func] if isinstance(node, ast.Call) else getattr(node, "decorator_list", []):
            if not isinstance(callee, ast.Name | ast.Attribute):
                continue
            name, line = callee.id if isinstance(callee, ast.Name) else callee.attr, callee.end_lineno or 0
            column = len(lines[line - 1].encode()[: callee.end_col_offset].decode()) - 1
            try:
                found = script.infer(line, column) if name == "cls" else script.goto(line, column, follow_imports=True)
            except Exception:  # noqa: BLE001 - Jedi fails on a few expressions, which then count as not judged
                found = []
            if not found:
                print(file, line, name, "?", 0, "", sep="\t")
            for target in found:
                inside = target.module_path and target.module_path.is_relative_to(root)
                print(file, line, name, target.module_path.relative_to(root) if inside else "", target.line or 0, target.name, sep="\t")
