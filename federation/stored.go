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
// Every router with [WithStoredRemotes] picks it up. Its CopyOf must name the primary
// or a secondary that is already stored, or the error is a [helix.ErrInvalid].
func AddRemote(ctx context.Context, primary *helix.Cluster, remote Remote) error {
	if err := remote.checkBeside(primary.Name()); err != nil {
		return err
	}
	err := primary.PropertyStore().Upsert(ctx, storedPath, func(r *helix.Record) error {
		r.Simple[formatField] = cmp.Or(r.Simple[formatField], storedFormat)
		stored, err := readEntries(r, primary.Name())
		if err != nil {
			return err
		}
		if remote.lacksOriginal(primary.Name(), stored) {
			return fmt.Errorf("%w: %w", helix.ErrInvalid, remote.unknownOriginalError())
		}
		remote.write(r)
		return nil
	})
	if err != nil {
		return fmt.Errorf("add secondary %s: %w", remote.Alias, orNoCluster(ctx, primary, err))
	}
	return nil
}

// RemoveRemote removes a stored secondary, a malformed one too. It returns a
// [helix.ErrNotFound] if there is none with that alias, and a [helix.ErrInvalid] while
// another stored secondary is a copy of it.
func RemoveRemote(ctx context.Context, primary *helix.Cluster, alias string) error {
	seen := false // After a lost reply, it may be our own write that removed it.
	err := primary.PropertyStore().Update(ctx, storedPath, func(r *helix.Record) error {
		if err := checkFormat(r); err != nil {
			return err
		}
		if _, stored := r.Maps[alias]; !stored {
			return nil
		}
		seen = true
		delete(r.Maps, alias)
		if alias == primary.Name() {
			return nil // The entry was malformed. Copies of that name are the primary's.
		}
		return checkNoCopies(r, alias)
	})
	if err == nil && !seen {
		err = helix.ErrNotFound
	}
	if err != nil {
		return fmt.Errorf("remove secondary %q: %w", alias, orNoCluster(ctx, primary, err))
	}
	return nil
}

func checkNoCopies(r *helix.Record, original string) error {
	for _, alias := range slices.Sorted(maps.Keys(r.Maps)) {
		if named := r.Maps[alias][copyOfKey]; named != "" && named == original {
			return fmt.Errorf("%w: %.*q is a copy of it: remove that first, or store it again as no copy of this one",
				helix.ErrInvalid, longestName, alias)
		}
	}
	return nil
}

// orNoCluster tells a missing cluster from a missing record or entry.
func orNoCluster(ctx context.Context, primary *helix.Cluster, err error) error {
	if !errors.Is(err, helix.ErrNotFound) {
		return err
	}
	if clusterErr := primary.Check(ctx); clusterErr != nil {
		return clusterErr
	}
	return err
}

// Remotes returns the stored secondaries, sorted by alias. If some entries are
// malformed it returns the rest, and a [helix.ErrBadRecord] that names each. That also
// names any copy of a cluster that is not stored, which is still returned: it works
// for a router that is given the original in code, and is unavailable for any other.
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
	var problems []error
	for _, e := range entries {
		if e.err != nil {
			problems = append(problems, e.err)
			continue
		}
		remotes = append(remotes, e.Remote)
		if e.lacksOriginal(primary.Name(), entries) {
			problems = append(problems, badEntry(e.Alias, e.unknownOriginalError()))
		}
	}
	return remotes, errors.Join(problems...)
}

func checkFormat(r *helix.Record) error {
	if format := r.Simple[formatField]; format != storedFormat {
		return fmt.Errorf("%w: %s of %s is %q, and this build knows only %s",
			helix.ErrBadRecord, formatField, storedPath, format, storedFormat)
	}
	return nil
}

func readEntries(r *helix.Record, primary string) ([]entry, error) {
	if err := checkFormat(r); err != nil {
		return nil, err
	}
	var entries []entry
	for _, alias := range slices.Sorted(maps.Keys(r.Maps)) {
		entries = append(entries, readEntry(alias, r.Maps[alias], primary))
	}
	return entries, nil
}

func readEntry(alias string, fields map[string]string, primary string) entry {
	remote, err := readRemote(alias, fields)
	if err == nil {
		err = remote.checkBeside(primary)
	}
	if err == nil {
		return entry{Remote: remote, stored: true}
	}
	// The address is dropped, since it may hold a password. CopyOf is kept, so that a
	// malformed copy is not missed.
	shown := Remote{Alias: alias, CopyOf: remote.CopyOf}
	if alias == primary || checkAlias(alias) != nil {
		shown.Alias = fmt.Sprintf("%.*q", longestName, alias)
	}
	return entry{Remote: shown, stored: true, err: badEntry(alias, err)}
}

// badEntry keeps only the text of its cause. That may be a [helix.ErrInvalid], which
// would make a query look at fault.
func badEntry(alias string, cause error) error {
	return fmt.Errorf("%w: entry %.*q of %s: %s", helix.ErrBadRecord, longestName, alias, storedPath, cause.Error())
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
