package promises_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var project = os.DirFS(root)

// filesEnding returns the text of the project's files by path.
func filesEnding(t *testing.T, suffix string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (name == ".git" || entry.Name() == "target") {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(name, suffix) {
			var text []byte
			text, err = fs.ReadFile(project, name)
			files[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
		}
		return err
	}))
	require.NotEmpty(t, files)
	return files
}

func squeeze(code string) string { return strings.Join(strings.Fields(code), " ") }

var goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")

// A block may leave lines out where it has a line "// ...".
func TestCodeInTheManualComesFromCodeThatCompiles(t *testing.T) {
	var sources []string
	for _, text := range filesEnding(t, ".go") {
		sources = append(sources, squeeze(text))
	}
	for page, text := range filesEnding(t, ".md") {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			found := slices.ContainsFunc(sources, func(source string) (ok bool) {
				for excerpt := range strings.SplitSeq(block[1], "// ...\n") {
					if _, source, ok = strings.Cut(source, squeeze(excerpt)); !ok {
						break
					}
				}
				return ok
			})
			assert.True(t, found, "%s has code that is in no Go file:\n%s", page, block[1])
		}
	}
}

var localLink = regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	for page, text := range filesEnding(t, ".md") {
		for _, link := range localLink.FindAllStringSubmatch(goBlock.ReplaceAllString(text, ""), -1) {
			_, err := fs.Stat(project, path.Join(path.Dir(page), link[1]))
			assert.NoError(t, err, page)
		}
	}
}
