package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

type keytabEntry struct {
	owner   principal
	version uint32
	key     types.EncryptionKey
}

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

func readKeytab(path string) ([]keytabEntry, error) {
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

func parseKeytab(data []byte) (entries []keytabEntry, err error) {
	defer catch(&err)
	var table keytab.Keytab
	if err := table.Unmarshal(data); err != nil {
		return nil, err
	}
	if len(table.Entries) == 0 {
		return nil, errors.New("no entries")
	}
	for _, e := range table.Entries {
		owner := principalOf(e.Principal.Components, e.Principal.Realm)
		entries = append(entries, keytabEntry{owner: owner, version: e.KVNO, key: e.Key})
	}
	return entries, nil
}

// newKeytab is the reverse of parseKeytab. The library does not export the type of its entries.
func newKeytab(entries []keytabEntry) *keytab.Keytab {
	table := keytab.New()
	table.Entries = slices.Grow(table.Entries, len(entries))[:len(entries)]
	for i, from := range entries {
		e := &table.Entries[i]
		e.Principal.Realm = from.owner.realm
		e.Principal.Components = from.owner.asClient().NameString
		e.Principal.NumComponents = int16(len(e.Principal.Components))
		e.Timestamp = time.Unix(1, 0) // An entry without one is never chosen.
		e.KVNO = from.version
		e.Key = from.key
	}
	return table
}

// keytabFor files keys where the library looks for that of a reply. Whether one of them
// decrypts it is what counts, and not the version: Active Directory's often differs.
func keytabFor(reply messages.ASRep, keys []types.EncryptionKey) *keytab.Keytab {
	owner := principalOf(reply.CName.NameString, reply.CRealm)
	var entries []keytabEntry
	for _, key := range keys {
		entries = append(entries, keytabEntry{owner: owner, version: uint32(reply.EncPart.KVNO), key: key})
	}
	return newKeytab(entries)
}

// choosePrincipal returns the keytab's principal that name means. Without a realm
// that is the one of the default realm, or else the only one of that name.
func choosePrincipal(entries []keytabEntry, name, defaultRealm string) (principal, error) {
	var all []principal
	for _, e := range entries {
		if !slices.Contains(all, e.owner) {
			all = append(all, e.owner)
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
func keysOf(entries []keytabEntry, client principal) [][]types.EncryptionKey {
	byVersion := map[uint32][]types.EncryptionKey{}
	for _, e := range entries {
		if e.owner == client && isAES(e.key) {
			byVersion[e.version] = append(byVersion[e.version], e.key)
		}
	}
	var keys [][]types.EncryptionKey
	for _, version := range slices.Backward(slices.Sorted(maps.Keys(byVersion))) {
		keys = append(keys, byVersion[version])
	}
	return keys
}
