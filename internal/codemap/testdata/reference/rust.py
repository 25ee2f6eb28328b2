"""Lists definitions from the syntax tree that rustc prints, in the form that accuracy_test.go describes."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

KINDS = {
    "Fn": "function", "Struct": "struct", "Union": "struct", "Enum": "enum", "Trait": "trait", "TraitAlias": "trait",
    "TyAlias": "type", "Type": "type", "Const": "const", "Static": "variable", "Mod": "module", "MacroDef": "macro",
}


@dataclass
class Node:
    """A line of the printed tree, with the lines that are indented under it."""

    text: str
    children: list["Node"] = field(default_factory=list)

    def child(self, prefix: str) -> "Node":
        return next(c for c in self.children if c.text.startswith(prefix))

    def nearest(self, text: str) -> Iterator["Node"]:
        for c in self.children:
            yield from [c] if c.text == text else c.nearest(text)

    def kind(self) -> str:
        return re.split(r"\W+", self.child("kind: ").text)[1]

    def name(self) -> str:
        for c in self.children + self.children[0].children:
            if found := re.fullmatch(r"(?:ident: )?(?:r#)?(\w+)#0,", c.text):
                return found[1]
        return "_"

    def span(self) -> list[int]:
        return [int(n) for n in re.findall(r"(\d+):(\d+): (\d+):(\d+)", self.child("span: ").text)[-1]]


def parse(file: str) -> Node | None:
    for edition in "2024", "2018":
        run = subprocess.run(["rustc", "--edition", edition, "-Zunpretty=ast-tree", file], check=False,
                             capture_output=True, text=True, env=os.environ | {"RUSTC_BOOTSTRAP": "1"})
        if run.returncode == 0:
            stack = [Node("")]
            for line in run.stdout.split("\n"):
                if (text := line.lstrip(" ")) and text[0] not in ")]}":
                    del stack[(len(line) - len(text)) // 4 + 1:]
                    stack[-1].children.append(Node(text))
                    stack.append(stack[-1].children[-1])
            return stack[0]
    return None


def type_name(written: Node, lines: list[str]) -> str:
    """The last name of a type's path, behind any reference; a type without one is spelt as written."""
    inner = written
    while inner.kind() in ("Ref", "Ptr"):
        inner = inner.child("kind: ").child("MutTy").child("ty: ")
    if inner.kind() in ("Path", "TraitObject"):
        segments = next(inner.nearest("segments: ["))
        return segments.children[-1].name()
    line, column, _, end = written.span()
    return lines[line - 1][column - 1:end - 1]


def definitions(parent: Node, lines: list[str], owner: str = "", member: bool = False, local: bool = False) -> Iterator[tuple[str, str, Node]]:
    for item in parent.nearest("Item {"):
        body, kind = item.child("kind: "), item.kind()
        if kind == "Impl":
            subject = type_name(body.children[0].child("self_ty: "), lines)
            yield from definitions(body, lines, f"{owner}{subject}.", True, local)
        elif kind == "ForeignMod":
            yield from definitions(body, lines, owner, False, local)
        elif kind in KINDS and body.children[-1].text != "Unloaded,":
            if body.name() != "_":
                yield owner + body.name(), "local" if local else "method" if member and kind == "Fn" else KINDS[kind], item
            yield from definitions(body, lines, f"{owner}{body.name()}.", kind == "Trait", local or kind not in ("Mod", "Trait"))


for file in sys.stdin.read().splitlines():
    if (tree := parse(file)) is None:
        print(file, "", "rejected", 0, 0, sep="\t")
        continue
    with open(file, encoding="utf-8") as source:
        for name, kind, item in definitions(tree, source.read().split("\n")):
            print(file, name, kind, item.span()[0], item.span()[2], sep="\t")
