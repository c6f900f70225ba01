package watch

// maxPasses bounds the reading again before one tree is published. Only a group
// whose nodes keep changing faster than they can be read needs more, and then it
// is better shown slightly out of order than not at all.
const maxPasses = 6

// An orderFunc is Policy.Order.
type orderFunc = func(path string) (group string, leading bool)

// overtaken returns the dirty entries that must be read before the changes of a pass
// can be shown. ZooKeeper sends an event before any later reply, so every change that is
// older than those is among the dirty ones by now. Which of these really are older is
// unknown, so each counts that the order applies to: a leading entry if anything else
// changed, and any entry if another of its group did.
func overtaken[V any](dirty set[*entry[V]], changed []*entry[V], pass int, order orderFunc) []*entry[V] {
	if len(dirty) == 0 || len(changed) == 0 || pass > maxPasses {
		return nil
	}
	// The last pass is for leading entries alone. They then get the last word, and so are
	// not left behind by a group that is still changing.
	groupsCount := pass < maxPasses

	var all tally[V]
	byGroup := map[string]tally[V]{}
	for _, e := range changed {
		all = all.with(e)
		group, _ := order(e.path())
		if groupsCount && group != "" {
			byGroup[group] = byGroup[group].with(e)
		}
	}

	var due []*entry[V]
	for e := range dirty {
		group, leading := order(e.path())
		leadsAChange := leading && all.hasOtherThan(e)
		groupChanged := byGroup[group].hasOtherThan(e)
		if leadsAChange || groupChanged {
			due = append(due, e)
		}
	}
	return due
}

// A tally is as much of a set of changed entries as it takes to tell whether it has any
// but a given one. An entry cannot overtake itself, so one busy node delays nothing.
type tally[V any] struct {
	count int
	last  *entry[V]
}

func (t tally[V]) with(e *entry[V]) tally[V] { return tally[V]{count: t.count + 1, last: e} }

func (t tally[V]) hasOtherThan(e *entry[V]) bool {
	if t.count == 1 {
		return t.last != e
	}
	return t.count > 1
}
