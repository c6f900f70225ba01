package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/usage"
	"github.com/strand/strand/spectator"
)

// StuckAfter is how long a message may wait or run before it is reported.
const StuckAfter = time.Minute

// An Instance is one that has a config, or is live.
type Instance struct {
	ID   string `json:"instance"`
	Live bool   `json:"live"`
	// Operation is empty if the config is missing or unreadable.
	Operation instanceconfig.Operation `json:"operation"`
	// NotServing says that it has asked for no queries, as it loads or leaves.
	NotServing bool     `json:"notServing"`
	Host       string   `json:"host"`
	Port       int      `json:"port"`    // 0 unless its config has a number.
	Version    string   `json:"version"` // Of its build, if its config has one.
	Tags       []string `json:"tags"`
	Replicas   int      `json:"replicas"`
	Errors     int      `json:"errors"` // Replicas in ERROR.
	Messages   int      `json:"messages"`
	// Use has an entry for each of the cluster's capacity keys, if its config can be read.
	Use []Use `json:"use,omitempty"`
}

// Standing describes the instance in a word or two, such as "live" or
// "offline, disabled".
func (i Instance) Standing() string {
	words := []string{"offline"}
	if i.Live {
		words[0] = "live"
	}
	if i.Operation != instanceconfig.Enable {
		words = append(words, operationWords[i.Operation])
	}
	if i.Live && i.NotServing {
		words = append(words, "not serving")
	}
	return strings.Join(words, ", ")
}

var operationWords = map[instanceconfig.Operation]string{
	"":                      "no config",
	instanceconfig.Disable:  "disabled",
	instanceconfig.Evacuate: "evacuating",
	instanceconfig.SwapIn:   "swapping in",
	instanceconfig.Unknown:  "set aside",
}

func (r *Report) examineInstances(snap *spectator.Snapshot, now time.Time) {
	levels := groupBy(usage.In(snap), func(l usage.Level) string { return l.Instance })
	for _, id := range union(snap.InstanceConfigs().Names(), snap.LiveInstances().Names()) {
		instance := describeInstance(snap, id)
		r.examineUse(&instance, levels[id])
		r.Instances = append(r.Instances, instance)
		switch {
		case instance.Operation != instanceconfig.Enable && instance.Operation != "":
			summary := id + " is " + instance.Standing()
			r.add(Problem{Severity: Notice, Kind: InstanceDisabled, Instance: id, Summary: summary})
		case !instance.Live:
			r.add(Problem{Severity: Warning, Kind: InstanceOffline, Instance: id, Summary: id + " is offline"})
		}
		if stuck := stuckMessages(snap.Messages(id), now); stuck.Count > 0 {
			summary := fmt.Sprintf("%s has had %s for over a minute", id, stuck.of("message"))
			r.add(Problem{Severity: Warning, Kind: StuckMessages, Instance: id, Cases: stuck, Summary: summary})
		}
	}
}

func describeInstance(snap *spectator.Snapshot, id string) Instance {
	live, err := snap.LiveInstances().Get(id)
	i := Instance{ID: id, Live: !absent(err), Tags: []string{}, Messages: len(snap.Messages(id).Names())}
	if config, err := snap.InstanceConfigs().Get(id); err == nil {
		i.Operation = config.Operation()
		i.NotServing = config.NotServing(live)
		i.Version = config.Field(field.PinotVersion)
		i.Host = config.Host()
		i.Port, _ = strconv.Atoi(config.Port())
		i.Tags = append(i.Tags, config.Tags()...)
	}
	for _, reported := range snap.CurrentStates(id).All() {
		i.Replicas += reported.Len()
		for _, state := range reported.All() {
			if state == helix.Error {
				i.Errors++
			}
		}
	}
	return i
}

// stuckMessages goes by ZooKeeper's clock, since a sender's may be anything.
func stuckMessages(queue spectator.Set[*helix.Record], now time.Time) (stuck Cases) {
	for _, id := range queue.Names() {
		if now.Sub(queue.Stat(id).Created) < StuckAfter {
			continue
		}
		record, err := queue.Get(id)
		if err != nil {
			continue
		}
		if m := message.Parse(record); m.Type == message.TypeTransition {
			stuck.note(fmt.Sprintf("%s from %s to %s", strings.Join(m.Partitions(), ", "), m.From, m.To))
		} else {
			stuck.note(cmp.Or(m.Subtype, m.Type) + " " + id)
		}
	}
	return stuck
}

func union[S ~string](lists ...[]S) []S {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
