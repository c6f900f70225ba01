package federation

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/remotes"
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

// longestName is how much of a name an error repeats.
const longestName = remotes.LongestName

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
	if err := remotes.Remote(r).Check(); err != nil {
		return Remote{}, err
	}
	return r, nil
}

// String returns the form that [ParseRemote] reads.
func (r Remote) String() string { return r.Alias + "=" + r.Cluster + "@" + r.Connect }

// checkBeside checks a secondary of the named primary.
func (r Remote) checkBeside(primary string) error { return remotes.Remote(r).CheckBeside(primary) }

// lacksOriginal reports that CopyOf names neither the primary nor one of some secondaries.
func (r Remote) lacksOriginal(primary string, secondaries []entry) bool {
	return remotes.Remote(r).LacksOriginal(primary, func(alias string) bool { return hasAlias(secondaries, alias) })
}

func (r Remote) unknownOriginalError() error { return remotes.Remote(r).UnknownOriginalError() }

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
