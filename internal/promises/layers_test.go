package promises_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var codeSpan = regexp.MustCompile("`([^`]+)`")

// floors returns the directories in ARCHITECTURE.md's table of packages, lowest first.
func floors(t *testing.T) []string {
	page, err := os.ReadFile(root + "/ARCHITECTURE.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(page), "## Packages")
	section, _, _ = strings.Cut(section, "\n## ")

	var dirs []string
	for line := range strings.Lines(section) {
		row, isRow := strings.CutPrefix(line, "|")
		if !isRow {
			continue
		}
		firstCell, _, _ := strings.Cut(row, "|")
		for _, span := range codeSpan.FindAllStringSubmatch(firstCell, -1) {
			dirs = append(dirs, span[1])
		}
	}
	return dirs
}

// floorOf returns the position of the nearest listed directory that holds a package, or -1.
func floorOf(dirs []string, pkg string) int {
	nearest := -1
	for i, dir := range dirs {
		if within(pkg, dir) && (nearest < 0 || len(dir) > len(dirs[nearest])) {
			nearest = i
		}
	}
	return nearest
}

func TestPackagesImportOnlyThoseListedBeforeThem(t *testing.T) {
	dirs := floors(t)
	for _, dir := range dirs {
		assert.DirExists(t, root+"/"+dir)
	}
	for _, listed := range goList(t, "-tags", "interop", "-f", `{{.ImportPath}}={{join .Imports ","}}`, "./...") {
		path, imports, _ := strings.Cut(listed, "=")
		pkg := strings.TrimPrefix(path, module)
		own := floorOf(dirs, pkg)
		if !assert.NotEqual(t, -1, own, "ARCHITECTURE.md does not list %s", pkg) {
			continue
		}
		for imported := range strings.SplitSeq(imports, ",") {
			imported, ours := strings.CutPrefix(imported, module)
			if ours {
				assert.LessOrEqual(t, floorOf(dirs, imported), own, "%s imports %s", pkg, imported)
			}
		}
	}
}
