package core_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/core"
)

func TestDamagedGzipIsRefusedAsByTheStandardLibrary(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, strings.Repeat(`{"id":"db","mapFields":{"db_0":{"a":"MASTER","b":"SLAVE"}}}`, 20))
	require.NoError(t, err)
	require.NoError(t, w.Close())

	check := func(data []byte) {
		text := func(json []byte) (string, error) { return string(json), nil }
		got, err := core.Decode(t.Context(), core.Codec{MaxInflated: 1 << 16}, "/db", data, text)
		var want []byte
		r, wantErr := gzip.NewReader(bytes.NewReader(data))
		if wantErr == nil {
			want, wantErr = io.ReadAll(r)
		}
		// The format says to refuse these, though the standard library does not.
		hasReservedFlag := len(data) > 3 && data[3]&0xe0 != 0
		if wantErr != nil || hasReservedFlag {
			require.ErrorIs(t, err, core.ErrBadRecord, "%x", data)
			return
		}
		require.NoError(t, err, "%x", data)
		require.Equal(t, string(want), got)
	}
	for at := 2; at < packed.Len(); at++ { // The first two bytes say that it is gzip.
		check(packed.Bytes()[:at])
		check(slices.Concat(packed.Bytes(), packed.Bytes()[:at]))
		for bit := range 8 {
			flipped := slices.Clone(packed.Bytes())
			flipped[at] ^= 1 << bit
			check(flipped)
		}
	}
}
