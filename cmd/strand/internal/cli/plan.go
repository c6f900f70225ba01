package cli

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/routing"
)

type planAnswer struct {
	Targets     []target        `json:"targets"`
	Unavailable []segmentName   `json:"unavailable"`
	Loading     []segmentName   `json:"loading,omitempty"`
	Disabled    []segmentName   `json:"disabled"`
	Pruned      int             `json:"pruned"`
	Partial     bool            `json:"partial"`
	Clusters    []clusterStatus `json:"clusters"`
	Keys        []keyPlace      `json:"keys,omitempty"`
	Explanation []segmentFate   `json:"explanation,omitzero"`
}

type target struct {
	Cluster   string             `json:"cluster"`
	Instance  string             `json:"instance"`
	Host      string             `json:"host"`
	Port      int                `json:"port"`
	Table     string             `json:"table"`
	Segments  []string           `json:"segments"`
	Optional  []string           `json:"optional"`
	TimeBound *routing.TimeBound `json:"timeBound,omitzero"`
}

// A segmentName with no segment is a whole table.
type segmentName struct {
	Cluster string `json:"cluster"`
	Table   string `json:"table"`
	Segment string `json:"segment,omitempty"`
}

type segmentFate struct {
	segmentName
	Fate       routing.Fate         `json:"fate"`
	Instance   string               `json:"instance,omitempty"`
	Reason     string               `json:"reason,omitempty"`
	PassedOver []routing.PassedOver `json:"passedOver"`
}

func (a *app) printPlan(why routing.Explanation, keys []keyPlace, explain bool) error {
	var fates []segmentFate
	if explain {
		fates = fatesOf(why.Segments)
	}
	if why.Plan == nil {
		if !a.json {
			a.out.Table(fateTable(fates), "")
		}
		return why.Refusal
	}
	answer := answerOf(why.Plan)
	answer.Explanation = fates
	answer.Keys = keys
	// The keys were looked up after the plan was made, and a holder may have gone since.
	answer.Partial = answer.Partial || anyUnserved(keys)
	a.print(answer, func() {
		if explain {
			a.out.Table(fateTable(fates), "The table has no segments.")
			a.out.Blank()
		}
		if len(keys) > 0 {
			a.out.Table(keyTable(keys), "")
		} else {
			a.out.Table(targetTable(answer.Targets), "No server needs to be asked.")
		}
		a.printCoverage(answer)
	})
	a.warnOfClusters(answer.Clusters)
	return exitPartial.when(answer.Partial)
}

func answerOf(plan *routing.Plan) planAnswer {
	answer := planAnswer{Pruned: plan.Pruned, Partial: plan.Partial()}
	for t := range plan.Targets.All() {
		answer.Targets = append(answer.Targets, target{
			Cluster:   t.Cluster,
			Instance:  t.Instance,
			Host:      t.Host,
			Port:      t.Port,
			Table:     t.Table,
			Segments:  t.Segments.Names(),
			Optional:  t.Optional.Names(),
			TimeBound: t.TimeBound,
		})
	}
	for _, s := range plan.Unavailable {
		answer.Unavailable = append(answer.Unavailable, segmentName(s))
	}
	for _, s := range plan.Loading {
		answer.Loading = append(answer.Loading, segmentName(s))
	}
	for _, t := range plan.Disabled {
		answer.Disabled = append(answer.Disabled, segmentName{Cluster: t.Cluster, Table: t.Table})
	}
	for _, c := range plan.Clusters {
		answer.Clusters = append(answer.Clusters, statusOf(c))
	}
	slices.SortFunc(answer.Clusters, func(a, b clusterStatus) int { return strings.Compare(a.Name, b.Name) })
	return answer
}

func fatesOf(segments []routing.SegmentFate) []segmentFate {
	fates := make([]segmentFate, len(segments))
	for i, s := range segments {
		fates[i] = segmentFate{
			segmentName: segmentName(s.SegmentName),
			Fate:        s.Fate,
			Instance:    s.Instance,
			Reason:      s.Reason,
			PassedOver:  s.PassedOver,
		}
	}
	return fates
}

func targetTable(targets []target) *console.Table {
	table := console.NewTable("CLUSTER", "INSTANCE", "ADDRESS", "TABLE", "TIME BOUND", "SEGMENTS")
	for _, t := range targets {
		bound := "-"
		if t.TimeBound != nil {
			bound = t.TimeBound.Column + " " + t.TimeBound.Op + " " + t.TimeBound.Value
		}
		segments := abridge(t.Segments)
		if len(t.Optional) > 0 {
			segments += "; optional: " + abridge(t.Optional)
		}
		address := net.JoinHostPort(t.Host, strconv.Itoa(t.Port))
		table.Add(console.Plain, t.Cluster, t.Instance, address, t.Table, bound, segments)
	}
	return table
}

func fateTable(fates []segmentFate) *console.Table {
	table := console.NewTable("CLUSTER", "TABLE", "SEGMENT", "FATE", "INSTANCE", "WHY")
	for _, f := range fates {
		tone := toneIf(f.Fate == routing.FateUnavailable, console.Bad)
		table.Add(tone, f.Cluster, f.Table, f.Segment, string(f.Fate), cmp.Or(f.Instance, "-"), f.Reason)
		for _, p := range f.PassedOver {
			table.Add(console.Plain, "", "", "", "passed over", p.Instance, p.Reason)
		}
	}
	return table
}

func (a *app) printCoverage(answer planAnswer) {
	routed := 0
	for _, t := range answer.Targets {
		routed += len(t.Segments)
	}
	a.out.Blank()
	a.out.Linef("%s routed, %d pruned, %d unavailable.",
		count(routed, "segment"), answer.Pruned, len(answer.Unavailable))
	for _, s := range answer.Unavailable {
		a.out.Tonef(console.Bad, "Partial: segment %s of %s in %s is unavailable.", s.Segment, s.Table, s.Cluster)
	}
	for _, s := range answer.Loading {
		a.out.Tonef(console.Warning, "New segment %s of %s in %s is still loading.", s.Segment, s.Table, s.Cluster)
	}
	for _, t := range answer.Disabled {
		a.out.Tonef(console.Bad, "Partial: table %s in %s is disabled.", t.Table, t.Cluster)
	}
	for _, c := range answer.Clusters {
		if c.ReplacedBy != "" {
			a.out.Tonef(console.Warning, "Cluster %s answers for %s.", c.ReplacedBy, c.Name)
		} else if c.unavailable() {
			a.out.Tonef(console.Bad, "Partial: cluster %s is unavailable.", c.Name)
		}
	}
}
