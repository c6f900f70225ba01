package broker

import (
	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/examples/internal/logserver"
	"github.com/strand/strand/routing"
)

// An Answer is a query's result, and what it leaves out.
type Answer struct {
	Rows []logs.Row `json:"rows"`
	// Partial reports an unavailable cluster, or something in Missing.
	Partial  bool      `json:"partial"`
	Clusters []Cluster `json:"clusters"`
	Missing  []Missing `json:"missing,omitempty"`
	// Pruned counts the segments that were skipped because they cannot match.
	Pruned int `json:"pruned,omitempty"`
	// Workers names the servers that ran the second stage, as CLUSTER/INSTANCE.
	Workers []string `json:"workers,omitempty"`
}

// A Cluster is one cluster's part in an answer.
type Cluster struct {
	Name    string         `json:"name"`
	Status  routing.Status `json:"status"`
	Reason  string         `json:"reason,omitempty"`
	Matched int            `json:"matched"` // How many of its records are in the rows.
}

// Missing names a segment that nobody answered for, or else a disabled table.
type Missing struct {
	Cluster string `json:"cluster"`
	Table   string `json:"table"`
	Segment string `json:"segment,omitempty"`
}

func newAnswer(rows []logs.Row, scans *routing.Result[logserver.Scan]) *Answer {
	a := &Answer{Rows: rows, Partial: scans.Partial(), Pruned: scans.Pruned}
	matched := map[string]int{}
	for _, scan := range scans.Answers {
		matched[scan.Target.Cluster] += scan.Value.Matched
	}
	for _, c := range scans.Clusters {
		cluster := Cluster{Name: c.Name, Status: c.Status, Matched: matched[c.Name]}
		if c.Err != nil {
			cluster.Reason = c.Err.Error()
		}
		a.Clusters = append(a.Clusters, cluster)
	}
	for _, s := range scans.Unavailable {
		a.Missing = append(a.Missing, Missing(s))
	}
	for _, t := range scans.Disabled {
		a.Missing = append(a.Missing, Missing{Cluster: t.Cluster, Table: t.Table})
	}
	return a
}
