package planner

import "iter"

// A Placement is where a plan has put a FULL_AUTO resource. It is immutable, so any goroutine
// may read it. Those of two results are equal if the resource was not placed again in between.
type Placement struct{ layout *layout }

// Placement returns false while nothing is placed, as in maintenance.
func (r *Result) Placement() (Placement, bool) { return Placement{r.layout}, r.layout != nil }

// Partitions returns the names of the partitions, which must not be changed.
func (p Placement) Partitions() []string { return p.layout.basis.partitions }

// Lists is [Result.Lists].
func (p Placement) Lists() iter.Seq2[string, []string] { return (&Result{layout: p.layout}).Lists() }
