package logserver

import (
	"context"
	"fmt"
	"strconv"

	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/routing"
)

type scanRequest struct {
	Table     string             `json:"table"`
	Segments  []string           `json:"segments"`
	TimeBound *routing.TimeBound `json:"timeBound,omitempty"`
	Query     logs.Query         `json:"query"`
	Parts     int                `json:"parts,omitempty"`
}

// A Scan is a server's answer over some of its segments.
type Scan struct {
	// Matched counts the records in the groups.
	Matched int         `json:"matched"`
	Groups  logs.Groups `json:"groups,omitempty"`
	// Ticket stands in for Groups if they were left on the server for a shuffle.
	Ticket string `json:"ticket,omitempty"`
	// Missing names the segments that the server does not have.
	Missing []string `json:"missing,omitempty"`
}

func (s *Server) scan(ctx context.Context, req scanRequest) (Scan, error) {
	if need := req.Query.Revision(); need > s.revision {
		return Scan{}, fmt.Errorf("the query needs %v, and this build has %v",
			QueryLanguage(need), QueryLanguage(s.revision))
	}
	if err := req.Query.Check(); err != nil {
		return Scan{}, err
	}
	inBound, err := boundFilter(req.TimeBound)
	if err != nil {
		return Scan{}, err
	}

	scan := Scan{Groups: logs.Groups{}}
	for _, name := range req.Segments {
		if err := ctx.Err(); err != nil {
			return Scan{}, err
		}
		records, ok := s.segments.get(req.Table, name)
		if !ok {
			scan.Missing = append(scan.Missing, name)
		}
		for _, r := range records {
			if inBound(r.Time) && req.Query.Matches(r) {
				scan.Groups.Add(req.Query, r)
				scan.Matched++
			}
		}
	}
	if req.Parts > 0 {
		scan.Ticket, err = s.outbox.put(scan.Groups, req.Parts)
		scan.Groups = nil
	}
	return scan, err
}

// boundFilter keeps a record that is in both halves of a hybrid table from
// counting twice.
func boundFilter(bound *routing.TimeBound) (func(ms int64) bool, error) {
	if bound == nil {
		return func(int64) bool { return true }, nil
	}
	limit, err := strconv.ParseInt(bound.Value, 10, 64)
	knownOp := bound.Op == "<=" || bound.Op == ">"
	if err != nil || bound.Column != logs.TimeColumn || !knownOp {
		return nil, fmt.Errorf("cannot apply the time bound %q", *bound)
	}
	if bound.Op == ">" {
		return func(ms int64) bool { return ms > limit }, nil
	}
	return func(ms int64) bool { return ms <= limit }, nil
}
