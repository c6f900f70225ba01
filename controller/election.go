package controller

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
)

// leaderRecheck is how long a candidate trusts its watch on the leader's node.
const leaderRecheck = time.Minute

// A candidate takes part in Helix's election: a race to create the leader's node.
type candidate struct {
	cluster     *core.Cluster // On the controller's own link.
	name        string
	settings    settings
	board       *board
	news        concur.Signal
	unsubscribe func()
}

func newCandidate(own *core.Cluster, name string, s settings, b *board) *candidate {
	c := &candidate{cluster: own, name: name, settings: s, board: b, news: concur.NewSignal()}
	leader := layout.Abs(own, layout.Leader)
	c.unsubscribe = own.Link().Subscribe(func(e zkconn.Event) {
		aboutSession := e.Path == ""
		if aboutSession || e.Path == leader {
			c.news.Fire()
		}
	})
	return c
}

// withdraw ends the session, and with it the leader's node.
func (c *candidate) withdraw() {
	c.unsubscribe()
	_ = c.cluster.Link().Close() // If the server cannot be told, the session times out.
	c.showLeader("")
}

// enter checks the cluster, and stands in its first election.
func (c *candidate) enter(ctx context.Context) (*fence, error) {
	if err := (*helix.Cluster)(c.cluster).Check(ctx); err != nil {
		return nil, err
	}
	return c.stand(ctx)
}

// run leads or waits, by turns, until ctx ends. Won is nil if the first election was lost.
func (c *candidate) run(ctx context.Context, won *fence) {
	pace := concur.NewBackoff()
	for {
		var err error
		if won != nil {
			err = c.lead(ctx, won)
			c.board.endTerm(err)
		} else {
			select {
			case <-c.news:
			case <-time.After(leaderRecheck):
			case <-ctx.Done():
			}
		}
		// These are the ordinary ends of a wait or a term. Any other is followed by a pause.
		if err == nil || errors.Is(err, errDeposed) || errors.Is(err, zkconn.ErrExpired) {
			pace.Reset()
			won, err = c.stand(ctx)
		}
		for err != nil {
			if concur.Sleep(ctx, pace.NextBackOff()) != nil {
				return
			}
			c.board.log.Warn("standing for election again", zap.Error(err))
			c.board.update(func(s *Status) { s.Err = err })
			won, err = c.stand(ctx)
		}
	}
}

// stand returns the fence of a new term, or nil if another leads. It then leaves
// a watch on the leader's node.
func (c *candidate) stand(ctx context.Context) (won *fence, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	err = zktxn.Contend(ctx, lostElection, func() error {
		return zkconn.Retry(ctx, c.cluster.Link(), func(session *zkconn.Session) (err error) {
			won, err = c.vote(ctx, session)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	if won != nil {
		c.board.beginTerm()
	}
	return won, nil
}

// lostElection reports that another came between a vote's read and its write. Voting
// again finds out who leads.
func lostElection(err error) bool {
	return errors.Is(err, helix.ErrExists) || errors.Is(err, helix.ErrConflict) || errors.Is(err, errDeposed)
}

// vote tries to create the leader's node if there is none, and else notes who has it.
func (c *candidate) vote(ctx context.Context, session *zkconn.Session) (*fence, error) {
	f := &fence{cluster: c.cluster, session: session}
	path := layout.Abs(c.cluster, layout.Leader)
	data, stat, err := session.GetW(ctx, path)
	switch {
	case errors.Is(err, helix.ErrNotFound):
		ours, err := c.cluster.Codec().Encode(path, c.record(session))
		if err != nil {
			return nil, err
		}
		noteTerm := func(r *helix.Record) {
			kept := history.HoldersKept(r)
			history.NoteTerm(r, c.cluster.Name(), c.name, time.Now())
			if kept {
				history.NoteHoldersKept(r)
			}
		}
		return f, f.raise(ctx, noteTerm, zkconn.CreateOp(path, ours, zkconn.Ephemeral))
	case err != nil:
		return nil, err
	case stat.Owner == session.ID(): // The reply to our win was lost.
		return f, f.renew(ctx, nil)
	}
	var name string // A leader whose record cannot be read still leads.
	if leader, err := znrecord.Decode(c.cluster.Codec(), path, data); err == nil {
		name = leader.ID
	}
	c.showLeader(name)
	return nil, nil
}

// showLeader reports who leads in our place, and takes down the last error.
func (c *candidate) showLeader(name string) {
	c.board.update(func(s *Status) {
		s.Leader = name
		s.Err = nil
	})
}

func (c *candidate) record(session *zkconn.Session) *helix.Record {
	host, _ := os.Hostname() // It is only shown to operators.
	r := helix.NewRecord(c.name)
	r.Simple[field.Session] = core.SessionName(session.ID())
	r.Simple[field.HelixVersion] = layout.HelixVersion
	r.Simple[field.Placement] = rules.Placement
	r.Simple[field.Process] = fmt.Sprintf("%d@%s", os.Getpid(), host)
	return r
}
