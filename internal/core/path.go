package core

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/strand/strand/internal/zk/zkconn"
)

// spoiled marks a name that must not be used. ZooKeeper allows it in no path,
// so building paths needs no error results and a bad name still goes nowhere.
const spoiled = "\x00"

// CheckName reports whether name can be the name of one znode.
func CheckName(name string) error {
	var why string
	switch {
	case name == "":
		why = "is empty"
	case name == "." || name == "..":
		why = "is a relative path"
	case strings.Contains(name, "/"):
		why = "holds a slash"
	case !utf8.ValidString(name) || strings.ContainsFunc(name, refused):
		why = "holds a character that ZooKeeper refuses"
	default:
		return nil
	}
	return fmt.Errorf("%w: name %q %s", zkconn.ErrInvalid, name, why)
}

// refused reports a character that ZooKeeper allows in no path. It judges UTF-16, in
// which all that lies beyond U+FFFF is made of surrogates.
func refused(r rune) bool {
	surrogateOrPrivate := r >= 0xd800 && r <= 0xf8ff
	return unicode.IsControl(r) || surrogateOrPrivate || r >= 0xfff0
}

// Segment returns name as one path segment, spoiled if it is not a valid name.
func Segment(name string) string {
	if CheckName(name) != nil {
		return spoiled + strings.ReplaceAll(name, "/", spoiled)
	}
	return name
}

// CheckPath reports the first bad name in a relative path.
func CheckPath(path string) error {
	if path == "" {
		return nil
	}
	for name := range strings.SplitSeq(path, "/") {
		if original, ok := strings.CutPrefix(name, spoiled); ok {
			if err := CheckName(strings.ReplaceAll(original, spoiled, "/")); err != nil {
				return err
			}
		}
		if err := CheckName(name); err != nil {
			return err
		}
	}
	return nil
}

// Join joins two paths, either of which may be empty. Unlike path.Join it
// resolves no "..".
func Join(dir, path string) string {
	if dir == "" || path == "" {
		return dir + path
	}
	return dir + "/" + path
}

// Split returns a relative path's directory and last name.
func Split(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 0)], path[i+1:]
}

// RequiredNodes returns the paths that Java Helix demands of a cluster, each
// after its parent.
func RequiredNodes(cluster string) []string {
	return []string{
		"CONFIGS", "CONFIGS/CLUSTER", "CONFIGS/CLUSTER/" + Segment(cluster),
		"CONFIGS/PARTICIPANT", "CONFIGS/RESOURCE",
		"IDEALSTATES", "EXTERNALVIEW", "STATEMODELDEFS", "LIVEINSTANCES", "INSTANCES", "PROPERTYSTORE",
		"CONTROLLER", "CONTROLLER/MESSAGES", "CONTROLLER/ERRORS", "CONTROLLER/STATUSUPDATES", "CONTROLLER/HISTORY",
	}
}
