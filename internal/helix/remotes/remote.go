// Package remotes has the rules for a secondary cluster's settings, and the record in which a primary stores them.
// Package federation reads that record, and both it and package admin write it.
package remotes

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/strand/strand/helix"
)

// A Remote is the settings of one secondary cluster. The public types for them have the same fields, which they
// explain, and convert to this one.
type Remote struct {
	Alias      string
	Cluster    string
	Connect    string
	Required   bool
	CopyOf     string
	Preference int
	Timeout    time.Duration
}

// LongestName is the most bytes that an alias or a cluster's name may have.
const LongestName = 256

const longestConnect = 4096

// Check returns a [helix.ErrInvalid] unless the settings are those of a secondary.
func (r Remote) Check() error {
	if err := checkAlias(r.Alias); err != nil {
		return fmt.Errorf("secondary: %w", err)
	}
	if err := r.CheckSettings(); err != nil {
		return fmt.Errorf("secondary %s: %w", r.Alias, err)
	}
	return nil
}

// CheckBeside is [Remote.Check] for a secondary of the named primary.
func (r Remote) CheckBeside(primary string) error {
	if r.Alias == primary {
		return fmt.Errorf("secondary %s: %w: that is the primary's name", r.Alias, helix.ErrInvalid)
	}
	return r.Check()
}

func checkAlias(alias string) error {
	if len(alias) > LongestName {
		return fmt.Errorf("%w: the alias is longer than %d bytes", helix.ErrInvalid, LongestName)
	}
	if strings.ContainsAny(alias, "=@,") || strings.ContainsFunc(alias, unicode.IsSpace) {
		return fmt.Errorf("%w: alias %q holds white space or one of \"=@,\"", helix.ErrInvalid, alias)
	}
	if err := helix.CheckName(alias); err != nil {
		return fmt.Errorf("alias: %w", err)
	}
	return nil
}

// CheckSettings is [Remote.Check] for all but the alias.
func (r Remote) CheckSettings() error {
	hosts, _, _ := strings.Cut(r.Connect, "/")
	switch {
	case len(r.Cluster) > LongestName || len(r.CopyOf) > LongestName:
		return fmt.Errorf("%w: a name is longer than %d bytes", helix.ErrInvalid, LongestName)
	case len(r.Connect) > longestConnect:
		return fmt.Errorf("%w: the connect string is longer than %d bytes", helix.ErrInvalid, longestConnect)
	case strings.ContainsAny(r.Connect, "@?") || strings.ContainsAny(hosts, "=;"):
		return fmt.Errorf("%w: a connect string holds hosts and a chroot, and no credentials or parameters",
			helix.ErrInvalid)
	case r.Timeout < 0:
		return fmt.Errorf("%w: timeout %v is negative", helix.ErrInvalid, r.Timeout)
	case r.CopyOf != "" && r.CopyOf == r.Alias:
		return fmt.Errorf("%w: it is a copy of itself", helix.ErrInvalid)
	}
	if err := helix.CheckName(r.Cluster); err != nil {
		return fmt.Errorf("cluster: %w", err)
	}
	client, err := helix.NewClient(r.Connect) // It checks the string, and does no I/O.
	if err != nil {
		return err
	}
	return client.Close()
}

// LacksOriginal reports that CopyOf names neither the primary nor a secondary that is known.
func (r Remote) LacksOriginal(primary string, known func(alias string) bool) bool {
	return r.CopyOf != "" && r.CopyOf != primary && !known(r.CopyOf)
}

// UnknownOriginalError wraps no sentinel, since what it is depends on who gave the name.
func (r Remote) UnknownOriginalError() error {
	return fmt.Errorf("secondary %s is a copy of %.*q, and no cluster is called that", r.Alias, LongestName, r.CopyOf)
}
