package zkconn

import (
	"fmt"
	"strings"
)

// checkPath applies the server's rules, which are stricter than the client's.
func checkPath(path string) error {
	if path == "/" {
		return nil
	}
	rest, ok := strings.CutPrefix(path, "/")
	if !ok {
		return fmt.Errorf("%w: a path must start with a slash", ErrInvalid)
	}
	for name := range strings.SplitSeq(rest, "/") {
		if name == "" || name == "." || name == ".." {
			return fmt.Errorf("%w: a path cannot have the element %q", ErrInvalid, name)
		}
	}
	for _, r := range rest {
		// Java checks UTF-16 units, so its ban on surrogates covers all above U+FFFF.
		// Bad UTF-8 decodes to U+FFFD, which is banned too.
		if r < 0x20 || (r >= 0x7f && r <= 0x9f) || (r >= 0xd800 && r <= 0xf8ff) || r >= 0xfff0 {
			return fmt.Errorf("%w: a path cannot have the character %U", ErrInvalid, r)
		}
	}
	return nil
}

// A chroot is the prefix of every path on the server: empty, or a path other than "/".
type chroot string

func (c chroot) add(path string) string {
	if c != "" && path == "/" {
		return string(c)
	}
	return string(c) + path
}

func (c chroot) strip(path string) string {
	if path == string(c) {
		return "/"
	}
	return strings.TrimPrefix(path, string(c))
}
