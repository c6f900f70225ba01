package zkconn

import (
	"fmt"
	"strings"
	"unicode"
)

// checkPath applies the server's rules for a path.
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
		if isForbidden(r) {
			return fmt.Errorf("%w: a path cannot have the character %U", ErrInvalid, r)
		}
	}
	return nil
}

// isForbidden reports whether ZooKeeper bans r from paths. Java checks UTF-16 units, so its ban on
// surrogates covers all above U+FFFF. Bad UTF-8 decodes to U+FFFD, which is banned too.
func isForbidden(r rune) bool {
	surrogateOrPrivate := 0xd800 <= r && r <= 0xf8ff
	return unicode.IsControl(r) || surrogateOrPrivate || r >= 0xfff0
}

// A chroot is the prefix of every path on the server: empty, or a path other than "/".
type chroot string

// add returns the path on the server.
func (c chroot) add(path string) string {
	if c != "" && path == "/" {
		return string(c)
	}
	return string(c) + path
}

// growth returns how much longer add makes path.
func (c chroot) growth(path string) int {
	if c != "" && path == "/" {
		return len(c) - len(path)
	}
	return len(c)
}

// strip undoes add.
func (c chroot) strip(path string) string {
	if path == string(c) {
		return "/"
	}
	return strings.TrimPrefix(path, string(c))
}
