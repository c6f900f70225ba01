package admin

import (
	"fmt"
	"slices"
	"strings"
)

// Effects are what follows from a change. The counts compare the replicas that there are
// now with those once the cluster has settled, if no member comes, goes or fails meanwhile.
type Effects struct {
	// Loads counts the replicas that leave their initial state, new ones too, and Unloads
	// those that return to it and keep their data.
	Loads, Unloads int
	// Drops counts the replicas that are deleted.
	Drops int
	// Promotions counts those that gain a top state which only some have, such as MASTER.
	Promotions int
	// Room says what weight moves, and what does not fit.
	Room Room

	// Lost holds the partitions whose last current copy would go.
	Lost []Partition
	// Unserved holds the partitions that would be left with no leader, or with no replica that
	// routers use, if only until another has loaded.
	Unserved []Partition
	// Rekeyed holds the resources whose keys would belong to other partitions.
	Rekeyed []Rekeying
	// Unforeseen holds the resources that the change concerns, and of which nothing can be foretold.
	Unforeseen []Doubt

	// Estimated says that Java's controller places FULL_AUTO replicas. It may choose
	// otherwise, so their counts are estimates.
	Estimated bool
	// Paused says that the cluster is paused, and that all this follows once it resumes.
	Paused bool
	// Maintenance says that the cluster is in maintenance, or that the change would put it
	// there. No FULL_AUTO replica moves until that ends.
	Maintenance bool
	// Delayed says that more replicas move once a rebalance delay has run out.
	Delayed bool
}

// A Partition names one partition of a resource.
type Partition struct{ Resource, Partition string }

// A Rekeying is a change to the number of partitions of a resource that has data. Keys are
// spread by that number, and no data follows them to their new partitions.
type Rekeying struct {
	Resource string
	From, To int
	// Share is the part of all keys, from 0 to 1, that change partition if they are spread
	// as [routing.Router] does by default.
	Share float64
}

// A Doubt says why the effects on a resource are unknown. With no resource it concerns all.
type Doubt struct{ Resource, Reason string }

// Harm returns the kinds of harm among the effects.
func (e Effects) Harm() Harm {
	var harm Harm
	if len(e.Lost) > 0 {
		harm |= DataLoss
	}
	if len(e.Unserved) > 0 {
		harm |= Outage
	}
	if len(e.Rekeyed) > 0 {
		harm |= KeyMove
	}
	if len(e.Unforeseen) > 0 {
		harm |= Unforeseen
	}
	return harm
}

// covers reports whether e has all the harm that other has.
func (e Effects) covers(other Effects) bool {
	return hasAll(e.Lost, other.Lost) &&
		hasAll(slices.Concat(e.Unserved, e.Lost), other.Unserved) &&
		hasAll(e.Rekeyed, other.Rekeyed) &&
		hasAll(e.Unforeseen, other.Unforeseen)
}

func hasAll[T comparable](list, wanted []T) bool {
	has := make(map[T]bool, len(list))
	for _, item := range list {
		has[item] = true
	}
	return !slices.ContainsFunc(wanted, func(item T) bool { return !has[item] })
}

// Warnings says for people what harm the change would do, each as a verb and its object.
func (e Effects) Warnings() []string {
	var warnings []string
	if len(e.Lost) > 0 {
		warnings = append(warnings, "lose the last copy of "+describePartitions(e.Lost))
	}
	if len(e.Unserved) > 0 {
		warnings = append(warnings, "leave "+describePartitions(e.Unserved)+" unserved")
	}
	for _, r := range e.Rekeyed {
		warning := fmt.Sprintf("move %.0f%% of the keys of %s away from their data", 100*r.Share, r.Resource)
		if r.From != r.To {
			warning += fmt.Sprintf(", as it goes from %s to %d", counted(r.From, "partition"), r.To)
		}
		warnings = append(warnings, warning)
	}
	for _, d := range e.Unforeseen {
		subject := "the cluster"
		if d.Resource != "" {
			subject = "resource " + d.Resource
		}
		warnings = append(warnings, fmt.Sprintf("have effects on %s that cannot be foretold (%s)", subject, d.Reason))
	}
	return warnings
}

func describePartitions(partitions []Partition) string {
	names := make([]string, len(partitions))
	for i, p := range partitions {
		names[i] = p.Partition
		if !strings.HasPrefix(p.Partition, p.Resource+"_") {
			names[i] += " of " + p.Resource
		}
	}
	return fmt.Sprintf("%s (%s)", counted(len(partitions), "partition"), sample(names))
}

// counted returns a number and its noun, such as "2 partitions".
func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// sample is [abridged] for a sentence, with no quotes.
func sample(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
