package remotes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
)

// Path is that of the record within the primary's property store. The record has a map field for each secondary.
const Path = layout.Own + "/REMOTE_CLUSTERS"

const (
	formatField = "FORMAT_VERSION"
	format      = "1"

	clusterKey    = "CLUSTER"
	connectKey    = "CONNECT"
	requiredKey   = "REQUIRED"
	copyOfKey     = "COPY_OF"
	preferenceKey = "PREFERENCE"
	timeoutKey    = "TIMEOUT"
)

// An Entry is a stored secondary.
type Entry struct {
	Remote
	// Err is a [helix.ErrBadRecord] if the entry is malformed. It then has only its CopyOf and its alias, which is in
	// quotes if it is not a valid one.
	Err error
}

// Read returns the record's entries, sorted by alias.
func Read(r *helix.Record, primary string) ([]Entry, error) {
	if err := checkFormat(r); err != nil {
		return nil, err
	}
	var entries []Entry
	for _, alias := range slices.Sorted(maps.Keys(r.Maps)) {
		entries = append(entries, readEntry(alias, r.Maps[alias], primary))
	}
	return entries, nil
}

// Put stores a secondary in the record, which may be new, in place of any with its alias. Its CopyOf must name the
// primary or a secondary of the record.
func Put(r *helix.Record, primary string, remote Remote) error {
	if err := remote.CheckBeside(primary); err != nil {
		return err
	}
	r.Simple[formatField] = cmp.Or(r.Simple[formatField], format)
	if err := checkFormat(r); err != nil {
		return err
	}
	if remote.LacksOriginal(primary, func(alias string) bool { return Has(r, alias) }) {
		return fmt.Errorf("%w: %w", helix.ErrInvalid, remote.UnknownOriginalError())
	}
	remote.write(r)
	return nil
}

// Reserve gives an alias an empty entry, unless it has one. The secondaries of one write can then
// name each other as originals, in whatever order they are [Put].
func Reserve(r *helix.Record, alias string) {
	if !Has(r, alias) {
		r.Maps[alias] = map[string]string{}
	}
}

// Has reports whether the record has an entry with an alias, a malformed one too.
func Has(r *helix.Record, alias string) bool {
	_, stored := r.Maps[alias]
	return stored
}

// Remove removes the entries with some aliases, if there are any. It returns a [helix.ErrInvalid] if an entry that
// stays is a copy of one of them.
func Remove(r *helix.Record, primary string, aliases ...string) error {
	if err := checkFormat(r); err != nil {
		return err
	}
	removed := map[string]bool{}
	for _, alias := range aliases {
		// An entry with the primary's name, or with none, is malformed. No copy can mean it.
		removed[alias] = Has(r, alias) && alias != primary && alias != ""
		delete(r.Maps, alias)
	}
	for _, alias := range slices.Sorted(maps.Keys(r.Maps)) {
		if removed[r.Maps[alias][copyOfKey]] {
			return fmt.Errorf("%w: %.*q is a copy of it: remove that first, or store it again as no copy of this one",
				helix.ErrInvalid, LongestName, alias)
		}
	}
	return nil
}

// BadEntry returns the error of a malformed entry. It keeps only the text of its cause. That may be a
// [helix.ErrInvalid], which would make a query look at fault.
func BadEntry(alias string, cause error) error {
	return fmt.Errorf("%w: entry %.*q of %s: %s", helix.ErrBadRecord, LongestName, alias, Path, cause.Error())
}

func checkFormat(r *helix.Record) error {
	if stored := r.Simple[formatField]; stored != format {
		return fmt.Errorf("%w: %s of %s is %q, and this build knows only %s",
			helix.ErrBadRecord, formatField, Path, stored, format)
	}
	return nil
}

func readEntry(alias string, fields map[string]string, primary string) Entry {
	remote, err := readRemote(alias, fields)
	if err == nil {
		err = remote.CheckBeside(primary)
	}
	if err == nil {
		return Entry{Remote: remote}
	}
	// The address is dropped, since it may hold a password. CopyOf is kept, so that a
	// malformed copy is not missed.
	shown := Remote{Alias: alias, CopyOf: remote.CopyOf}
	if alias == primary || checkAlias(alias) != nil {
		shown.Alias = fmt.Sprintf("%.*q", LongestName, alias)
	}
	return Entry{Remote: shown, Err: BadEntry(alias, err)}
}

func readRemote(alias string, fields map[string]string) (Remote, error) {
	r := Remote{Alias: alias, Cluster: fields[clusterKey], Connect: fields[connectKey], CopyOf: fields[copyOfKey]}
	var requiredErr, preferenceErr, timeoutErr error
	r.Required, requiredErr = readField(fields, requiredKey, strconv.ParseBool)
	r.Preference, preferenceErr = readField(fields, preferenceKey, strconv.Atoi)
	r.Timeout, timeoutErr = readField(fields, timeoutKey, time.ParseDuration)
	return r, cmp.Or(requiredErr, preferenceErr, timeoutErr)
}

// readField returns the zero value for a field that is absent or empty.
func readField[T any](fields map[string]string, key string, parse func(string) (T, error)) (value T, err error) {
	if fields[key] == "" {
		return value, nil
	}
	value, err = parse(fields[key])
	if err != nil {
		return value, fmt.Errorf("%s: %w", key, err)
	}
	return value, nil
}

// write leaves out what has its default, and keeps the keys that it does not know.
func (r Remote) write(record *helix.Record) {
	set := func(key, value string, wanted bool) {
		if wanted {
			record.SetEntry(r.Alias, key, value)
		} else {
			delete(record.Maps[r.Alias], key)
		}
	}
	set(clusterKey, r.Cluster, true)
	set(connectKey, r.Connect, true)
	set(requiredKey, "true", r.Required)
	set(copyOfKey, r.CopyOf, r.CopyOf != "")
	set(preferenceKey, strconv.Itoa(r.Preference), r.Preference != 0)
	set(timeoutKey, r.Timeout.String(), r.Timeout != 0)
}
