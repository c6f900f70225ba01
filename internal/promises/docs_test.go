package promises_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	// markdownCode matches a block of code, or a span of it.
	markdownCode = regexp.MustCompile("(?s)```.*?```|`[^`]+`")
	// commentCode matches, in a doc comment, a line of code or a link to a name.
	commentCode = regexp.MustCompile(`(?m)^\t.*|\[[\w.*]+\]`)
	// usedName matches an exported name after a dot, or as the key of a literal.
	usedName     = regexp.MustCompile(`\.[A-Z]\w*|\b[A-Z]\w*:`)
	exportedName = regexp.MustCompile(`\b[A-Z]\w*`)
)

// wordsOfUserDocs returns the exported names that the user docs show as code. It does not
// tell apart two things of one name, so it errs toward promising more.
func wordsOfUserDocs(t *testing.T) map[string]bool {
	words := map[string]bool{}
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return err
		}
		for _, code := range codeShownIn(t, path) {
			for _, name := range exportedName.FindAllString(code, -1) {
				words[name] = true
			}
		}
		return nil
	})
	require.NoError(t, err)
	return words
}

// codeShownIn returns the pieces of code that one file shows to users.
func codeShownIn(t *testing.T, path string) []string {
	read := func() string {
		text, err := os.ReadFile(filepath.Join(root, path))
		require.NoError(t, err)
		return string(text)
	}
	inManual := path == "README.md" || within(path, "docs") || within(path, "examples")
	isPage := inManual && strings.HasSuffix(path, ".md")
	isProgram := within(path, "examples") && strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go")
	switch {
	case isPage:
		return markdownCode.FindAllString(read(), -1)
	case isProgram:
		return usedName.FindAllString(read(), -1)
	case !isPublic(path):
		return nil
	case strings.HasSuffix(path, "example_test.go"):
		return usedName.FindAllString(read(), -1)
	case filepath.Base(path) == "doc.go":
		file, err := parser.ParseFile(token.NewFileSet(), path, read(), parser.PackageClauseOnly|parser.ParseComments)
		require.NoError(t, err)
		return commentCode.FindAllString(file.Doc.Text(), -1)
	default:
		return nil
	}
}

// within reports whether a path is dir or lies under it.
func within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

// isPublic reports whether a path of the repository is in a package that users may import.
// The examples are there to be copied, and promise nothing.
func isPublic(path string) bool {
	return !strings.Contains("/"+path+"/", "/internal/") && !within(path, "interop") && !within(path, "examples")
}
