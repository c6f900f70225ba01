package rules

import "time"

// LargeResource is the number of partitions from which a resource counts as large. Work on
// such a one gives way to the fail-overs of others, and the writes of its view are paced.
const LargeResource = 2000

// Each write of a view costs the controller, ZooKeeper and every router by the view's size. A
// pause that grows with the size keeps that to a fixed share of their time.
const (
	viewPausePerPartition = 20 * time.Microsecond
	longestViewPause      = time.Second
)

// ViewPause returns how long after one write of an external view Strand's controller may
// put off the next, if [Serving.MayShowLate] holds for all that is new. It paces a record of
// holders too.
func ViewPause(partitions int) time.Duration {
	if partitions < LargeResource {
		return 0
	}
	return min(time.Duration(partitions)*viewPausePerPartition, longestViewPause)
}

// MayShowLate reports whether a view may go on showing a replica's earlier state for a
// moment. A replica that is not listed has the state "".
//
// It may where that only keeps routers from a replica that they could use. It may not where
// they would be sent to one that has stopped, or would lack a partition's leader.
func (s Serving) MayShowLate(partition, from, to string) bool {
	if from == to {
		return true
	}
	leads := s.model.StateModel == nil || (s.model.Leaders() > 0 && to == s.model.Top().Name)
	// A CUSTOMIZED placement may have ceased to ask for a state that served.
	stops := s.mayServe(from) && !s.mayServe(to)
	return !leads && !stops && !s.Serves(partition, from)
}
