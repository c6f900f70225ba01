package zkserver

import (
	"slices"
	"strings"
)

// reservedPaths exist from the start, parents first, and cannot be deleted.
var reservedPaths = []string{"/", "/zookeeper", "/zookeeper/config", "/zookeeper/quota"}

func reserved(path string) bool { return slices.Contains(reservedPaths, path) }

func validPath(path string) bool {
	if path == "/" {
		return true
	}
	if !strings.HasPrefix(path, "/") || strings.ContainsFunc(path, forbiddenRune) {
		return false
	}
	for name := range strings.SplitSeq(path[1:], "/") {
		if name == "" || name == "." || name == ".." {
			return false
		}
	}
	return true
}

// forbiddenRune covers everything above U+FFFF too, because Java sees those as surrogates.
func forbiddenRune(r rune) bool {
	switch {
	case r <= 0x1f, 0x7f <= r && r <= 0x9f: // control characters
		return true
	case 0xd800 <= r && r <= 0xf8ff: // surrogates, and the area for private use
		return true
	default:
		return r >= 0xfff0
	}
}

// splittable is all that ZooKeeper asks of a path before it looks for the parent.
func splittable(path string) bool {
	return strings.Contains(path, "/") && !strings.Contains(path, "\x00")
}

// split needs a path with a slash. It does not clean it, as path.Split and path.Dir would.
func split(path string) (parent, name string) {
	i := strings.LastIndexByte(path, '/')
	if i == 0 {
		return "/", path[1:]
	}
	return path[:i], path[i+1:]
}

func join(parent, name string) string { return strings.TrimSuffix(parent, "/") + "/" + name }
