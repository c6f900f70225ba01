package recordjson_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/recordjson"
)

const sample = `{"id":"a long id", "simpleFields":{"n":-1.5e3,"b":true,"e":"é\n\u00e9\ud83d"},` + "\r\n\t" +
	`"mapFields":{"p":{"instance_1":"ONLINE"},"q":null},"listFields":{"l":["x",null],"m":[]},` +
	`"rawPayload":"AAEC","other":[{}]}`

// plainSample has nothing that makes jsontext look at it.
const plainSample = ` {"id":"a long id","mapFields":{"p":{"instance_1":"ON\tLINE","b":null},"q":{}},` +
	`"listFields":{"l":["x","y"]}} `

// requireVerdict checks that a text is refused if its syntax is bad, and else only for its content.
func requireVerdict(t *testing.T, text []byte) {
	err := recordjson.Read(text, (*recordjson.Reader).Skip)
	if !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		require.ErrorIs(t, err, core.ErrBadRecord, "%q", text)
		require.NotContains(t, err.Error(), "invalid JSON", "%q", text)
	} else if err != nil {
		require.Regexp(t, `^bad record: (want an? \w+ at|rawPayload|the node holds null)`, err.Error(), "%q", text)
	}
}

func TestSyntaxIsJudgedAsByJSONText(t *testing.T) {
	require.NoError(t, recordjson.Read([]byte(sample), (*recordjson.Reader).Skip))
	for at := range len(plainSample) {
		requireVerdict(t, []byte(plainSample[:at]))
		for _, c := range []byte("\x00\x1f\v \n\"\\,:{}[]n1\x7f\x80\xff") {
			requireVerdict(t, slices.Insert([]byte(plainSample), at, c))
			requireVerdict(t, slices.Replace([]byte(plainSample), at, at+1, c))
		}
	}
	random := rand.New(rand.NewPCG(1, 19))
	for range 2000 {
		text := []byte(sample)
		text[random.IntN(len(text))] = byte(random.Uint32())
		requireVerdict(t, text)
	}
}

func TestDepthCountsFromTheRecord(t *testing.T) {
	nested := func(depth int) []byte {
		return []byte(`{"x":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + `}`)
	}
	require.NoError(t, recordjson.Read(nested(9_999), (*recordjson.Reader).Skip))
	require.ErrorContains(t, recordjson.Read(nested(10_000), (*recordjson.Reader).Skip), "depth")
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(plainSample))
	f.Fuzz(func(t *testing.T, text []byte) {
		if !strings.HasPrefix(string(text), "\x1f\x8b") {
			requireVerdict(t, text)
		}
	})
}
