package federation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
)

// The stored secondaries are one record of the primary's property store, with a
// map field for each.
const (
	storedPath   = layout.Own + "/REMOTE_CLUSTERS"
	formatField  = "FORMAT_VERSION"
	storedFormat = "1"

	clusterKey    = "CLUSTER"
	connectKey    = "CONNECT"
	requiredKey   = "REQUIRED"
	copyOfKey     = "COPY_OF"
	preferenceKey = "PREFERENCE"
	timeoutKey    = "TIMEOUT"
)

// AddRemote stores a secondary in the primary, in place of any with its alias.
// Every router with [WithStoredRemotes] picks it up.
func AddRemote(ctx context.Context, primary *helix.Cluster, remote Remote) error {
	if err := remote.checkBeside(primary.Name()); err != nil {
		return err
	}
	err := primary.PropertyStore().Upsert(ctx, storedPath, func(r *helix.Record) error {
		r.Simple[formatField] = cmp.Or(r.Simple[formatField], storedFormat)
		remote.write(r)
		return checkFormat(r)
	})
	if errors.Is(err, helix.ErrNotFound) {
		err = cmp.Or(primary.Check(ctx), err)
	}
	if err != nil {
		return fmt.Errorf("add secondary %s: %w", remote.Alias, err)
	}
	return nil
}

// RemoveRemote removes a stored secondary, a malformed one too. It returns a
// [helix.ErrNotFound] if there is none with that alias.
func RemoveRemote(ctx context.Context, primary *helix.Cluster, alias string) error {
	seen := false // After a lost reply, it may be our own write that removed it.
	err := primary.PropertyStore().Update(ctx, storedPath, func(r *helix.Record) error {
		if _, ok := r.Maps[alias]; ok {
			seen = true
		}
		delete(r.Maps, alias)
		return checkFormat(r)
	})
	if errors.Is(err, helix.ErrNotFound) || err == nil && !seen {
		err = cmp.Or(primary.Check(ctx), helix.ErrNotFound)
	}
	if err != nil {
		return fmt.Errorf("remove secondary %q: %w", alias, err)
	}
	return nil
}

// Remotes returns the stored secondaries, sorted by alias. If some entries are
// malformed it returns the rest, and a [helix.ErrBadRecord] that names each.
func Remotes(ctx context.Context, primary *helix.Cluster) ([]Remote, error) {
	entries, err := helix.Get(ctx, primary.PropertyStore(), storedPath, func(r *helix.Record) ([]entry, error) {
		return readEntries(r, primary.Name())
	})
	if errors.Is(err, helix.ErrNotFound) {
		err = primary.Check(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("list secondaries: %w", err)
	}
	remotes := []Remote{}
	for _, e := range entries {
		if err = errors.Join(err, e.err); e.err == nil {
			remotes = append(remotes, e.Remote)
		}
	}
	return remotes, err
}

// An entry is a secondary that is expected. One with an error is never connected.
type entry struct {
	Remote
	stored bool
	err    error
}

func checkFormat(r *helix.Record) error {
	if format := r.Simple[formatField]; format != storedFormat {
		return fmt.Errorf("%w: %s of %s is %q, and this build knows only %s", helix.ErrBadRecord, formatField, storedPath, format, storedFormat)
	}
	return nil
}

func readEntries(r *helix.Record, primary string) ([]entry, error) {
	if err := checkFormat(r); err != nil {
		return nil, err
	}
	var entries []entry
	for _, alias := range slices.Sorted(maps.Keys(r.Maps)) {
		remote, err := readRemote(alias, r.Maps[alias])
		if err = cmp.Or(err, remote.checkBeside(primary)); err != nil {
			// The cause is an ErrInvalid, which would blame the request.
			err = fmt.Errorf("%w: entry %.*q of %s: %s", helix.ErrBadRecord, longestName, alias, storedPath, err.Error())
			if remote = (Remote{Alias: alias, CopyOf: remote.CopyOf}); alias == primary || checkAlias(alias) != nil {
				remote.Alias = fmt.Sprintf("%.*q", longestName, alias)
			}
		}
		entries = append(entries, entry{Remote: remote, stored: true, err: err})
	}
	return entries, nil
}

func readRemote(alias string, fields map[string]string) (Remote, error) {
	r := Remote{Alias: alias, Cluster: fields[clusterKey], Connect: fields[connectKey], CopyOf: fields[copyOfKey]}
	err := cmp.Or(
		readField(fields, requiredKey, strconv.ParseBool, &r.Required),
		readField(fields, preferenceKey, strconv.Atoi, &r.Preference),
		readField(fields, timeoutKey, time.ParseDuration, &r.Timeout),
	)
	return r, err
}

func readField[T any](fields map[string]string, key string, parse func(string) (T, error), into *T) (err error) {
	if fields[key] == "" {
		return nil
	}
	if *into, err = parse(fields[key]); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// write leaves out what has its default, and keeps the keys that it does not know.
func (r Remote) write(record *helix.Record) {
	set := func(key, value string, wanted bool) {
		if delete(record.Maps[r.Alias], key); wanted {
			record.SetEntry(r.Alias, key, value)
		}
	}
	set(clusterKey, r.Cluster, true)
	set(connectKey, r.Connect, true)
	set(requiredKey, "true", r.Required)
	set(copyOfKey, r.CopyOf, r.CopyOf != "")
	set(preferenceKey, strconv.Itoa(r.Preference), r.Preference != 0)
	set(timeoutKey, r.Timeout.String(), r.Timeout != 0)
}
