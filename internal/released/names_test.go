package released

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/pantheon/pantheon/"

func TestGoNames(t *testing.T) {
	now := goNames(publicPackages(t))
	name := func(line string) string { return strings.Replace(strings.Fields(line)[0], "*", "", 1) }
	known := map[string]bool{}
	for _, line := range keeps(t, "go.txt", now) {
		known[name(line)] = true
	}
	for _, line := range now {
		if !known[name(line)] && !strings.HasPrefix(line, "permissions.") && !strings.HasPrefix(line, "migrate.") {
			t.Errorf("newly exported, and only permissions and migrate are libraries: %s", line)
		}
	}
}

// publicPackages reads the compiler's export data, which is much quicker than checking the source.
func publicPackages(t *testing.T) (public []*types.Package) {
	list := exec.CommandContext(t.Context(), "go", "list", "-buildvcs=false", "-export", "-deps", "-f", "{{.ImportPath}}\t{{.Export}}\t{{.Dir}}", module+"...")
	list.Stderr = os.Stderr
	out, err := list.Output()
	must(t, err)
	exports := map[string]string{}
	reader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for line := range strings.Lines(string(out)) {
		columns := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		path := columns[0]
		if exports[path] = columns[1]; !strings.HasPrefix(path, module) {
			continue
		}
		_, err := os.ReadDir(columns[2]) // so that go test's cache sees an edit there
		must(t, err)
		if !slices.Contains(strings.Split(path, "/"), "internal") {
			pkg, err := reader.Import(path)
			must(t, err)
			public = append(public, pkg)
		}
	}
	return public
}

// typeNames spells a type as its users do, wherever it is declared.
type typeNames map[*types.TypeName]string

func goNames(packages []*types.Package) (lines []string) {
	exported, names := map[string]types.Object{}, typeNames{}
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			object := pkg.Scope().Lookup(name)
			if !object.Exported() {
				continue
			}
			name = strings.TrimPrefix(pkg.Path(), module) + "." + name
			exported[name] = object
			_, isType := object.(*types.TypeName)
			if named, ok := types.Unalias(object.Type()).(*types.Named); ok && isType && names[named.Obj()] == "" {
				names[named.Obj()] = name
			}
		}
	}
	for name, object := range exported {
		switch object.(type) {
		case *types.Const:
			lines = append(lines, name+" const "+names.of(object.Type()))
		case *types.Var:
			lines = append(lines, name+" var "+names.of(object.Type()))
		case *types.Func:
			lines = append(lines, name+" "+names.of(object.Type()))
		case *types.TypeName:
			lines = append(lines, names.declaration(name, object.Type())...)
		}
	}
	return lines
}

// declaration lists a type with its fields and methods, promoted ones included.
// Type.*Method is callable on a pointer, Type.Method on a value too.
func (n typeNames) declaration(name string, t types.Type) []string {
	shape := "struct"
	if _, ok := t.Underlying().(*types.Struct); !ok {
		shape = n.of(t.Underlying())
	}
	lines := []string{name + " type " + shape}
	for _, field := range fieldNames(t, map[types.Type]bool{}) {
		found, _, _ := types.LookupFieldOrMethod(t, true, nil, field)
		if _, ok := found.(*types.Var); ok {
			lines = append(lines, name+"."+field+" field "+n.of(found.Type()))
		}
	}
	for separator, receiver := range map[string]types.Type{".": t, ".*": types.NewPointer(t)} {
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				lines = append(lines, name+separator+method.Obj().Name()+" "+n.of(method.Type()))
			}
		}
	}
	return lines
}

func fieldNames(t types.Type, seen map[types.Type]bool) (names []string) {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	fields, ok := t.Underlying().(*types.Struct)
	if !ok || seen[fields] {
		return nil
	}
	seen[fields] = true
	for field := range fields.Fields() {
		if field.Exported() {
			names = append(names, field.Name())
		}
		if field.Embedded() {
			names = append(names, fieldNames(field.Type(), seen)...)
		}
	}
	return names
}

func (n typeNames) of(t types.Type) string {
	byName := (*types.Package).Name // an internal package may move
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		name := n[t.Obj()]
		if name == "" {
			name, _, _ = strings.Cut(types.TypeString(t, byName), "[")
		}
		for argument := range t.TypeArgs().Types() {
			name += "[" + n.of(argument) + "]"
		}
		return name
	case *types.Pointer:
		return "*" + n.of(t.Elem())
	case *types.Slice:
		return "[]" + n.of(t.Elem())
	case *types.Map:
		return "map[" + n.of(t.Key()) + "]" + n.of(t.Elem())
	case *types.Signature:
		parameters := n.of(t.Params())
		if t.Variadic() {
			parameters += "..."
		}
		return strings.TrimSuffix(fmt.Sprintf("func(%s) (%s)", parameters, n.of(t.Results())), " ()")
	case *types.Tuple:
		var each []string
		for variable := range t.Variables() {
			each = append(each, n.of(variable.Type()))
		}
		return strings.Join(each, ", ")
	case *types.Interface:
		var methods []string
		for method := range t.Methods() {
			methods = append(methods, method.Name())
		}
		return "interface{" + strings.Join(methods, "; ") + "}"
	case *types.Basic:
		return types.Typ[t.Kind()].Name()
	default:
		return types.TypeString(t, byName)
	}
}
