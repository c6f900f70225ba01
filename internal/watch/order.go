package watch

// maxPasses bounds the re-reading before one tree is published. Only a group
// whose nodes keep changing faster than they can be read needs more, and then it
// is better shown slightly out of order than not at all.
const maxPasses = 6

// overtaken returns the dirty entries that must be read before the changes of
// the last pass can be shown. ZooKeeper sends an event before any later reply,
// so every change older than those is among the dirty ones by now.
func overtaken[V any](dirty set[*entry[V]], changed []*entry[V], pass int, order func(string) (string, bool)) []*entry[V] {
	if len(dirty) == 0 || len(changed) == 0 || pass > maxPasses {
		return nil
	}
	// A node cannot overtake itself, so one busy node delays nothing.
	type changes struct {
		count int
		last  *entry[V]
	}
	byOthers := func(c changes, e *entry[V]) bool { return c.count > 1 || c.count == 1 && c.last != e }
	all, groups := changes{len(changed), changed[0]}, map[string]changes{}
	for _, e := range changed {
		// The last pass is for leading nodes alone, so that they are never behind.
		if group, _ := order(e.path); group != "" && pass < maxPasses {
			groups[group] = changes{groups[group].count + 1, e}
		}
	}
	var due []*entry[V]
	for e := range dirty {
		if group, leading := order(e.path); leading && byOthers(all, e) || byOthers(groups[group], e) {
			due = append(due, e)
		}
	}
	return due
}
