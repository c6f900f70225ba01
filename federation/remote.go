package federation

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/strand/strand/helix"
)

// A Remote is the settings of one secondary cluster.
type Remote struct {
	// Alias is what plans and errors call the cluster. It has no white space and
	// none of "=@,/", and differs from the primary's Helix name.
	Alias string
	// Cluster is the Helix name, which other clusters may have too.
	Cluster string
	// Connect is Java's connect string. It holds no secret: see [WithClientOptions].
	Connect string

	// Required fails the requests that this cluster is needed for, when neither it
	// nor a copy of it can answer. By default those get a partial answer.
	Required bool
	// CopyOf names a cluster with the same data: an alias, or the primary's Helix
	// name. A query goes to only one of a set of copies. A name that no cluster has is
	// refused, and if the cluster goes later, its copies are unavailable.
	CopyOf string
	// Preference orders copies, lowest first. The primary's is 0, and of equals the
	// original comes first.
	Preference int
	// Timeout is the cluster's own deadline in [routing.Scatter], if set.
	Timeout time.Duration
}

const (
	longestName    = 256
	longestConnect = 4096
)

// ParseRemote reads "ALIAS=CLUSTER@CONNECT", such as
// "west=Pinot@zk1:2181,zk2:2181/prod". Its errors are [helix.ErrInvalid].
func ParseRemote(text string) (Remote, error) {
	names, connect, located := strings.Cut(strings.TrimPrefix(text, "\ufeff"), "@")
	alias, cluster, named := strings.Cut(names, "=")
	if !located || !named {
		// The text is not repeated, since it may hold a password.
		return Remote{}, fmt.Errorf("%w: a secondary is written ALIAS=CLUSTER@CONNECT", helix.ErrInvalid)
	}
	r := Remote{
		Alias:   strings.TrimSpace(alias),
		Cluster: strings.TrimSpace(cluster),
		Connect: strings.TrimSpace(connect),
	}
	if err := r.check(); err != nil {
		return Remote{}, err
	}
	return r, nil
}

// String returns the form that [ParseRemote] reads.
func (r Remote) String() string { return r.Alias + "=" + r.Cluster + "@" + r.Connect }

func (r Remote) check() error {
	if err := checkAlias(r.Alias); err != nil {
		return fmt.Errorf("secondary: %w", err)
	}
	if err := r.checkSettings(); err != nil {
		return fmt.Errorf("secondary %s: %w", r.Alias, err)
	}
	return nil
}

// checkBeside is check for a secondary of the named primary.
func (r Remote) checkBeside(primary string) error {
	if r.Alias == primary {
		return fmt.Errorf("secondary %s: %w: that is the primary's name", r.Alias, helix.ErrInvalid)
	}
	return r.check()
}

func checkAlias(alias string) error {
	if len(alias) > longestName {
		return fmt.Errorf("%w: the alias is longer than %d bytes", helix.ErrInvalid, longestName)
	}
	if strings.ContainsAny(alias, "=@,") || strings.ContainsFunc(alias, unicode.IsSpace) {
		return fmt.Errorf("%w: alias %q holds white space or one of \"=@,\"", helix.ErrInvalid, alias)
	}
	if err := helix.CheckName(alias); err != nil {
		return fmt.Errorf("alias: %w", err)
	}
	return nil
}

func (r Remote) checkSettings() error {
	hosts, _, _ := strings.Cut(r.Connect, "/")
	switch {
	case len(r.Cluster) > longestName || len(r.CopyOf) > longestName:
		return fmt.Errorf("%w: a name is longer than %d bytes", helix.ErrInvalid, longestName)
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

// lacksOriginal reports that CopyOf names neither the primary nor one of some secondaries.
func (r Remote) lacksOriginal(primary string, secondaries []entry) bool {
	return r.CopyOf != "" && r.CopyOf != primary && !hasAlias(secondaries, r.CopyOf)
}

// unknownOriginalError wraps no sentinel, since what it is depends on who gave the name.
func (r Remote) unknownOriginalError() error {
	return fmt.Errorf("secondary %s is a copy of %.*q, and no cluster is called that", r.Alias, longestName, r.CopyOf)
}

// address is the same for spellings of one cluster that differ only in spaces or
// in the order of hosts.
func (r Remote) address() string {
	hosts, chroot := splitConnect(r.Connect)
	return r.Cluster + "@" + strings.Join(hosts, ",") + chroot
}

// places has an address for each host. A ZooKeeper server is in just one ensemble,
// so two clusters with a place in common are the same cluster. Unlike what is
// stored in them, that tells even of one that cannot be read.
func (r Remote) places() []string {
	hosts, chroot := splitConnect(r.Connect)
	for i, host := range hosts {
		if _, _, err := net.SplitHostPort(host); err != nil {
			host = net.JoinHostPort(strings.Trim(host, "[]"), "2181")
		}
		hosts[i] = r.Cluster + "@" + strings.ToLower(host) + chroot
	}
	return hosts
}

func splitConnect(connect string) (sortedHosts []string, chroot string) {
	list, dir, _ := strings.Cut(strings.TrimPrefix(connect, "\ufeff"), "/")
	hosts := strings.Fields(strings.ReplaceAll(list, ",", " "))
	slices.Sort(hosts)
	return hosts, strings.TrimRight("/"+strings.TrimSpace(dir), "/")
}
