package kerberos

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// cacheType matches the start of a name such as KEYRING:persistent:1000, and not a drive's letter.
var cacheType = regexp.MustCompile(`^([A-Za-z]{2,}):`)

// openCache settles which file is meant, and returns a function that reads it.
func openCache(name string, conf config) (func() (credentials, error), error) {
	uid := strconv.Itoa(os.Getuid())
	parameters := strings.NewReplacer("%{uid}", uid, "%{USERID}", uid, "%{euid}", strconv.Itoa(os.Geteuid()),
		"%{TEMP}", os.TempDir(), "%{username}", os.Getenv("USER"))
	configured := parameters.Replace(conf.setting("default_ccache_name"))
	path := cmp.Or(name, os.Getenv("KRB5CCNAME"), configured, "/tmp/krb5cc_"+uid)
	if match := cacheType.FindStringSubmatch(path); match != nil {
		if !strings.EqualFold(match[1], "FILE") {
			return nil, fmt.Errorf("ticket cache %s is not a file: set KRB5CCNAME to FILE:PATH, and run kinit", path)
		}
		path = path[len(match[0]):]
	}
	read := func() (credentials, error) {
		data, err := readFile(path)
		if err != nil {
			return credentials{}, fmt.Errorf("read ticket cache: %w: run kinit", err)
		}
		creds, err := parseCache(data)
		if err != nil {
			return credentials{}, fmt.Errorf("%s is not a ticket cache, or is damaged: run kinit", path)
		}
		creds.path = path
		return creds, nil
	}
	_, err := read()
	return read, err
}

// parseCache reads version 4 of MIT's format, which all of today's tools write. The library's
// parser is not used: it allocates whatever a damaged count says, which can end the process.
func parseCache(data []byte) (creds credentials, err error) {
	defer catch(&err)
	r := &cacheReader{rest: data}
	if r.uint16() != 0x0504 {
		return credentials{}, errors.New("unknown version")
	}
	r.take(uint32(r.uint16())) // The header.
	creds.client = r.principal()
	for len(r.rest) > 0 {
		t, sealed := r.ticket()
		// Entries that hold settings in place of a ticket do not decode.
		if t.client == creds.client && t.sealed.Unmarshal(sealed) == nil {
			// A server whose realm the KDC had to find is stored without one.
			t.server.realm = cmp.Or(t.server.realm, t.sealed.Realm)
			creds.tickets = append(creds.tickets, t)
		}
	}
	if r.short {
		return credentials{}, errors.New("cut short")
	}
	return creds, nil
}

// A cacheReader reads a cache's fields. Past the end it sets short, and reads zeros.
type cacheReader struct {
	rest  []byte
	short bool
}

func (r *cacheReader) take(size uint32) []byte {
	if uint64(size) > uint64(len(r.rest)) {
		r.rest, r.short = nil, true
		return make([]byte, min(size, 4))
	}
	field := r.rest[:size]
	r.rest = r.rest[size:]
	return field
}

func (r *cacheReader) uint16() uint16  { return binary.BigEndian.Uint16(r.take(2)) }
func (r *cacheReader) uint32() uint32  { return binary.BigEndian.Uint32(r.take(4)) }
func (r *cacheReader) bytes() []byte   { return r.take(r.uint32()) }
func (r *cacheReader) time() time.Time { return time.Unix(int64(r.uint32()), 0) }

func (r *cacheReader) principal() principal {
	r.uint32() // The type of the name.
	count := r.uint32()
	realm := string(r.bytes())
	var parts []string
	for ; count > 0 && !r.short; count-- {
		parts = append(parts, string(r.bytes()))
	}
	return principalOf(parts, realm)
}

// skipList passes over a list of typed values.
func (r *cacheReader) skipList() {
	for count := r.uint32(); count > 0 && !r.short; count-- {
		r.uint16()
		r.bytes()
	}
}

func (r *cacheReader) ticket() (t ticket, sealed []byte) {
	t.client = r.principal()
	t.server = r.principal()
	t.sessionKey.KeyType = int32(r.uint16())
	t.sessionKey.KeyValue = r.bytes()
	authenticated := r.time()
	t.start = later(authenticated, r.time())
	t.end = r.time()
	t.renewUntil = r.time()
	r.take(1)    // Whether it is a user-to-user ticket.
	r.uint32()   // The flags.
	r.skipList() // The addresses.
	r.skipList() // The authorization data.
	sealed = r.bytes()
	r.bytes() // The second ticket.
	return t, sealed
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
