"""Lists a library crate's calls from the typed tree that rustc prints, in the form that calls_test.go describes."""

import os
import re
import subprocess
import sys

tree = subprocess.run(["cargo", "rustc", "--quiet", "--lib", "--all-features", "--", "-Zunpretty=thir-flat"], check=True,
                      stdout=subprocess.PIPE, text=True, env=os.environ | {"RUSTC_BOOTSTRAP": "1"}).stdout
files = set(sys.stdin.read().splitlines())
print(*files, sep="\n")
bodies: dict[str, tuple[str, str]] = {}  # a function's file, and a line of it
for body in re.split(r"(?m)^(?=DefId\()", tree)[1:]:
    if spans := re.findall(r"span: (\S+?):(\d+):\d+: \d+:\d+ \(#0\)", body):
        bodies[body[: body.index("):")]] = spans[-1]

CALL = r"kind: Call \{\s+ty: FnDef\(\s+(DefId\((\d+):[^)]*)\),\s+\[\s*([^\n]*)(?s:.*?)from_hir_call: (\w+),\s+fn_span: (\S+?):(\d+):[^\n]*\(#(\d+)\)"
for target, crate, first_type, written, file, line, expansion in re.findall(CALL, tree):
    owner, name = target.split("::")[-2:]
    if written != "true" or expansion != "0" or file not in files:
        continue
    if owner[0].isupper():  # a trait's method runs the one of the type, if that has one
        subject = re.sub(r"&\S* (mut )?|<.*|,", "", first_type).split("::")[-1]
        print(file, line, name, "*", 0, f"{subject}.{name} {owner}.{name}", sep="\t")
    else:
        print(file, line, name, *(bodies.get(target, ("?", 0)) if crate == "0" else ("", 0)), name, sep="\t")
