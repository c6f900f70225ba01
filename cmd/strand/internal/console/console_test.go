package console_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/cmd/strand/internal/console"
)

const awkward = "a\x1b[2J\r\n\x7f\u009b\u202e\U000e0001 é 表'"

func TestTextIsEscaped(t *testing.T) {
	var out strings.Builder
	console.New(&out).Tonef(console.Bad, "%s", awkward)
	assert.Equal(t, `a\x1b[2J\r\n\x7f\u009b\u202e\U000e0001 é 表'`+"\n", out.String())
}

func TestJSONIsEscapedAndKeepsItsMeaning(t *testing.T) {
	var out strings.Builder
	console.New(&out).JSON(awkward)
	assert.Equal(t, `"a\u001b[2J\r\n\u007f\u009b\u202e\udb40\udc01 é 表'"`+"\n", out.String())

	var back string
	require.NoError(t, json.Unmarshal([]byte(out.String()), &back))
	assert.Equal(t, awkward, back)
}

func TestTableAlignsWhatIsShown(t *testing.T) {
	var out strings.Builder
	table := console.NewTable("NAME", "STATE")
	table.Add(console.Bad, "é\tb", "ERROR")
	table.Add(console.Plain, "c", "")
	console.New(&out).Table(table, "None.")
	assert.Equal(t, "NAME  STATE\né\\tb  ERROR\nc\n", out.String())
}

func TestOnlyATerminalShowsProgress(t *testing.T) {
	var out strings.Builder
	console.New(&out).Progress("half way")
	assert.Empty(t, out.String())
}

func TestOneLongCellWidensOnlyItsOwnRow(t *testing.T) {
	long := strings.Repeat("x", 1000)
	table := console.NewTable("doc", "n")
	table.Add(console.Plain, long, "1")
	table.Add(console.Plain, "short", "2")
	var out strings.Builder
	console.New(&out).Table(table, "")
	assert.Equal(t, "doc    n\n"+long+"  1\nshort  2\n", out.String())
}
