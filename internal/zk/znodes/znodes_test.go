package znodes_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/znodes"
)

func TestRoundTrip(t *testing.T) {
	nodes := []znodes.Node{
		{Path: "/nil"},
		{Path: "/empty", Data: []byte{}},
		{Path: "/text", Ephemeral: true, Data: []byte("<é>\r\n\x00")},
		{Path: "/binary", Data: []byte{0x1f, 0x8b, 0xff}},
		{Path: "/large", Data: bytes.Repeat([]byte{1}, 1<<20)},
	}
	var text bytes.Buffer
	for _, n := range nodes {
		require.NoError(t, znodes.Write(&text, n))
	}
	got, err := znodes.Read(&text)
	require.NoError(t, err)
	require.Equal(t, nodes, got)
}

func TestReadTakesAFileAsEditorsSaveIt(t *testing.T) {
	got, err := znodes.Read(strings.NewReader("\uFEFF{\"path\":\"/a\"}\r\n\r\n  {\"path\": \"/b\", \"data\": \"x\"}"))
	require.NoError(t, err)
	require.Equal(t, []znodes.Node{{Path: "/a"}, {Path: "/b", Data: []byte("x")}}, got)
}

func TestReadNamesTheLineAndTheCause(t *testing.T) {
	for line, cause := range map[string]string{
		`{"path":"/b"`:                                "unexpected EOF",
		`{"path":"b"}`:                                `path "b" does not start with a slash`,
		`{"path":"/b","date":"x"}`:                    `"date"`,
		`{"path":"/b","dataBase64":"?"}`:              "base64",
		`{"path":"/b","data":"","dataBase64":"AA=="}`: "both",
	} {
		_, err := znodes.Read(strings.NewReader("{\"path\":\"/a\"}\n\n" + line))
		require.ErrorContains(t, err, "line 3: ")
		require.ErrorContains(t, err, cause)
	}
}
