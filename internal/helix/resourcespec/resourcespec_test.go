package resourcespec_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/resourcespec"
)

func parse(fields map[string]string) (resourcespec.Spec, error) {
	return resourcespec.Parse(func(name string) string { return fields[name] })
}

func TestWriteThenParse(t *testing.T) {
	spec := resourcespec.Spec{Required: map[string]int{"PLAN": 2, "INDEX": 1}, WarmUp: true}
	r := helix.NewRecord("db")
	require.NoError(t, spec.Write(r))
	require.Equal(t, map[string]string{
		"STRAND_REQUIRED_CAPABILITIES": "INDEX=1,PLAN=2", "STRAND_WARM_UP": "true", "STRAND_FORMAT_VERSION": "1",
	}, r.Simple)

	read, err := parse(r.Simple)
	require.NoError(t, err)
	require.Equal(t, spec, read)

	require.ErrorIs(t, resourcespec.Spec{Required: map[string]int{"A,B": 1}}.Write(r), helix.ErrInvalid)
	require.Len(t, r.Simple, 3)
	require.NoError(t, resourcespec.Spec{}.Write(r))
	require.Empty(t, r.Simple)
}

func TestParseAsTyped(t *testing.T) {
	spec, err := parse(map[string]string{resourcespec.RequiredField: " PLAN = 2, INDEX=1,\r\n", resourcespec.WarmUpField: "TRUE"})
	require.NoError(t, err)
	require.Equal(t, resourcespec.Spec{Required: map[string]int{"PLAN": 2, "INDEX": 1}, WarmUp: true}, spec)
}

func TestParseRefuses(t *testing.T) {
	for _, fields := range []map[string]string{
		{resourcespec.RequiredField: "PLAN"},
		{resourcespec.RequiredField: "=1"},
		{resourcespec.RequiredField: "PLAN=0"},
		{resourcespec.VersionField: "2"},
	} {
		_, err := parse(fields)
		require.ErrorIs(t, err, helix.ErrBadRecord, fields)
	}
}
