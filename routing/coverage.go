package routing

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/strand/strand/helix"
)

// A Status says how far a cluster can be relied on.
type Status string

// The statuses of a cluster.
const (
	StatusOK          Status = "ok"
	StatusStale       Status = "stale"       // Routed from the last view of its ZooKeeper, or a reduced or frozen one.
	StatusUnavailable Status = "unavailable" // Left out, or none of its servers answered.
)

// A ClusterStatus is one cluster's part in a plan or a result.
type ClusterStatus struct {
	Name   string
	Status Status
	Age    time.Duration // Of a stale view. It is 0 for one that is reduced or frozen.
	Err    error         // Why the status is not ok.
	// ReplacedBy names the copy that answers in this cluster's place, so that
	// nothing is missing on its account.
	ReplacedBy string
}

// MarshalJSON returns an object with "name" and "status", and where they are set
// "ageSeconds", "reason", which is the text of Err, and "replacedBy".
func (s ClusterStatus) MarshalJSON() ([]byte, error) {
	return marshal(statusJSON{
		Name:       s.Name,
		Status:     s.Status,
		AgeSeconds: s.Age.Seconds(),
		Reason:     textOf(s.Err),
		ReplacedBy: s.ReplacedBy,
	})
}

// UnmarshalJSON reads what MarshalJSON wrote. Of Err only the text comes back.
func (s *ClusterStatus) UnmarshalJSON(data []byte) error {
	var read statusJSON
	err := json.Unmarshal(data, &read)
	*s = ClusterStatus{
		Name:       read.Name,
		Status:     read.Status,
		Age:        time.Duration(read.AgeSeconds * float64(time.Second)),
		ReplacedBy: read.ReplacedBy,
	}
	if read.Reason != "" {
		s.Err = errors.New(read.Reason)
	}
	return err
}

type statusJSON struct {
	Name       string  `json:"name"`
	Status     Status  `json:"status"`
	AgeSeconds float64 `json:"ageSeconds,omitzero"`
	Reason     string  `json:"reason,omitzero"`
	ReplacedBy string  `json:"replacedBy,omitzero"`
}

// A TableName is a typed table of one cluster.
type TableName struct {
	Cluster string `json:"cluster"`
	Table   string `json:"table"`
}

// A SegmentName is a segment of one cluster.
type SegmentName struct {
	Cluster string `json:"cluster"`
	Table   string `json:"table"`
	Segment string `json:"segment"`
}

// Coverage says what a plan or a result leaves out. Its lists are sorted.
// Its JSON form can go straight into a reply.
type Coverage struct {
	// Unavailable names the segments that no server can answer for, or did.
	Unavailable []SegmentName `json:"unavailable,omitempty"`
	// Loading names the new segments that were spared: a live server is loading
	// each for the first time, and no server has to answer for it. Some may be a
	// target's optional segments. They do not make the answer partial.
	Loading []SegmentName `json:"loading,omitempty"`
	// Disabled names the tables that were left out because they are disabled.
	Disabled []TableName `json:"disabled,omitempty"`
	// Pruned counts the segments that cannot match the query.
	Pruned int `json:"pruned"`
	// Clusters has every cluster that was expected to take part.
	Clusters []ClusterStatus `json:"clusters"`
}

// Partial reports whether a cluster, a table or a segment is missing.
func (c *Coverage) Partial() bool {
	return len(c.Unavailable)+len(c.Disabled) > 0 || slices.ContainsFunc(c.Clusters, ClusterStatus.missing)
}

// noteStale takes the result of [View.whyStale] for one of a plan's tables.
func (s *ClusterStatus) noteStale(why error) {
	if why != nil && s.Status == StatusOK {
		s.Status = StatusStale
		s.Err = why
	}
}

// missing reports whether neither the cluster nor a copy of it answers.
func (s ClusterStatus) missing() bool { return s.Status == StatusUnavailable && s.ReplacedBy == "" }

// answered reports whether the cluster answers for itself.
func (s ClusterStatus) answered() bool { return s.Status != StatusUnavailable && s.ReplacedBy == "" }

// Check returns nil unless something is missing, and else an error that names
// it: [helix.ErrUnavailable], [ErrTableDisabled] or [ErrSegmentUnavailable].
func (c *Coverage) Check() error {
	if i := slices.IndexFunc(c.Clusters, ClusterStatus.missing); i >= 0 {
		return c.Clusters[i].unavailable()
	}
	if len(c.Disabled) > 0 {
		return fmt.Errorf("%w: %s in cluster %s", ErrTableDisabled, c.Disabled[0].Table, c.Disabled[0].Cluster)
	}
	if len(c.Unavailable) == 0 {
		return nil
	}
	const most = 5
	var names []string
	for _, s := range c.Unavailable[:min(most, len(c.Unavailable))] {
		names = append(names, fmt.Sprintf("%s of %s in cluster %s", s.Segment, s.Table, s.Cluster))
	}
	if more := len(c.Unavailable) - most; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return fmt.Errorf("%w: %s", ErrSegmentUnavailable, strings.Join(names, ", "))
}

// A clusterError is an [helix.ErrUnavailable] whose text does not blame
// ZooKeeper, since it may be the servers that are away.
type clusterError struct{ status ClusterStatus }

func (s ClusterStatus) unavailable() error { return clusterError{status: s} }

func (e clusterError) Error() string {
	if e.status.Err == nil {
		return "cluster " + e.status.Name + " is unavailable"
	}
	return "cluster " + e.status.Name + " is unavailable: " + e.status.Err.Error()
}

func (e clusterError) Is(target error) bool { return target == helix.ErrUnavailable }
func (e clusterError) Unwrap() error        { return e.status.Err }

// of returns what concerns one cluster, without the pruned count.
func (c *Coverage) of(cluster string) Coverage {
	inCluster := func(s SegmentName) bool { return s.Cluster == cluster }
	return Coverage{
		Unavailable: where(c.Unavailable, inCluster),
		Loading:     where(c.Loading, inCluster),
		Disabled:    where(c.Disabled, func(t TableName) bool { return t.Cluster == cluster }),
		Clusters:    where(c.Clusters, func(s ClusterStatus) bool { return s.Name == cluster }),
	}
}

func (c *Coverage) add(other *Coverage) {
	c.Unavailable = append(c.Unavailable, other.Unavailable...)
	c.Loading = append(c.Loading, other.Loading...)
	c.Disabled = append(c.Disabled, other.Disabled...)
	c.Pruned += other.Pruned
	c.Clusters = append(c.Clusters, other.Clusters...)
}

// sort also drops repeats. Of two statuses of a cluster it keeps the first.
func (c *Coverage) sort() {
	slices.SortFunc(c.Unavailable, compareSegmentNames)
	c.Unavailable = slices.Compact(c.Unavailable)
	slices.SortFunc(c.Loading, compareSegmentNames)
	c.Loading = slices.Compact(c.Loading)
	slices.SortFunc(c.Disabled, compareTableNames)
	c.Disabled = slices.Compact(c.Disabled)
	slices.SortStableFunc(c.Clusters, func(a, b ClusterStatus) int { return cmp.Compare(a.Name, b.Name) })
	c.Clusters = slices.CompactFunc(c.Clusters, func(a, b ClusterStatus) bool { return a.Name == b.Name })
}

func compareSegmentNames(a, b SegmentName) int {
	return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Table, b.Table), cmp.Compare(a.Segment, b.Segment))
}

func compareTableNames(a, b TableName) int {
	return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Table, b.Table))
}

// where returns the items to keep in a new slice, which is nil if there are none.
func where[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
