package statuspage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/diagnose"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// The tones of a state, best first. Each has a colour and a shape.
const (
	toneTop     = "top"
	toneServing = "serving"
	toneIdle    = "idle"
	toneDown    = "down"
	toneError   = "error"
)

var tones = []string{toneTop, toneServing, toneIdle, toneDown, toneError}

// With more columns than this, a grid turns their names and shortens its states.
const roomyColumns = 8

func toneOf(snap *spectator.Snapshot, modelName string) func(state string) string {
	var top string
	serves := func(string) bool { return false }
	if model, err := snap.StateModels().Get(modelName); err == nil {
		top = model.Top().Name
		serves = rules.NewModel(model).Serves
	}
	return func(state string) string {
		switch {
		case state == helix.Error:
			return toneError
		case !serves(state):
			return toneIdle
		case state == top:
			return toneTop
		}
		return toneServing
	}
}

// A grid is one page of a resource's partitions, by the instances that have or
// should have any of those.
type grid struct {
	Resource *diagnose.Resource // Nil if the cluster has none.
	Tallies  []tally
	// States are those to filter by. The chosen one stays when its last replica goes.
	States  []string
	Columns []column
	Rows    []row
	Pages   pager
	Compact bool
}

type column struct {
	Instance string
	Live     bool
}

type row struct {
	Partition string
	Cells     []cell
	// Notes say how the partition differs from its ideal state.
	Notes []string
}

type cell struct {
	State, Tone string
	Differs     bool
}

func newGrid(q query, c *sight) (*grid, error) {
	name := q.Get("resource")
	i := slices.IndexFunc(c.Resources, func(r diagnose.Resource) bool { return r.Name == cmp.Or(name, r.Name) })
	if i < 0 && name != "" && !c.Unread {
		return nil, fmt.Errorf("%s has no resource named %q", c.Name, name)
	} else if i < 0 {
		return &grid{}, nil
	}
	l, err := newLayout(c.x.snap, &c.Resources[i])
	if err != nil {
		return nil, err
	}
	g := &grid{Resource: &c.Resources[i], Tallies: talliesOf(c.Resources[i], l.tone)}
	g.States = append(slices.Collect(maps.Keys(g.Resource.States)), q.Get("state"))
	slices.Sort(g.States)
	g.States = slices.DeleteFunc(slices.Compact(g.States), func(state string) bool { return state == "" })
	partitions, pages := paginate(q, "page", l.filter(q))
	cells, instances := make([]map[string]cell, len(partitions)), map[string]bool{}
	for i, partition := range partitions {
		r := row{Partition: partition}
		cells[i], r.Notes = l.describe(partition)
		for id := range cells[i] {
			instances[id] = true
		}
		g.Rows = append(g.Rows, r)
	}
	for _, id := range slices.Sorted(maps.Keys(instances)) {
		g.Columns = append(g.Columns, column{id, l.live[id]})
		for i := range g.Rows {
			g.Rows[i].Cells = append(g.Rows[i].Cells, cells[i][id])
		}
	}
	g.Pages, g.Compact = pages, len(g.Columns) > roomyColumns
	return g, nil
}

// A layout is where one resource's replicas are, and where they should be.
type layout struct {
	ideal       *helix.IdealState
	differences []admin.Problem
	holders     map[string]*helix.CurrentState
	live        map[string]bool
	tone        func(state string) string
}

func newLayout(snap *spectator.Snapshot, r *diagnose.Resource) (*layout, error) {
	ideal, err := snap.IdealStates().Get(r.Name)
	if err != nil {
		return nil, err
	}
	l := &layout{
		ideal: ideal, differences: r.Differences, holders: maps.Collect(snap.Holders(r.Name)),
		live: map[string]bool{}, tone: toneOf(snap, r.Model),
	}
	for _, id := range snap.LiveInstances().Names() {
		l.live[id] = true
	}
	return l, nil
}

// assigned calls yield for each instance that the ideal state gives a partition
// to. A FULL_AUTO resource names none: its lists are the controller's own notes.
func (l *layout) assigned(partition string, yield func(instance string)) {
	switch l.ideal.Mode() {
	case helix.Customized:
		replicas := l.ideal.View().Replicas(partition)
		for i := range replicas.Len() {
			yield(replicas.At(i).Instance)
		}
	case helix.SemiAuto:
		for _, id := range l.ideal.Preference(partition) {
			if id != "ANY_LIVEINSTANCE" {
				yield(id)
			}
		}
	}
}

func (l *layout) differencesOf(partition string) []admin.Problem {
	from, _ := slices.BinarySearchFunc(l.differences, partition, func(p admin.Problem, name string) int { return cmp.Compare(p.Partition, name) })
	to := from
	for to < len(l.differences) && l.differences[to].Partition == partition {
		to++
	}
	return l.differences[from:to]
}

// describe returns a partition's cells by instance, and its differences in words.
func (l *layout) describe(partition string) (cells map[string]cell, notes []string) {
	cells = map[string]cell{}
	for id, reported := range l.holders {
		if state := reported.State(partition); state != "" {
			cells[id] = cell{State: state, Tone: l.tone(state)}
		}
	}
	for _, d := range l.differencesOf(partition) {
		notes = append(notes, cmp.Or(d.Instance, "it")+" "+d.Reason)
		if d.Instance != "" {
			cells[d.Instance] = cell{cmp.Or(d.State, "none"), l.tone(d.State), true}
		}
	}
	l.assigned(partition, func(id string) {
		if !l.live[id] {
			cells[id], notes = cell{"down", toneDown, true}, append(notes, id+" is offline")
		}
	})
	return cells, notes
}
