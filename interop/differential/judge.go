package differential

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Check names what is compared.
type Check string

// The checks. docs/differences.md describes each.
const (
	CheckViews       Check = "views"
	CheckReported    Check = "reported"
	CheckPersisted   Check = "persisted"
	CheckMaintenance Check = "maintenance"
	CheckBounds      Check = "bounds"
	CheckCounts      Check = "counts"
	CheckLeaders     Check = "leaders"
	CheckZones       Check = "zones"
	CheckLimits      Check = "limits"
	CheckStrays      Check = "strays"
	CheckMirrors     Check = "mirrors"
	CheckCopies      Check = "copies"
	CheckDips        Check = "dips"
	CheckDrops       Check = "drops"
	CheckDemotions   Check = "demotions"
	CheckCapacities  Check = "capacities"
	CheckFullest     Check = "fullest"
)

// A Difference is one way in which Strand's run departs from Java's, or from
// what Java's rule gives for Strand's placement.
type Difference struct {
	Check                         Check
	Resource, Partition, Instance string // As far as it concerns one.
	Detail                        string
}

func (d Difference) String() string {
	subject := strings.TrimSpace(cmp.Or(d.Partition, d.Resource) + " " + d.Instance)
	return fmt.Sprintf("%s: %s: %s", d.Check, subject, d.Detail)
}

// A Verdict is the judgement of a step.
type Verdict struct {
	// Faults are the differences that are not allowed.
	Faults []Difference
	// Allowed holds the others, by the name of their [Allowance].
	Allowed map[string][]Difference
	// Lapses are where Java's own run breaks a rule of FULL_AUTO. They fail nothing.
	Lapses []Difference
}

// Judge compares the two runs of a step.
func Judge(s Step) Verdict {
	stale := slices.Concat(staleViews("Java", s.Java.After), staleViews("Strand", s.Strand.After))
	// Once the views are held to the reports, a stale view of Java's should not fail other checks too.
	s.Java.Before.Views, s.Java.After.Views = s.Java.Before.Reported, s.Java.After.Reported

	v := Verdict{Allowed: map[string][]Difference{}, Lapses: passedCapacities(s.Event, s.Java)}
	for _, d := range append(stale, differences(s)...) {
		if name, ok := allow(s, d); ok {
			v.Allowed[name] = append(v.Allowed[name], d)
		} else {
			v.Faults = append(v.Faults, d)
		}
	}
	for _, r := range s.After.Resources {
		if r.Mode == FullAuto && s.Kind != Overload {
			v.Lapses = append(v.Lapses, newLayout(s.Event, s.Java, r).breaches()...)
		}
	}
	return v
}

func differences(s Step) []Difference {
	found := slices.Concat(passedBounds(s.Event, s.Java), passedBounds(s.Event, s.Strand))
	if s.Kind == Overload {
		return append(found, compareOverload(s)...)
	}
	found = slices.Concat(found, passedCapacities(s.Event, s.Strand), compareFullest(s))
	if java, strand := s.Java.After.Maintenance, s.Strand.After.Maintenance; java != strand {
		found = append(found, Difference{Check: CheckMaintenance, Detail: contrast(java, strand)})
	}
	for _, name := range resourcesOf(s) {
		// A resource that was dropped has no mode, and its views must be equally empty.
		r, _ := s.After.resource(name)
		if r.Mode == FullAuto {
			found = append(found, compareFullAuto(s, r)...)
		} else {
			found = append(found, compareViews(name, s.Java.After.Views[name], s.Strand.After.Views[name])...)
		}
		found = append(found, comparePersisted(s, r)...)
	}
	return found
}

// resourcesOf names the resources that exist, or have a view in either cluster.
func resourcesOf(s Step) []string {
	names := keysOf(s.Java.After.Views, s.Strand.After.Views)
	for _, r := range s.After.Resources {
		if !slices.Contains(names, r.Name) {
			names = append(names, r.Name)
		}
	}
	return names
}

func contrast[T any](java, strand T) string {
	return fmt.Sprintf("Java has %#v, Strand %#v", java, strand)
}

// compareViews returns a difference for each replica whose states are not equal.
func compareViews(resource string, java, strand View) []Difference {
	var found []Difference
	for _, r := range mismatches(java, strand) {
		detail := contrast(java.of(r), strand.of(r))
		found = append(found, Difference{CheckViews, resource, r.partition, r.instance, detail})
	}
	return found
}

// staleViews holds a controller's views to what the participants report.
func staleViews(controller string, o Outcome) []Difference {
	var found []Difference
	for _, resource := range keysOf(o.Views, o.Reported) {
		view, reported := o.Views[resource], o.Reported[resource]
		for _, r := range mismatches(view, reported) {
			detail := fmt.Sprintf("%s's view has %q, and the instance %q", controller, view.of(r), reported.of(r))
			found = append(found, Difference{CheckReported, resource, r.partition, r.instance, detail})
		}
	}
	return found
}

// comparePersisted holds the assignment that Strand persists to Java's in SEMI_AUTO,
// where their views agree. In FULL_AUTO it must show the replicas that serve.
func comparePersisted(s Step, r Resource) []Difference {
	if s.After.Persist == "" || r.Mode == Customized {
		return nil
	}
	var found []Difference
	for _, partition := range r.partitions() {
		view := s.Strand.After.Views[r.Name][partition]
		persisted := s.Strand.After.Persisted[r.Name][partition]
		want := view
		if r.Mode == SemiAuto {
			want = s.Java.After.Persisted[r.Name][partition]
		}
		agreed := r.Mode == FullAuto || maps.Equal(view, s.Java.After.Views[r.Name][partition])
		// A partition that cannot reach its target has that target persisted.
		blocked := len(holding(view, failed)) > 0 || r.Mode == FullAuto && s.Strand.After.Views[r.Name].failures() > 0
		if !agreed || blocked {
			continue
		}
		for _, instance := range keysOf(want, persisted) {
			serves := r.Model.serves(want[instance]) || r.Model.serves(persisted[instance])
			if serves && want[instance] != persisted[instance] {
				detail := fmt.Sprintf("%q is persisted in place of %q", persisted[instance], want[instance])
				found = append(found, Difference{CheckPersisted, r.Name, partition, instance, detail})
			}
		}
	}
	return found
}

// compareOverload expects both controllers to have entered maintenance, and
// Strand to have kept each instance within the cluster's limit.
func compareOverload(s Step) []Difference {
	var found []Difference
	if java, strand := s.Java.After.LimitTripped, s.Strand.After.LimitTripped; java != strand {
		detail := "entered for the limit: " + contrast(java, strand)
		found = append(found, Difference{Check: CheckMaintenance, Detail: detail})
	}
	for _, in := range s.After.Instances {
		replicas := 0
		for _, view := range s.Strand.After.Views {
			replicas += view.replicasOn(in.Name)
		}
		if replicas > s.After.Limit {
			detail := fmt.Sprintf("holds %d replicas, and the cluster's limit is %d", replicas, s.After.Limit)
			found = append(found, Difference{Check: CheckLimits, Instance: in.Name, Detail: detail})
		}
	}
	return found
}
