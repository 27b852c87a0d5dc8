package surface_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/surface"
)

// The source is parsed and not type-checked, which would take seconds. The constants
// of pkg/api are also the wire's states, scopes, headers, event types and error codes.
func TestSurfaceOfGoPackages(t *testing.T) {
	checkout := os.DirFS(surface.Root(t))
	var facts surface.Facts
	assert.NoError(t, fs.WalkDir(checkout, "pkg", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "internal":
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(checkout, name)
		assert.NoError(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
		assert.NoError(t, err)
		ast.Inspect(file, goPackage{path.Dir(name), &facts}.describe)
		return nil
	}))
	surface.Check(t, "go", facts)
}

type goPackage struct {
	dir   string
	facts *surface.Facts
}

// describe adds a declaration if it is exported, and reports whether to look inside the node.
func (p goPackage) describe(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.File, *ast.GenDecl:
		return true
	case *ast.FuncDecl:
		p.function(node)
	case *ast.TypeSpec:
		p.typeSpec(node)
	case *ast.ValueSpec:
		p.values(node)
	}
	return false
}

func (p goPackage) function(decl *ast.FuncDecl) {
	receiver := typeList(decl.Recv, "(", ")")
	if decl.Name.IsExported() && (receiver == "" || token.IsExported(strings.TrimLeft(receiver, "(*"))) {
		p.facts.Addf("%s func %s %s%s%s %s", p.dir, receiver, decl.Name,
			typeList(decl.Type.TypeParams, "[", "]"), typeList(decl.Type.Params, "(", ")"), typeList(decl.Type.Results, "(", ")"))
	}
}

func (p goPackage) typeSpec(spec *ast.TypeSpec) {
	if !spec.Name.IsExported() {
		return
	}
	name := spec.Name.Name + typeList(spec.TypeParams, "[", "]")
	fields, isStruct := spec.Type.(*ast.StructType)
	if !isStruct {
		p.facts.Addf("%s type %s %s", p.dir, name, types.ExprString(spec.Type))
		return
	}
	p.facts.Addf("%s type %s struct", p.dir, name)
	for _, field := range fields.Fields.List {
		if len(field.Names) == 0 {
			p.facts.Addf("%s type %s embeds %s", p.dir, name, types.ExprString(field.Type))
		}
		for _, fieldName := range field.Names {
			if fieldName.IsExported() {
				p.facts.Addf("%s type %s field %s %s %s", p.dir, name, fieldName, types.ExprString(field.Type), jsonTag(field))
			}
		}
	}
}

func (p goPackage) values(spec *ast.ValueSpec) {
	for i, name := range spec.Names {
		if !name.IsExported() {
			continue
		}
		var kind, value string
		if spec.Type != nil {
			kind = types.ExprString(spec.Type)
		}
		if i < len(spec.Values) {
			value = types.ExprString(spec.Values[i])
		}
		p.facts.Addf("%s value %s %s = %s", p.dir, name, kind, value)
		if kind == "Code" {
			code := api.Code(strings.Trim(value, `"`))
			p.facts.Addf("%s error %s is %d %s", p.dir, code, code.Type().HTTPStatus(), code.Type())
		}
	}
}

// typeList leaves out the names, on which no caller can depend.
func typeList(list *ast.FieldList, open, end string) string {
	if list == nil {
		return ""
	}
	var each []string
	for _, field := range list.List {
		for range max(len(field.Names), 1) {
			each = append(each, types.ExprString(field.Type))
		}
	}
	return open + strings.Join(each, ", ") + end
}

func jsonTag(field *ast.Field) string {
	if field.Tag == nil {
		return ""
	}
	tag, _ := strconv.Unquote(field.Tag.Value) // the parser has checked it
	return "json:" + reflect.StructTag(tag).Get("json")
}
