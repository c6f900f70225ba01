package planner

import (
	"cmp"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// ExternalView returns the view that a resource should have, or nil for none.
// Stored is the view that it has, or nil. What that says of the unknown
// instances, whose states cannot be read, is kept.
func ExternalView(r *Resource, result *Result, stored *helix.View, unknown []string) *helix.Record {
	view := fold(r.Name, r.States)
	hideVoid(view, r, result)
	if len(unknown) > 0 {
		for partition, replicas := range stored.All() {
			for instance, state := range replicas.All() {
				if slices.Contains(unknown, instance) {
					view.SetEntry(partition, instance, state)
				}
			}
		}
	}
	view.Simple = ViewFields(r, stored, len(view.Maps) == 0)
	if view.Simple == nil {
		return nil
	}
	return view
}

// ViewFields returns the simple fields of [ExternalView], or nil if there is to be no view.
// Empty says that it would show no partition.
func ViewFields(r *Resource, stored *helix.View, empty bool) map[string]string {
	var fields map[string]string
	switch {
	case r.Ideal != nil:
		fields = r.Ideal.View().Fields()
	case empty:
		return nil
	default:
		fields = stored.Fields()
	}
	if !rules.PublishesView(rules.FieldsOf(fields)) {
		return nil
	}
	delete(fields, field.Reduced) // That is for whoever stores the view to say.
	// Java always writes this field. Without it, each handover would rewrite every view.
	fields[field.BucketSize] = cmp.Or(fields[field.BucketSize], "0")
	return fields
}

func isHidden(mark holders.Mark, state string) bool {
	return mark == holders.Void && state != "" && state != helix.Error
}

// hideVoid shows a copy that may lack data in its initial state, to which it is being sent,
// so that no router offers it meanwhile.
func hideVoid(view *helix.Record, r *Resource, result *Result) {
	table := result.Holders
	if result.Stopped {
		table = r.Holders
	}
	for partition, entry := range table.All() {
		for instance, mark := range entry.Marks {
			if isHidden(mark, view.Maps[partition][instance]) {
				view.SetEntry(partition, instance, r.Model.Initial())
			}
		}
	}
}

// CustomizedView folds live instances' customized states of one type, for the
// partitions that the resource has. It returns nil if there are none.
func CustomizedView(r *Resource, states map[string]*helix.CurrentState) *helix.Record {
	view := fold(r.Name, states)
	if len(view.Maps) == 0 {
		return nil
	}
	var listed []string
	if r.Ideal != nil {
		listed = r.Ideal.Partitions()
	}
	maps.DeleteFunc(view.Maps, func(partition string, _ map[string]string) bool {
		_, known := slices.BinarySearch(listed, partition)
		for _, current := range r.States {
			known = known || current.State(partition) != ""
		}
		return !known
	})
	if len(view.Maps) == 0 {
		return nil
	}
	return view
}

// fold turns states by instance into states by partition.
func fold(resource string, states map[string]*helix.CurrentState) *helix.Record {
	view := helix.NewRecord(resource)
	for instance, current := range states {
		for partition, state := range current.All() {
			view.SetEntry(partition, instance, state)
		}
	}
	return view
}
