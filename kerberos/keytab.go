package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/oiweiwei/gokrb5.fork/v9/keytab"
	"github.com/oiweiwei/gokrb5.fork/v9/types"
)

// openKeytab settles which principal is meant, and returns a function that reads its keys.
func openKeytab(path, name string, conf config) (func() (credentials, error), error) {
	path = strings.TrimPrefix(path, "FILE:")
	entries, err := readKeytab(path)
	if err != nil {
		return nil, err
	}
	client, err := choosePrincipal(entries, name, conf.setting("default_realm"))
	if err != nil {
		return nil, fmt.Errorf("keytab %s: %w", path, err)
	}
	read := func() (credentials, error) {
		entries, err := readKeytab(path)
		if err != nil {
			return credentials{}, err
		}
		keys := keysOf(entries, client)
		if len(keys) == 0 {
			return credentials{}, fmt.Errorf("keytab %s has no AES key of %s", path, client)
		}
		return credentials{path: path, client: client, keys: keys}, nil
	}
	_, err = read()
	return read, err
}

func readKeytab(path string) ([]keytab.Entry, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("read keytab: %w", err)
	}
	entries, err := parseKeytab(data)
	if err != nil {
		// The library's error is left out, since it quotes the file, keys and all.
		return nil, fmt.Errorf("%s is not a keytab, or is damaged", path)
	}
	return entries, nil
}

func parseKeytab(data []byte) (entries []keytab.Entry, err error) {
	defer catch(&err)
	var table keytab.Keytab
	if err := table.Unmarshal(data); err != nil {
		return nil, err
	}
	if len(table.Entries) == 0 {
		return nil, errors.New("no entries")
	}
	return table.Entries, nil
}

func owner(e keytab.Entry) principal { return principalOf(e.Principal.Components, e.Principal.Realm) }

// choosePrincipal returns the keytab's principal that name means. Without a realm
// that is the one of the default realm, or else the only one of that name.
func choosePrincipal(entries []keytab.Entry, name, defaultRealm string) (principal, error) {
	var all []principal
	for _, e := range entries {
		if !slices.Contains(all, owner(e)) {
			all = append(all, owner(e))
		}
	}
	matches := all
	if name != "" {
		wanted, err := parsePrincipal(name)
		if err != nil {
			return principal{}, err
		}
		exact := principal{wanted.name, cmp.Or(wanted.realm, defaultRealm)}
		if slices.Contains(all, exact) {
			return exact, nil
		}
		matches = slices.DeleteFunc(slices.Clone(all), func(p principal) bool {
			return wanted.realm != "" || p.name != wanted.name
		})
	}
	switch len(matches) {
	case 0:
		return principal{}, fmt.Errorf("no principal %q: it has %q", name, all)
	case 1:
		return matches[0], nil
	default:
		return principal{}, fmt.Errorf("name one of its principals: %q", matches)
	}
}

// keysOf returns a client's AES keys by version, the newest first.
func keysOf(entries []keytab.Entry, client principal) [][]types.EncryptionKey {
	byVersion := map[uint32][]types.EncryptionKey{}
	for _, e := range entries {
		if owner(e) == client && isAES(e.Key) {
			byVersion[e.KVNO] = append(byVersion[e.KVNO], e.Key)
		}
	}
	var keys [][]types.EncryptionKey
	for _, version := range slices.Backward(slices.Sorted(maps.Keys(byVersion))) {
		keys = append(keys, byVersion[version])
	}
	return keys
}
