// @ts-check
// Lists calls and what the TypeScript checker says that they lead to, in the form that calls_test.go describes.
const fs = require("fs");
const ts = require("typescript");

const files = fs.readFileSync(0, "utf8").split("\n").filter(Boolean);
const program = ts.createProgram(files, {
  allowJs: true, checkJs: true, jsx: ts.JsxEmit.Preserve, target: ts.ScriptTarget.Latest, types: [], maxNodeModuleJsDepth: 0,
  module: ts.ModuleKind.Preserve, moduleResolution: ts.ModuleResolutionKind.Bundler,
});
const checker = program.getTypeChecker();
const fileOf = new Map(files.map((file) => [program.getSourceFile(file), file]));

/** @param {ts.Node} node */
const lineOf = (node) => node.getSourceFile().getLineAndCharacterOfPosition(node.getStart()).line + 1;

/** Follows imports, and the members of `module.exports = { a, b: c }`. @param {ts.Symbol | undefined} symbol @returns {ts.Declaration[]} */
function declarations(symbol, depth = 0) {
  if (symbol && symbol.flags & ts.SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
  return (symbol?.declarations ?? []).flatMap((node) => {
    if (depth > 8) return [node];
    if (ts.isShorthandPropertyAssignment(node)) return declarations(checker.getShorthandAssignmentValueSymbol(node), depth + 1);
    const held = ts.isPropertyAssignment(node) ? node.initializer : ts.isBinaryExpression(node.parent ?? node) ? Reflect.get(node.parent, "right") : undefined;
    return held && ts.isIdentifier(held) ? declarations(checker.getSymbolAtLocation(held), depth + 1) : [node];
  });
}

for (const [source, file] of fileOf) {
  const rows = [file];
  /** @param {ts.Node} node */
  const visit = (node) => {
    /** @type {ts.Node | undefined} */
    let callee = ts.isCallExpression(node) || ts.isNewExpression(node) || ts.isDecorator(node) ? node.expression
      : ts.isJsxOpeningLikeElement(node) ? node.tagName : undefined;
    if (callee && ts.isNonNullExpression(callee)) callee = callee.expression;
    const name = callee && ts.isPropertyAccessExpression(callee) ? callee.name : callee;
    if (name && (ts.isMemberName(name) || name.kind === ts.SyntaxKind.SuperKeyword)) {
      const call = [file, lineOf(name), name.getText()];
      const found = declarations(checker.getSymbolAtLocation(name));
      if (!found.length) rows.push([...call, "?", 0, ""].join("\t"));
      for (const target of found) {
        const declared = ts.getNameOfDeclaration(target);
        rows.push([...call, fileOf.get(target.getSourceFile()) ?? "", lineOf(declared ?? target), declared?.getText().split(/\s/)[0] ?? "default"].join("\t"));
      }
    }
    ts.forEachChild(node, visit);
  };
  if (source) visit(source);
  console.log(rows.join("\n"));
}
