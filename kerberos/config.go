package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A config is a krb5.conf. The library's parser is not used: it ignores includes,
// panics on nested blocks, and refuses values that distributions ship.
type config map[relation][]string

// A relation is the place of a value. Block is the realm, in the section of realms.
type relation struct {
	section, block, key string
}

const maxIncludeDepth = 8

var (
	includeLine = regexp.MustCompile(`^(include|includedir)\s+([^=\s].*)$`)
	// includedName matches the files of a directory that count, which leaves out editors' backups.
	includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)
	comment      = regexp.MustCompile(`(^|\s)[#;].*`)
)

// loadConfig reads the file at path, or the default ones. The system's file may be
// missing, since DNS can name the KDCs, and so may some of a list.
func loadConfig(path string) (config, error) {
	conf := config{}
	named := cmp.Or(path, os.Getenv("KRB5_CONFIG"))
	paths := filepath.SplitList(cmp.Or(named, "/etc/krb5.conf"))
	var missing []error
	for _, path := range paths {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			missing = append(missing, err)
			continue
		}
		if err := conf.addFile(path, 0); err != nil {
			return nil, fmt.Errorf("read krb5.conf: %w", err)
		}
	}
	if named != "" && len(missing) == len(paths) {
		return nil, fmt.Errorf("read krb5.conf: %w", missing[0])
	}
	return conf, nil
}

// addFile adds a file's values after those that c has. Its errors quote no line,
// since the file may be a keytab that was named by mistake.
func (c config) addFile(path string, depth int) error {
	if depth > maxIncludeDepth {
		return fmt.Errorf("%s: includes are nested more than %d deep", path, maxIncludeDepth)
	}
	data, err := readFile(path)
	if err != nil {
		return err
	}
	text := strings.TrimPrefix(string(data), "\uFEFF")
	if strings.ContainsRune(text, 0) {
		return fmt.Errorf("%s is not text in UTF-8", path)
	}
	parser := configParser{config: c}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(comment.ReplaceAllString(line, ""))
		if match := includeLine.FindStringSubmatch(line); match != nil {
			err = c.include(match[1], match[2], depth+1)
		} else {
			err = parser.add(line)
		}
		if err != nil {
			return fmt.Errorf("%s, line %d: %w", path, i+1, err)
		}
	}
	return nil
}

func (c config) include(directive, path string, depth int) error {
	if directive == "include" {
		return c.addFile(path, depth)
	}
	// A container is often given its host's krb5.conf, and not the directory that this names.
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() || !includedName.MatchString(entry.Name()) {
			continue
		}
		err := c.addFile(filepath.Join(path, entry.Name()), depth)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// A configParser knows where in a file the next line is.
type configParser struct {
	config  config
	section string
	blocks  []string
	// lastKey names the block if the next line is a lone brace.
	lastKey string
}

// add takes a line without its comment and outer spaces.
func (p *configParser) add(line string) error {
	key, value, isRelation := strings.Cut(line, "=")
	key = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(key), "*"))
	value = strings.Trim(strings.TrimSpace(value), `"`)
	switch {
	case strings.HasPrefix(line, "["):
		name, _, _ := strings.Cut(line[1:], "]")
		p.section = strings.ToLower(strings.TrimSpace(name))
		p.blocks = nil
	case line == "" || p.section == "":
		// What stands before the first section is a comment.
	case line == "{":
		p.blocks = append(p.blocks, p.lastKey)
	case strings.HasPrefix(line, "}") && len(p.blocks) > 0:
		p.blocks = p.blocks[:len(p.blocks)-1]
	case !isRelation:
		return errors.New("want [SECTION], NAME = VALUE, or the end of a block")
	case value == "{":
		p.blocks = append(p.blocks, key)
	case value == "":
		p.lastKey = key
	default:
		at := relation{p.section, strings.Join(p.blocks, " "), strings.ToLower(key)}
		p.config[at] = append(p.config[at], value)
	}
	return nil
}

// first returns the value that was read first, which is the one that counts.
func (c config) first(at relation) string {
	return cmp.Or(c[at]...)
}

func (c config) setting(key string) string {
	return c.first(relation{section: "libdefaults", key: key})
}

// enabled reads a setting that is on by default.
func (c config) enabled(key string) bool {
	return !slices.Contains([]string{"false", "no", "n", "off", "nil", "0"}, strings.ToLower(c.setting(key)))
}

func (c config) kdcs(realm string) []string {
	return c[relation{"realms", realm, "kdc"}]
}

// realmOf returns the realm of a host or of its closest domain, or "" if none is mapped.
func (c config) realmOf(host string) string {
	for host != "" {
		if realm := c.first(relation{section: "domain_realm", key: host}); realm != "" {
			return realm
		}
		// The steps are a.example.com, .example.com, example.com, .com and com.
		dot := strings.Index(host, ".")
		if dot < 0 {
			break
		}
		host = host[max(dot, 1):]
	}
	return ""
}
