package routing

import (
	"cmp"
	"slices"
)

// A StageRequest describes a multi-stage query.
type StageRequest struct {
	// Request holds the settings for all scans. If there are no Scans, its
	// Table, Filter and Columns are the one scan.
	Request
	Scans []Scan
	// Parallelism is the number of intermediate workers on each server, 1 if 0.
	Parallelism int
	// OnLeaves keeps intermediate workers on the servers that scan. Otherwise
	// they use every server that holds any of the tables.
	OnLeaves bool
	// PartitionSize is the number of classes into which a colocated join folds
	// the partitions. If 0, it is the lowest partition count of the tables.
	PartitionSize int
	// PartitionFunction is what the tables of a colocated join must be
	// partitioned by, Murmur if empty. They must also agree on its options, such as
	// a seed.
	PartitionFunction string
	// JoinWithinClusters says that rows of different clusters need not meet, as when
	// each key belongs to one cluster, or each has all of a replicated table. Without
	// it a federated router refuses a colocated or replicated join whose tables lie in
	// several clusters, since it can join them only within each.
	JoinWithinClusters bool
}

// A Scan is one table read by a multi-stage query.
type Scan struct {
	Table   string
	Filter  Filter
	Columns []string
	// PartitionKey makes the scan part of a colocated join on this column.
	PartitionKey string
	// Replicated says that every server has the whole table, so that only its
	// segments are wanted, and no workers. One that no server has is unavailable,
	// and one that a server is still loading is optional.
	Replicated bool
}

// Requests returns the single-stage request of each scan.
func (r *StageRequest) Requests() []Request {
	if len(r.Scans) == 0 {
		return []Request{r.Request}
	}
	requests := make([]Request, len(r.Scans))
	for i, scan := range r.Scans {
		requests[i] = r.Request
		requests[i].Table = scan.Table
		requests[i].Filter = scan.Filter
		requests[i].Columns = scan.Columns
	}
	return requests
}

// A StagePlan places the workers of a multi-stage query. The broker is stage 0.
type StagePlan struct {
	// Leaves has one entry for each scan, in the request's order.
	Leaves []Leaf `json:"leaves"`
	// Intermediate has the workers of any stage above the leaves.
	Intermediate []Worker `json:"intermediate"`
	Coverage
}

// A Leaf is the stage that reads one table.
type Leaf struct {
	// Workers has one worker for each server, or in a colocated join for each
	// cluster and class. Workers of joined leaves that have the same ID are on
	// the same server and read the same class.
	Workers []Worker `json:"workers"`
	// Replicated has, for a replicated scan, a target with no instance for each
	// cluster and typed table.
	Replicated []Target `json:"replicated,omitempty"`
	// Plan has the workers' targets, for running the leaf with [Scatter].
	Plan *Plan `json:"plan,omitzero"`
}

// A Worker is one server's share of a stage.
type Worker struct {
	// ID is the worker's position in its stage.
	ID int `json:"id"`
	Server
	// Targets are what a leaf's worker reads, one for each typed table. They
	// have no optional segments. A colocated worker may have none.
	Targets []Target `json:"targets,omitempty"`
	// Class is the partition modulo the partition size, or -1 unless colocated.
	Class int `json:"class"`
}

// Near returns the intermediate workers of one cluster, for a stage that is to
// stay near its data.
func (p *StagePlan) Near(cluster string) []Worker {
	return where(p.Intermediate, func(w Worker) bool { return w.Cluster == cluster })
}

// Singleton returns the intermediate worker that a request's id chooses for a
// stage that needs just one. It reports false if there is none.
func (p *StagePlan) Singleton(requestID uint64) (Worker, bool) {
	if len(p.Intermediate) == 0 {
		return Worker{}, false
	}
	return p.Intermediate[requestID%uint64(len(p.Intermediate))], true
}

// numberWorkers sorts workers by cluster, and gives each its position as its id.
func numberWorkers(workers []Worker) {
	slices.SortStableFunc(workers, func(a, b Worker) int { return cmp.Compare(a.Cluster, b.Cluster) })
	for i := range workers {
		workers[i].ID = i
	}
}
