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
	"github.com/strand/strand/internal/helix/rules/field"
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

// toneOf returns the tone of each state of a resource. If its model cannot be read, no
// state is known to serve.
func toneOf(snap *spectator.Snapshot, r diagnose.Resource) func(state string) string {
	ideal, _ := snap.IdealStates().Get(r.Name)
	model, _ := snap.StateModels().Get(r.Model)
	serving := rules.NewServing(ideal, model).States()
	return func(state string) string {
		switch {
		case state == helix.Error:
			return toneError
		case !slices.Contains(serving, state):
			return toneIdle
		case state == model.Top().Name:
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

// newGrid shows the resource that the query names, or else the cluster's first.
func newGrid(q query, c *clusterView) (*grid, error) {
	i := slices.IndexFunc(c.Resources, func(r diagnose.Resource) bool { return q.allows("resource", r.Name) })
	if i < 0 {
		if name := q.Get("resource"); name != "" && !c.Unread {
			return nil, fmt.Errorf("%s has no resource named %.256q", c.Name, name)
		}
		return &grid{}, nil
	}
	resource := &c.Resources[i]
	l, err := newLayout(c.examined.snap, resource)
	if err != nil {
		return nil, err
	}
	partitions, pages := paginate(q, "page", l.filter(q))
	columns, rows := l.tabulate(partitions)
	return &grid{
		Resource: resource,
		Tallies:  talliesOf(*resource, l.tone),
		States:   filterStates(resource, q.Get("state")),
		Columns:  columns,
		Rows:     rows,
		Pages:    pages,
		Compact:  len(columns) > roomyColumns,
	}, nil
}

// filterStates returns, sorted, the states of a resource's replicas and the chosen one.
func filterStates(r *diagnose.Resource, chosen string) []string {
	states := append(slices.Collect(maps.Keys(r.States)), chosen)
	states = slices.DeleteFunc(states, func(state string) bool { return state == "" })
	slices.Sort(states)
	return slices.Compact(states)
}

// A layout is where one resource's replicas are, and where they should be.
type layout struct {
	ideal       *helix.IdealState
	differences []admin.Problem                // Sorted by partition.
	holders     map[string]*helix.CurrentState // By instance.
	live        map[string]bool
	tone        func(state string) string
}

func newLayout(snap *spectator.Snapshot, r *diagnose.Resource) (*layout, error) {
	ideal, err := snap.IdealStates().Get(r.Name)
	if err != nil {
		return nil, err
	}
	l := &layout{
		ideal:       ideal,
		differences: r.Differences,
		holders:     maps.Collect(snap.Holders(r.Name)),
		live:        map[string]bool{},
		tone:        toneOf(snap, *r),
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
			if id != field.AnyLiveInstance {
				yield(id)
			}
		}
	}
}

func (l *layout) differencesOf(partition string) []admin.Problem {
	byPartition := func(p admin.Problem, name string) int { return cmp.Compare(p.Partition, name) }
	from, _ := slices.BinarySearchFunc(l.differences, partition, byPartition)
	to := from
	for to < len(l.differences) && l.differences[to].Partition == partition {
		to++
	}
	return l.differences[from:to]
}

// tabulate returns a row for each partition, and a column for each instance that has
// a cell in any of them.
func (l *layout) tabulate(partitions []string) ([]column, []row) {
	rows := make([]row, len(partitions))
	cellsByRow := make([]map[string]cell, len(partitions))
	instances := map[string]bool{}
	for i, partition := range partitions {
		cells, notes := l.describe(partition)
		rows[i] = row{Partition: partition, Notes: notes}
		cellsByRow[i] = cells
		for id := range cells {
			instances[id] = true
		}
	}
	var columns []column
	for _, id := range slices.Sorted(maps.Keys(instances)) {
		columns = append(columns, column{Instance: id, Live: l.live[id]})
		for i := range rows {
			rows[i].Cells = append(rows[i].Cells, cellsByRow[i][id])
		}
	}
	return columns, rows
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
			cells[d.Instance] = cell{State: cmp.Or(d.State, "none"), Tone: l.tone(d.State), Differs: true}
		}
	}
	l.assigned(partition, func(id string) {
		if !l.live[id] {
			cells[id] = cell{State: "down", Tone: toneDown, Differs: true}
			notes = append(notes, id+" is offline")
		}
	})
	return cells, notes
}
