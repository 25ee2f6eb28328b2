// Package outline reads one source file into what it defines and what it
// refers to. An outline depends on that file alone: references stay as they
// are written, and are tied to definitions only when someone asks.
package outline

import (
	"path"
	"strings"
)

// Language is what a file is written in.
type Language string

// The languages that have an outline. JavaScript files count as TypeScript.
const (
	Go         Language = "go"
	Python     Language = "python"
	TypeScript Language = "typescript"
	Rust       Language = "rust"
	Java       Language = "java"
	// Manifest is a file that only says how imports map to folders.
	Manifest Language = "manifest"
)

// Kind is the sort of thing that a definition is.
type Kind string

// The kinds of definition.
const (
	Package   Kind = "package"
	Module    Kind = "module"
	Class     Kind = "class"
	Struct    Kind = "struct"
	Interface Kind = "interface"
	Trait     Kind = "trait"
	Enum      Kind = "enum"
	Type      Kind = "type"
	Function  Kind = "function"
	Method    Kind = "method"
	Const     Kind = "const"
	Variable  Kind = "variable"
	Macro     Kind = "macro"
)

// Kinds lists every kind.
func Kinds() []Kind {
	return []Kind{Package, Module, Class, Struct, Interface, Trait, Enum, Type, Function, Method, Const, Variable, Macro}
}

// IsType reports whether a definition of this kind can have methods or be inherited from.
func (k Kind) IsType() bool {
	return k == Class || k == Struct || k == Interface || k == Trait || k == Enum || k == Type
}

// IsFunction reports a function or method.
func (k Kind) IsFunction() bool { return k == Function || k == Method }

// File is the outline of one file.
type File struct {
	Package string // as declared in Go and Java; the module or crate that a manifest names
	Defs    []Def  // the first is the file itself
	Imports []Import
	Refs    []Ref
	Broken  bool // it has a syntax error, so some of it may be missing
}

// Def is one definition.
type Def struct {
	Name       string // with its owners, such as Class.method
	Kind       Kind
	Start, End int // lines, from 1
	Signature  string
	Doc        string
	Parent     int // the definition that it is written in

	// To follow a chain such as server.store.Get().Close().
	Yields string   // the type of a variable, of a function's first result, or that an alias stands for
	Fields []Field  // of a struct or class; of a Go interface, those that it embeds
	Takes  []string // Java: the parameters' types, to tell overloads apart; Rust: self, if it does
}

// Short is the name without its owners.
func (d Def) Short() string { return Last(d.Name) }

// Field is a member of a type that holds a value.
type Field struct {
	Name, Type string
	Embedded   bool
}

// Import brings a name into a scope.
type Import struct {
	Scope    int    // the definition in which it holds
	Module   string // as written; "" when Name is a path that starts in this file
	Name     string // a dotted path within Module; "" for the module itself
	Local    string // the name that it gets here; Star for all names
	Exported bool   // TypeScript: it is offered to other files and not bound here
}

// Star is the Local of an import that brings in every name.
const Star = "*"

// The steps of a path that are no names.
const (
	Unknown  = "?"  // first: a value whose type is not evident
	Call     = "()" // what calling gives
	Instance = "{}" // a value of the type
	Super    = "^"  // its supertypes
	Wrap     = "<"  // Rust: in an Option or Result
	Unwrap   = ">"  // and out of it
)

// Variadic ends the type of a parameter that takes any number of arguments.
const Variadic = "*"

// Form is how a call is written.
type Form uint8

// The forms.
const (
	Plain     Form = iota
	Construct      // with new
	Expand         // a macro
)

// Relation is how one definition bears on another.
type Relation string

// The relations.
const (
	Contains Relation = "contains"
	Imports  Relation = "imports"
	Inherits Relation = "inherits"
	Calls    Relation = "calls"
)

// Ref is a mention of something that may be defined anywhere.
type Ref struct {
	From      int
	Relation  Relation // with Contains, it is Path that contains From
	Path      string   // dotted
	Subject   string   // Rust: the type in `impl Path for Subject`; From is then only the scope
	Form      Form
	Arguments int // Java: one more than a call has; 0 when that is not known
}

// Last is the final step of a dotted path.
func Last(dotted string) string { return dotted[strings.LastIndexByte(dotted, '.')+1:] }

// LanguageOf tells a file's language from its slash-separated path.
func LanguageOf(file string) (Language, bool) {
	name := strings.ToLower(path.Base(file))
	switch path.Ext(name) {
	case ".go":
		return Go, true
	case ".py", ".pyi":
		return Python, true
	case ".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".vue", ".svelte":
		return TypeScript, !strings.HasSuffix(name, ".min.js")
	case ".rs":
		return Rust, true
	case ".java":
		return Java, true
	case ".json":
		return Manifest, strings.HasPrefix(name, "tsconfig") || name == "jsconfig.json" || name == "package.json"
	}
	return Manifest, name == "go.mod" || name == "cargo.toml" || name == "pnpm-workspace.yaml"
}

// Parse outlines the text of a file for which LanguageOf gives a language.
func Parse(file, text string) (out *File) {
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
	lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
	out = &File{Defs: []Def{{Name: stem, Kind: Module, Start: 1, End: lines, Signature: "module " + stem}}}
	defer func() { out.keepWithinLimits(recover()) }()
	switch language, _ := LanguageOf(file); language {
	case Go:
		parseGo(out, text)
	case Python:
		r := newReader(out, text, dialect{language: Python})
		parsePython(r)
		readCalls(r, func(c *callReader) callSyntax { return pythonCalls{c} })
	case TypeScript:
		d := dialect{language: TypeScript, jsx: !strings.HasSuffix(strings.ToLower(file), "ts"), component: IsComponent(file)}
		if d.component {
			text, d.jsx = scriptsOf(text)
		}
		r := newReader(out, text, d)
		parseScript(r)
		readCalls(r, newScriptCalls)
	case Rust:
		r := newReader(out, text, dialect{language: Rust})
		parseRust(r)
		readCalls(r, func(c *callReader) callSyntax { return rustCalls{c} })
	case Java:
		r := newReader(out, text, dialect{language: Java})
		parseJava(r)
		readCalls(r, func(c *callReader) callSyntax { return javaCalls{c} })
	case Manifest:
		return parseManifest(path.Base(file), text)
	}
	return out
}
