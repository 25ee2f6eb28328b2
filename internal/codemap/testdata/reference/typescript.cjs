// @ts-check
// Lists definitions by the TypeScript compiler's parser, in the form that accuracy_test.go describes.
const fs = require("fs");
const ts = require("typescript");

/** @param {ts.Node | undefined} node @returns {node is ts.FunctionExpression | ts.ArrowFunction} */
const isFunction = (node) => !!node && (ts.isFunctionExpression(node) || ts.isArrowFunction(node));

/** @param {ts.Expression} node @returns {ts.Expression} */
const unwrap = (node) =>
  ts.isParenthesizedExpression(node) ? unwrap(node.expression) : ts.isPrefixUnaryExpression(node) ? unwrap(node.operand) : node;

/** @param {ts.Expression} node @returns {ts.Expression} */
const uncast = (node) => (ts.isAsExpression(node) || ts.isSatisfiesExpression(node) ? uncast(node.expression) : node);

/** @param {ts.Node} name @returns {string} */
const spell = (name) => (ts.isStringLiteralLike(name) ? name.text : name.getText());

/** @param {ts.SourceFile} source @returns {string[]} */
function definitions(source) {
  /** @type {string[]} */
  const rows = [];
  /** @type {Set<ts.Node>} */
  const listed = new Set();

  /** @param {string} name @param {string} kind @param {ts.Node} node @param {ts.Node} [first] */
  function add(name, kind, node, first = node) {
    listed.add(node);
    const lines = [first.getStart(), node.end - 1].map((at) => source.getLineAndCharacterOfPosition(at).line + 1);
    rows.push([source.fileName, name, kind, ...lines].join("\t"));
  }

  /** @param {readonly ts.NamedDeclaration[]} list @param {string} owner */
  function members(list, owner) {
    for (const member of list) {
      const holdsFunction = (ts.isPropertyDeclaration(member) || ts.isPropertyAssignment(member)) && isFunction(member.initializer);
      if (ts.isConstructorDeclaration(member)) add(owner + "constructor", "method", member);
      else if (member.name && (holdsFunction || ts.isFunctionLike(member))) add(owner + spell(member.name), owner ? "method" : "function", member);
    }
  }

  /** @param {string} name @param {string} kind @param {ts.Expression | undefined} held @param {ts.Node} node @param {ts.Node} first */
  function value(name, kind, held, node, first) {
    if (held && ts.isClassExpression(held)) {
      add(name, "class", node, first);
      return members(held.members, name + ".");
    }
    add(name, isFunction(held) && kind !== "method" ? "function" : kind, node, first);
    const object = held && uncast(held);
    if (object && ts.isObjectLiteralExpression(object)) members(object.properties, name + ".");
  }

  /** @param {ts.Expression} held @param {ts.Node} statement */
  function defaultExport(held, statement) {
    const object = uncast(held);
    if (ts.isObjectLiteralExpression(object)) members(object.properties, "");
    else if (isFunction(held) || ts.isClassExpression(held)) value(held.name?.getText() ?? "default", "const", held, statement, statement);
  }

  /** @param {ts.ExpressionStatement} statement */
  function expression(statement) {
    const e = unwrap(statement.expression);
    if (ts.isCallExpression(e)) {
      const callee = unwrap(ts.isPropertyAccessExpression(e.expression) ? e.expression.expression : e.expression);
      for (const wrapper of isFunction(callee) ? [callee, ...e.arguments.map(unwrap)] : []) {
        if (isFunction(wrapper) && ts.isBlock(wrapper.body)) statements(wrapper.body.statements, "");
      }
    } else if (ts.isBinaryExpression(e) && e.operatorToken.kind === ts.SyntaxKind.EqualsToken) {
      const target = e.left.getText();
      const exported = /^(?:module\.)?exports\.([\w$]+)$/.exec(target);
      if (target === "module.exports") defaultExport(e.right, statement);
      else if (exported && (isFunction(e.right) || ts.isClassExpression(e.right))) value(exported[1], "const", e.right, statement, statement);
      else if (/^[\w$.]+\.prototype\.[\w$]+$/.test(target) && isFunction(e.right)) add(target.replace(".prototype", ""), "method", statement);
    }
  }

  /** @param {readonly ts.Statement[]} list @param {string} owner */
  function statements(list, owner) {
    for (const s of list) {
      if (ts.isFunctionDeclaration(s)) add(owner + (s.name?.text ?? "default"), "function", s);
      else if (ts.isTypeAliasDeclaration(s)) add(owner + s.name.text, "type", s);
      else if (ts.isEnumDeclaration(s)) add(owner + s.name.text, "enum", s);
      else if (ts.isExportAssignment(s)) defaultExport(s.expression, s);
      else if (ts.isExpressionStatement(s) && !owner) expression(s);
      else if (ts.isClassDeclaration(s) || ts.isInterfaceDeclaration(s)) {
        const name = owner + (s.name?.text ?? "default");
        add(name, ts.isClassDeclaration(s) ? "class" : "interface", s);
        members(s.members, name + ".");
      } else if (ts.isModuleDeclaration(s)) {
        let name = owner + s.name.text, body = s.body;
        for (; body && ts.isModuleDeclaration(body); body = body.body) name += "." + body.name.text;
        if (body && ts.isModuleBlock(body)) {
          add(name, "module", s);
          statements(body.statements, name + ".");
        }
      } else if (ts.isVariableStatement(s)) {
        s.declarationList.declarations.forEach((d, i) => {
          const isImport = /^require\(\s*["'`][^)]*\)(\.[\w$]+)*$/.test(d.initializer?.getText() ?? "");
          const kind = s.declarationList.flags & ts.NodeFlags.Const ? "const" : "variable";
          if (ts.isIdentifier(d.name) && !isImport) value(owner + d.name.text, kind, d.initializer, d, i ? d : s);
        });
      }
    }
  }

  /** @param {ts.Node} node */
  function locals(node) {
    const named = ts.isFunctionDeclaration(node) || ts.isClassDeclaration(node) || ts.isMethodDeclaration(node) ||
      (ts.isVariableDeclaration(node) && isFunction(node.initializer));
    if (named && !listed.has(node)) add("", "local", node);
    ts.forEachChild(node, locals);
  }

  statements(source.statements, "");
  locals(source);
  return rows;
}

for (const file of fs.readFileSync(0, "utf8").split("\n").filter(Boolean)) {
  const source = ts.createSourceFile(file, fs.readFileSync(file, "utf8"), ts.ScriptTarget.Latest, true);
  const rows = Reflect.get(source, "parseDiagnostics").length ? [`${file}\t\trejected\t0\t0`] : definitions(source);
  if (rows.length) console.log(rows.join("\n"));
}
