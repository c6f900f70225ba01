package testenv

import (
	"bytes"
	"compress/gzip"
)

// Gzip returns data compressed, as a large record is stored.
func Gzip(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data) // A bytes.Buffer takes everything.
	_ = w.Close()
	return packed.Bytes()
}
