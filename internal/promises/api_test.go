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

var update = flag.Bool("update", false, "add to api.txt what the user docs newly show")

// The promise is to programs that follow the user docs: the README, docs/, the examples
// and the package comments. So api.txt lists the exported names that those show, or showed
// in a release, and any other may change freely.
func TestWhatTheDocsShowKeepsWorking(t *testing.T) {
	words := wordsOfUserDocs(t)
	var exported, shown []string
	for _, entry := range publicAPI(t) {
		exported = append(exported, entry.line)
		if words[entry.name] {
			shown = append(shown, entry.line)
		}
	}
	text, err := os.ReadFile(listing)
	require.NoError(t, err)
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })

	// Updating only adds, so a break takes an edit of api.txt by hand.
	if *update {
		promised = slices.Compact(slices.Sorted(slices.Values(append(promised, shown...))))
		require.NoError(t, os.WriteFile(listing, []byte(strings.Join(promised, "\n")+"\n"), 0o644))
	}
	assert.Empty(t, without(promised, exported),
		"these are gone or changed: break one only where users gain, with the upgrade step in CHANGELOG.md")
	assert.Empty(t, without(shown, promised), "the docs now show these: if they are meant for good, run make api")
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
	return slices.DeleteFunc(all, func(path string) bool { return !isPublic(strings.TrimPrefix(path, module)) })
}

// An entry describes one thing that a program could rely on.
type entry struct {
	name string // The function, type, field or method that it is about.
	line string
}

func publicAPI(t *testing.T) (entries []entry) {
	paths, compiled := publicPackages(t), map[string]string{}
	flags := []string{"-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}"}
	for _, pair := range goList(t, append(flags, paths...)...) {
		path, file, _ := strings.Cut(pair, "=")
		compiled[path] = file
	}
	imports := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[path])
	})
	for _, path := range paths {
		pkg, err := imports.Import(path)
		require.NoError(t, err)
		d := describer{pkg: pkg}
		for _, name := range pkg.Scope().Names() {
			d.object(pkg.Scope().Lookup(name))
		}
		entries = append(entries, d.entries...)
	}
	return entries
}

// A describer lists the entries of one package.
type describer struct {
	pkg     *types.Package
	entries []entry
}

func (d *describer) add(about types.Object, format string, args ...any) {
	line := strings.TrimPrefix(d.pkg.Path(), module) + ": " + fmt.Sprintf(format, args...)
	d.entries = append(d.entries, entry{name: about.Name(), line: line})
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
		d.add(o, "const %s %s = %s", o.Name(), d.name(o.Type()), o.Val().ExactString())
	case *types.TypeName:
		d.namedType(o)
	default:
		d.add(o, "%s", types.ObjectString(o, d.qualify))
	}
}

func (d *describer) namedType(o *types.TypeName) {
	name := d.name(o.Type())
	if fields, ok := o.Type().Underlying().(*types.Struct); ok {
		d.add(o, "type %s struct", name)
		// A struct with no exported field is a handle, which programs do not compare.
		if types.Comparable(fields) && slices.ContainsFunc(slices.Collect(fields.Fields()), (*types.Var).Exported) {
			d.add(o, "type %s is comparable", name)
		}
		for field := range fields.Fields() {
			if field.Exported() {
				d.add(field, "type %s field %s %s", name, field.Name(), d.name(field.Type()))
			}
		}
	} else {
		d.add(o, "type %s %s", name, d.name(o.Type().Underlying()))
	}
	byValue := types.NewMethodSet(o.Type())
	for method := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
		if f := method.Obj(); f.Exported() {
			receiver := "pointer "
			if byValue.Lookup(f.Pkg(), f.Name()) != nil {
				receiver = ""
			}
			signature := strings.TrimPrefix(d.name(method.Type()), "func")
			d.add(f, "type %s %smethod %s%s", name, receiver, f.Name(), signature)
		}
	}
}

func TestTheLibraryLinksLittle(t *testing.T) {
	library := slices.DeleteFunc(publicPackages(t), func(path string) bool {
		return strings.Contains(path, "/observe/") || strings.HasSuffix(path, "/broker") ||
			strings.HasSuffix(path, "/kerberos")
	})
	modules := goList(t, append([]string{"-deps", "-f", "{{with .Module}}{{.Path}}{{end}}"}, library...)...)
	require.Equal(t, []string{
		"github.com/cenkalti/backoff/v4", "github.com/go-json-experiment/json", "github.com/go-zookeeper/zk",
		"github.com/klauspost/compress", "github.com/strand/strand", "github.com/twmb/murmur3",
		"go.uber.org/multierr", "go.uber.org/zap", "golang.org/x/sync",
	}, slices.Compact(slices.Sorted(slices.Values(modules))))
}
