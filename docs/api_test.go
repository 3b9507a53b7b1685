package docs

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// surface returns the exported names of the public packages, as in "expr.Node", with the keyword that declares each.
// It also returns all that the module's code spells in that way.
func surface(t *testing.T) (exported map[string]token.Token, used map[string]bool) {
	exported, used = map[string]token.Token{}, map[string]bool{}
	err := filepath.WalkDir("..", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		ast.Inspect(file, func(n ast.Node) bool {
			if selector, ok := n.(*ast.SelectorExpr); ok {
				if from, ok := selector.X.(*ast.Ident); ok {
					used[from.Name+"."+selector.Sel.Name] = true
				}
			}
			return true
		})
		if !strings.Contains(name, "internal") && !strings.HasSuffix(name, "_test.go") {
			addExported(exported, file)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return exported, used
}

func addExported(exported map[string]token.Token, file *ast.File) {
	add := func(keyword token.Token, names ...*ast.Ident) {
		for _, name := range names {
			if name.IsExported() {
				exported[file.Name.Name+"."+name.Name] = keyword
			}
		}
	}
	for _, declaration := range file.Decls {
		switch declaration := declaration.(type) {
		case *ast.FuncDecl:
			if declaration.Recv == nil {
				add(token.FUNC, declaration.Name)
			}
		case *ast.GenDecl:
			for _, spec := range declaration.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					add(token.TYPE, spec.Name)
				case *ast.ValueSpec:
					add(declaration.Tok, spec.Names...)
				}
			}
		}
	}
}

func TestAnExportedNameIsOnTheAPIPageOrServesAnotherPackage(t *testing.T) {
	exported, needed := surface(t)
	for _, row := range matches(t, "(?m)^\\|[^|]*\\| `([a-z/]+)` \\|(.*)", readPage(t, "api.md")) {
		for _, name := range regexp.MustCompile(`[A-Z]\w*`).FindAllString(row[2], -1) {
			name = path.Base(row[1]) + "." + name
			if needed[name] = true; exported[name] == token.ILLEGAL {
				t.Errorf("the page has %s, which does not exist", name)
			}
		}
	}
	for name, keyword := range exported {
		// A field can need a type, or one of its constants, that no other package spells.
		if !needed[name] && keyword != token.TYPE && keyword != token.CONST {
			t.Errorf("nothing needs %s to be exported", name)
		}
	}
}
