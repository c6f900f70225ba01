package kerberos

import (
	"fmt"
	"io"
	"io/fs"
	"os"
)

// maxFileSize bounds a keytab, a cache and a krb5.conf.
const maxFileSize = 16 << 20

// readFile refuses a pipe, which can be read only once and would block the next login.
func readFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		return nil, fmt.Errorf("%s is a pipe, and must be a file that can be read again", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileSize>>20)
	}
	return data, err
}
