//go:build unix

package kerberos

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFilesWithoutEndAreRefused(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	_, err := readKeytab(pipe)
	require.ErrorContains(t, err, "is a pipe")
	_, err = readKeytab("/dev/zero")
	require.ErrorContains(t, err, "larger than 16 MiB")
}
