package zkdriver

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func hasTest(t *testing.T, dir, name string) bool {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*_test.go"))
	require.NoError(t, err)
	for _, file := range files {
		if strings.Contains(readFile(t, file), "\nfunc "+name+"(t *testing.T)") {
			return true
		}
	}
	return false
}

func TestEachDefectHasARepairAndATestThatExists(t *testing.T) {
	comment := readFile(t, "doc.go")
	defects := strings.Split(comment, "- Defect:")[1:]
	require.NotEmpty(t, defects)
	for _, defect := range defects {
		assert.Regexp(t, `(?s)Repair: .*Test: (zkconn\.)?Test[A-Z]`, defect)
	}

	testName := regexp.MustCompile(`\b(?:(zkconn)\.)?(Test[A-Z]\w*)`)
	for _, match := range testName.FindAllStringSubmatch(comment, -1) {
		dir := "."
		if match[1] != "" {
			dir = filepath.Join("..", match[1])
		}
		assert.True(t, hasTest(t, dir, match[2]), "there is no %s", match[0])
	}
}
