package helix

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/strand/strand/internal/helix/rules/field"
)

// The states of the built-in models. Every model has Dropped and Error.
const (
	Master    = "MASTER"
	Slave     = "SLAVE"
	Leader    = "LEADER"
	Standby   = "STANDBY"
	Online    = "ONLINE"
	Bootstrap = "BOOTSTRAP"
	Offline   = "OFFLINE"
	Dropped   = "DROPPED"
	Error     = "ERROR"
)

// A Count says how many of a partition's replicas a controller puts in a state:
// a positive number, or one of these constants.
type Count int

// The counts that are not numbers.
const (
	Unassigned    Count = 0  // None, though any number may pass through.
	AllReplicas   Count = -1 // Helix's "R": the replicas that no higher state took.
	AllCandidates Count = -2 // Helix's "N": every live instance.
)

// A State is one state of a model.
type State struct {
	Name  string
	Count Count
}

// A Hop is a transition that a model allows.
type Hop struct{ From, To string }

// A StateModel is the states that a replica can be in and the ways between
// them. It is immutable.
type StateModel struct {
	name    string
	initial string
	states  []State
	hops    []Hop
	next    map[Hop]string // From a state toward a target, to the next state.
	// badCounts holds, by state, each stored count that Java cannot read.
	badCounts map[string]string
}

// NewStateModel defines a model. States and hops are in order of priority, the
// top state first. DROPPED is added if it is missing, and every state must have
// a way there. The hops from ERROR to the initial state, and from both of those
// to DROPPED, are implied. The model must pass [StateModel.Validate], and have
// at most 128 states.
func NewStateModel(name, initial string, states []State, hops []Hop) (*StateModel, error) {
	m := &StateModel{name: name, initial: initial, states: slices.Clone(states), hops: slices.Clone(hops)}
	if !m.has(Dropped) {
		m.states = append(m.states, State{Name: Dropped})
	}
	if err := checkModelSize(len(m.states), len(hops)); err != nil {
		return nil, fmt.Errorf("%w: state model %q %w", ErrInvalid, name, err)
	}
	m.next = shortestPaths(m.states, append(m.Hops(), Hop{initial, Dropped}))
	m.addImpliedHops()
	if err := m.Validate(); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *StateModel) has(state string) bool {
	return slices.ContainsFunc(m.states, func(s State) bool { return s.Name == state })
}

func (m *StateModel) addImpliedHops() {
	for _, hop := range []Hop{{Error, Dropped}, {Error, m.initial}, {m.initial, Dropped}} {
		if m.next[hop] == "" {
			m.next[hop] = hop.To
		}
	}
}

// shortestPaths finds the first step from each state to each that it can reach, by
// a breadth-first search that tries the hops in their order of priority.
func shortestPaths(states []State, hops []Hop) map[Hop]string {
	next := map[Hop]string{}
	for _, source := range states {
		from := source.Name
		for queue := []string{from}; len(queue) > 0; queue = queue[1:] {
			for _, hop := range hops {
				route := Hop{from, hop.To}
				reached := hop.To == from || next[route] != ""
				if hop.From != queue[0] || reached {
					continue
				}
				if hop.From == from {
					next[route] = hop.To
				} else {
					next[route] = next[Hop{from, hop.From}]
				}
				queue = append(queue, hop.To)
			}
		}
	}
	return next
}

// Name returns the model's name.
func (m *StateModel) Name() string { return m.name }

// Initial returns the state that a new replica starts in.
func (m *StateModel) Initial() string { return m.initial }

// Top returns the state of highest priority.
func (m *StateModel) Top() State { return m.states[0] }

// States returns the states by priority.
func (m *StateModel) States() []State { return slices.Clone(m.states) }

// Hops returns the listed transitions by priority.
func (m *StateModel) Hops() []Hop { return slices.Clone(m.hops) }

// Next returns the state to go to on the way from one state to another. It is
// "" if there is no way, or the two are the same.
func (m *StateModel) Next(from, target string) string { return m.next[Hop{from, target}] }

// Record returns the model's definition as Helix stores it.
func (m *StateModel) Record() *Record {
	r := NewRecord(m.name)
	r.Simple[field.InitialState] = m.initial
	for _, s := range m.states {
		r.Lists[field.StatePriority] = append(r.Lists[field.StatePriority], s.Name)
		r.SetEntry(s.Name+field.MetaSuffix, field.CountKey, s.Count.String())
	}
	r.Lists[field.TransitionPriority] = []string{}
	for _, hop := range m.hops {
		r.Lists[field.TransitionPriority] = append(r.Lists[field.TransitionPriority], hop.From+"-"+hop.To)
	}
	for route, next := range m.next {
		if m.has(route.From) {
			r.SetEntry(route.From+field.NextSuffix, route.To, next)
		}
	}
	return r
}

// ParseStateModel reads a stored definition. Like Java, it follows the stored
// ways between states, whatever transitions are listed. It accepts a definition
// that cannot be run; [StateModel.Validate] finds those.
func ParseStateModel(r *Record) (*StateModel, error) {
	if err := checkModelSize(len(r.Lists[field.StatePriority]), len(r.Lists[field.TransitionPriority])); err != nil {
		return nil, fmt.Errorf("%w: state model %q %w", ErrBadRecord, r.ID, err)
	}
	m := &StateModel{name: r.ID, initial: r.Simple[field.InitialState], next: map[Hop]string{}}
	m.badCounts = map[string]string{}
	for rank, name := range r.Lists[field.StatePriority] {
		text := r.Maps[name+field.MetaSuffix][field.CountKey]
		count, readable := parseCount(text)
		// No count is as good as -1, but for the top state, which the model is there to fill.
		if !readable && (text != "" || rank == 0) {
			m.badCounts[name] = text
		}
		m.states = append(m.states, State{Name: name, Count: count})
		for target, next := range r.Maps[name+field.NextSuffix] {
			if target != name {
				m.next[Hop{name, target}] = next
			}
		}
	}
	if m.initial == "" || len(m.states) == 0 {
		return nil, fmt.Errorf("%w: state model %q lacks %s or %s",
			ErrBadRecord, r.ID, field.InitialState, field.StatePriority)
	}
	for _, text := range r.Lists[field.TransitionPriority] {
		if from, to, ok := strings.Cut(text, "-"); ok {
			m.hops = append(m.hops, Hop{from, to})
		}
	}
	m.addImpliedHops()
	return m, nil
}

// String returns the count as Helix stores it.
func (c Count) String() string {
	switch c {
	case Unassigned:
		return "-1"
	case AllReplicas:
		return "R"
	case AllCandidates:
		return "N"
	default:
		return strconv.Itoa(int(c))
	}
}

func parseCount(text string) (count Count, readable bool) {
	switch text {
	case "R":
		return AllReplicas, true
	case "N":
		return AllCandidates, true
	default:
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return Unassigned, false
		}
		return Count(max(n, 0)), true
	}
}
