package rules_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

func parse(fields map[string]string) (rules.Options, error) {
	return rules.ParseOptions(func(name string) string { return fields[name] })
}

func TestWriteThenParse(t *testing.T) {
	spec := rules.Options{Required: map[string]int{"PLAN": 2, "INDEX": 1}, WarmUp: true}
	r := helix.NewRecord("db")
	require.NoError(t, spec.Write(r))
	require.Equal(t, map[string]string{
		"STRAND_REQUIRED_CAPABILITIES": "INDEX=1,PLAN=2", "STRAND_WARM_UP": "true", "STRAND_FORMAT_VERSION": "1",
	}, r.Simple)

	read, err := parse(r.Simple)
	require.NoError(t, err)
	require.Equal(t, spec, read)

	require.ErrorIs(t, rules.Options{Required: map[string]int{"A,B": 1}}.Write(r), helix.ErrInvalid)
	require.Len(t, r.Simple, 3)
	require.NoError(t, rules.Options{}.Write(r))
	require.Empty(t, r.Simple)
}

func TestParseAsTyped(t *testing.T) {
	spec, err := parse(map[string]string{field.RequiredCapabilities: " PLAN = 2, INDEX=1,\r\n", field.WarmUp: "TRUE"})
	require.NoError(t, err)
	require.Equal(t, rules.Options{Required: map[string]int{"PLAN": 2, "INDEX": 1}, WarmUp: true}, spec)
}

func TestParseRefuses(t *testing.T) {
	for _, fields := range []map[string]string{
		{field.RequiredCapabilities: "PLAN"},
		{field.RequiredCapabilities: "=1"},
		{field.RequiredCapabilities: "PLAN=0"},
		{field.OptionsFormat: "2"},
	} {
		_, err := parse(fields)
		require.ErrorIs(t, err, helix.ErrBadRecord, fields)
	}
}
