package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/routing"
)

var instanceTypes = []capability.Type{capability.Server, capability.Broker, capability.Controller, capability.Minion}

type capabilitiesAnswer struct {
	Capabilities map[string]rollout `json:"capabilities"`
	Clusters     []clusterStatus    `json:"clusters"`
}

// A rollout is how far one capability has spread.
type rollout struct {
	Minimum int `json:"minimum"`
	// Target is the highest revision of any instance, and at least 1.
	Target    int        `json:"target"`
	Instances []standing `json:"instances"`
	Holds     []hold     `json:"holds"`
	Blockers  []blocker  `json:"blockers"`
}

type standing struct {
	Cluster  string `json:"cluster"`
	Instance string `json:"instance"`
	Revision int    `json:"revision"`
	Version  string `json:"version"`
	Live     bool   `json:"live"`
	Reason   string `json:"reason,omitempty"`
}

// A blocker with no instance concerns its whole cluster, as a hold does.
type blocker struct {
	Cluster  string `json:"cluster"`
	Instance string `json:"instance,omitempty"`
	Reason   string `json:"reason"`
}

func (b blocker) String() string {
	return capability.Member{Cluster: b.Cluster, Instance: b.Instance, Reason: capability.Reason(b.Reason)}.String()
}

func (a *app) capabilities() *cobra.Command {
	var others secondaries
	kind := capability.Server
	cmd := &cobra.Command{
		Use:   "capabilities [NAME...]",
		Short: "Show an upgrade's progress, and why a feature is still off",
		Long: `Show each capability's minimum revision over all configured instances of a type, live or not, and
what holds it down. A feature is on once the minimum is high enough. Without names, show each that
some instance advertises. A secondary that cannot be read makes every minimum 0 (exit 3).`,
		Example: `  strand capabilities
  strand capabilities FAST_SCAN --remote west=Pinot@zk1:2181,zk2:2181/prod`,
		RunE: func(cmd *cobra.Command, args []string) error {
			named, err := parseAll(splitList(strings.Join(args, ",")), parseCapabilityName)
			if err != nil {
				return err
			}
			r, err := a.survey(cmd.Context(), others)
			if err != nil {
				return err
			}
			answer := readingsOf(r.federated.Clusters()).answer(kind, named)
			a.print(answer, func() { a.printRollouts(answer, kind) })
			a.warnOfClusters(answer.Clusters)
			return exitPartial.when(slices.ContainsFunc(answer.Clusters, clusterStatus.unavailable))
		},
	}
	choice(cmd, &kind, "type", "the instances to take minimums over", instanceTypes...)
	others.flags(cmd)
	return cmd
}

// parseCapabilityName refuses what no instance could advertise, which would read as a minimum of 0.
func parseCapabilityName(text string) (string, error) {
	if strings.Contains(text, "=") {
		return "", fmt.Errorf("%q is not a capability's name: leave out the revision", text)
	}
	c, err := capability.Parse(text + "=1")
	return c.Name, err
}

// clusterReadings is what was read of some clusters, and what could not be.
type clusterReadings struct {
	readings capability.Readings
	statuses []clusterStatus
}

func readingsOf(clusters []federation.Cluster) (all clusterReadings) {
	slices.SortFunc(clusters, func(a, b federation.Cluster) int { return strings.Compare(a.Name, b.Name) })
	for _, c := range clusters {
		status := statusOf(c.ClusterStatus)
		if c.Capabilities == nil || c.Capabilities.Lapsed() {
			status.Status = routing.StatusUnavailable
			status.Reason = cmp.Or(status.Reason, "its instances cannot be read")
		}
		all.statuses = append(all.statuses, status)
		if c.Capabilities != nil {
			all.readings = append(all.readings, c.Capabilities)
		}
	}
	return all
}

func (c clusterReadings) answer(kind capability.Type, named []string) capabilitiesAnswer {
	if len(named) == 0 {
		for _, reading := range c.readings {
			named = append(named, reading.Names(kind)...)
		}
	}
	answer := capabilitiesAnswer{Capabilities: map[string]rollout{}, Clusters: c.statuses}
	for _, name := range named {
		answer.Capabilities[name] = c.rollout(kind, name)
	}
	return answer
}

func (c clusterReadings) rollout(kind capability.Type, name string) rollout {
	r := rollout{Minimum: c.readings.Minimum(kind, name), Target: 1}
	for _, reading := range c.readings {
		for _, m := range reading.Members(kind, name) {
			r.Target = max(r.Target, m.Revision)
			r.Instances = append(r.Instances, standing{
				Cluster:  m.Cluster,
				Instance: m.Instance,
				Revision: m.Revision,
				Version:  m.Version,
				Live:     m.Live,
				Reason:   m.Why(),
			})
		}
		holds, _ := reading.Holds() // Unreadable ones are among the blockers.
		for _, h := range holds {
			if h.Name == name {
				r.Holds = append(r.Holds, holdOf(reading.Cluster(), h))
			}
		}
	}
	for _, m := range c.readings.Blockers(capability.Capability{Name: name, Type: kind, Revision: r.Target}) {
		r.Blockers = append(r.Blockers, blocker{Cluster: m.Cluster, Instance: m.Instance, Reason: m.Why()})
	}
	for _, cluster := range c.statuses {
		if cluster.unavailable() {
			r.Minimum = 0
			r.Blockers = append(r.Blockers, blocker{Cluster: cluster.Name, Reason: "unavailable"})
		}
	}
	slices.SortStableFunc(r.Blockers, func(a, b blocker) int {
		return cmp.Or(strings.Compare(a.Cluster, b.Cluster), strings.Compare(a.Instance, b.Instance))
	})
	return r
}

func (a *app) printRollouts(answer capabilitiesAnswer, kind capability.Type) {
	if len(answer.Capabilities) == 0 {
		a.out.Linef("No %s advertises a capability.", kind)
	}
	for i, name := range sortedKeys(answer.Capabilities) {
		if i > 0 {
			a.out.Blank()
		}
		a.printRollout(name, answer.Capabilities[name], kind)
	}
}

func (a *app) printRollout(name string, r rollout, kind capability.Type) {
	table := console.NewTable("  CLUSTER", "INSTANCE", "REVISION", "VERSION", "LIVE")
	ready := 0
	for _, s := range r.Instances {
		behind := s.Revision < r.Target
		if !behind {
			ready++
		}
		table.Add(toneIf(behind, console.Warning),
			"  "+s.Cluster, s.Instance, strconv.Itoa(s.Revision), cmp.Or(s.Version, "-"), yesNo(s.Live))
	}
	total := len(r.Instances)
	a.out.Tonef(console.Heading, "%s  minimum %d  %s %d of %s at revision %d",
		name, r.Minimum, console.Bar(ready, total), ready, count(total, string(kind)), r.Target)
	a.out.Table(table, "")
	for _, b := range r.Blockers {
		a.out.Tonef(console.Warning, "  blocked by %s", b)
	}
}
