package planner

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/strand/strand/helix"
)

// Limits bound the messages in flight, beside the cluster config's throttles.
type Limits struct {
	// PerInstance caps an instance's queue, and Queued returns its present length.
	PerInstance int
	Queued      func(instance string) int
	Constraints Constraints
}

// Admit returns the wanted messages that may be sent now, the most urgent first.
func Admit(c *Cluster, limits Limits, results []*Result) []Send {
	type candidate struct {
		Send
		throttled bool
	}
	used := map[quota]int{}
	var quotas []allowance
	allowances := func(s Send, throttled bool) []allowance {
		quotas = limits.Constraints.allowances(quotas[:0], s)
		if throttled && s.Kind == Transition {
			quotas = c.Settings.allowances(quotas, s)
		}
		return quotas
	}
	var candidates []candidate
	for _, r := range results {
		for _, s := range r.running {
			for _, a := range allowances(s, r.throttled) {
				used[a.quota]++
			}
		}
		for _, s := range r.Wanted {
			candidates = append(candidates, candidate{s, r.throttled})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return int(a.urgency - b.urgency) })

	var admitted []Send
	queued := map[string]int{}
	for _, s := range candidates {
		if _, counted := queued[s.Instance]; !counted {
			queued[s.Instance] = limits.Queued(s.Instance)
		}
		room := limits.PerInstance - queued[s.Instance]
		if s.urgency == failOver {
			// A queue that is full of slow loads must not hold a fail-over up.
			room += limits.PerInstance
		}
		if room <= 0 {
			continue
		}
		needs := allowances(s.Send, s.throttled)
		if slices.ContainsFunc(needs, func(a allowance) bool { return used[a.quota] >= a.most }) {
			continue
		}
		for _, a := range needs {
			used[a.quota]++
		}
		queued[s.Instance]++
		admitted = append(admitted, s.Send)
	}
	return admitted
}

// A quota is one rule applied to one thing, such as an instance.
type quota struct {
	rule                                      string
	resource, partition, instance, hop, model string
}

type allowance struct {
	quota
	most int
}

// A throttle limits the transitions of FULL_AUTO resources.
type throttle struct {
	text, kind, scope string
	most              int
}

func parseThrottle(text string) (throttle, error) {
	var fields map[string]string
	err := json.Unmarshal([]byte(text), &fields)
	t := throttle{text, fields["REBALANCE_TYPE"], fields["THROTTLE_SCOPE"], int(number(fields["MAX_PARTITION_IN_TRANSITION"], -1))}
	if err != nil || t.most < 0 ||
		!slices.Contains([]string{"LOAD_BALANCE", "RECOVERY_BALANCE", "ANY"}, t.kind) ||
		!slices.Contains([]string{"CLUSTER", "RESOURCE", "INSTANCE", "PARTITION"}, t.scope) {
		return throttle{}, fmt.Errorf("%w: throttle %q", helix.ErrBadRecord, text)
	}
	return t, nil
}

func (s Settings) allowances(list []allowance, send Send) []allowance {
	for _, t := range s.throttles {
		if t.kind != "ANY" && (t.kind == "LOAD_BALANCE") != (send.urgency == balance) {
			continue
		}
		q := quota{rule: t.text}
		switch t.scope {
		case "RESOURCE":
			q.resource = send.Resource
		case "PARTITION":
			q.resource, q.partition = send.Resource, send.Partition
		case "INSTANCE":
			q.instance = send.Instance
		}
		list = append(list, allowance{q, t.most})
	}
	return list
}
