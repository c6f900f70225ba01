package promises_test

import (
	"flag"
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

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	root    = "../.."
	module  = "github.com/strand/strand/"
	listing = root + "/api.txt"
)

var update = flag.Bool("update", false, "add what is new to api.txt")

func TestPublicAPIIsAsListed(t *testing.T) {
	actual := publicAPI(t)
	text, err := os.ReadFile(listing)
	require.NoError(t, err)
	listed := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })

	// Updating only adds, so a break takes an edit of api.txt by hand.
	if *update {
		listed = slices.Compact(slices.Sorted(slices.Values(append(listed, actual...))))
		require.NoError(t, os.WriteFile(listing, []byte(strings.Join(listed, "\n")+"\n"), 0o644))
	}
	assert.Empty(t, without(listed, actual), "these were promised, and are gone or changed")
	assert.Empty(t, without(actual, listed), "these are new: if they are meant for good, run make api")
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

func goList(t *testing.T, args ...string) []string {
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Stderr = root, os.Stderr
	out, err := cmd.Output()
	require.NoError(t, err)
	return strings.Fields(string(out))
}

func publicPackages(t *testing.T) []string {
	all := goList(t, "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./...")
	return slices.DeleteFunc(all, func(path string) bool {
		return strings.Contains(path, "/internal") || strings.Contains(path, "/interop")
	})
}

func publicAPI(t *testing.T) (lines []string) {
	paths, compiled := publicPackages(t), map[string]string{}
	for _, pair := range goList(t, append([]string{"-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}"}, paths...)...) {
		path, file, _ := strings.Cut(pair, "=")
		compiled[path] = file
	}
	imports := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	for _, path := range paths {
		pkg, err := imports.Import(path)
		require.NoError(t, err)
		d := describer{pkg: pkg}
		for _, name := range pkg.Scope().Names() {
			d.object(pkg.Scope().Lookup(name))
		}
		lines = append(lines, d.lines...)
	}
	return lines
}

// A describer gives a line to each thing that a program could rely on.
type describer struct {
	pkg   *types.Package
	lines []string
}

func (d *describer) add(format string, args ...any) {
	d.lines = append(d.lines, strings.TrimPrefix(d.pkg.Path(), module)+": "+fmt.Sprintf(format, args...))
}

func (d *describer) qualify(other *types.Package) string {
	if other == d.pkg {
		return ""
	}
	return other.Name()
}

func (d *describer) name(t types.Type) string { return types.TypeString(t, d.qualify) }

func (d *describer) object(o types.Object) {
	if !o.Exported() {
		return
	}
	switch o := o.(type) {
	case *types.Const:
		d.add("const %s %s = %s", o.Name(), d.name(o.Type()), o.Val().ExactString())
	case *types.TypeName:
		d.namedType(o)
	default:
		d.add("%s", types.ObjectString(o, d.qualify))
	}
}

func (d *describer) namedType(o *types.TypeName) {
	name := d.name(o.Type())
	if fields, ok := o.Type().Underlying().(*types.Struct); ok {
		d.add("type %s struct, comparable: %t", name, types.Comparable(fields))
		for field := range fields.Fields() {
			if field.Exported() {
				d.add("type %s field %s %s", name, field.Name(), d.name(field.Type()))
			}
		}
	} else {
		d.add("type %s %s", name, d.name(o.Type().Underlying()))
	}
	byValue := types.NewMethodSet(o.Type())
	for method := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
		if f := method.Obj(); f.Exported() {
			receiver := "pointer "
			if byValue.Lookup(f.Pkg(), f.Name()) != nil {
				receiver = ""
			}
			d.add("type %s %smethod %s%s", name, receiver, f.Name(), strings.TrimPrefix(d.name(method.Type()), "func"))
		}
	}
}

func TestTheLibraryLinksLittle(t *testing.T) {
	library := slices.DeleteFunc(publicPackages(t), func(path string) bool { return strings.Contains(path, "/observe/") })
	modules := goList(t, append([]string{"-deps", "-f", "{{with .Module}}{{.Path}}{{end}}"}, library...)...)
	require.Equal(t, []string{
		"github.com/cenkalti/backoff/v4", "github.com/go-json-experiment/json", "github.com/go-zookeeper/zk",
		"github.com/strand/strand", "github.com/twmb/murmur3", "go.uber.org/multierr", "go.uber.org/zap", "golang.org/x/sync",
	}, slices.Compact(slices.Sorted(slices.Values(modules))))
}
