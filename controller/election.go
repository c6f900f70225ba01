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
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/offer"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
)

const (
	// leaderRecheck is how long a candidate trusts its watch on the leader's node.
	leaderRecheck = time.Minute
	// headStart is how long a leader that has stepped aside leaves the election to others.
	headStart = time.Second
)

// A candidate takes part in Helix's election: a race to create the leader's node.
type candidate struct {
	cluster     *core.Cluster // On the controller's own link.
	name        string
	settings    settings
	board       *board
	news        concur.Signal
	unsubscribe func()

	offerPace offer.Pace
	// respected is the offer that the last vote stood back from, or else zero.
	respected seenOffer
}

// A seenOffer is one offer of the lead by another of Strand's controllers.
type seenOffer struct {
	zxid  int64     // That of the transaction which began it.
	until time.Time // When its maker is taken to be stuck.
}

func newCandidate(own *core.Cluster, name string, s settings, pace offer.Pace, b *board) *candidate {
	c := &candidate{cluster: own, name: name, settings: s, offerPace: pace, board: b, news: concur.NewSignal()}
	leader := layout.Abs(own, layout.Leader)
	offers := layout.Abs(own, layout.Offer)
	c.unsubscribe = own.Link().Subscribe(func(e zkconn.Event) {
		aboutSession := e.Path == ""
		if aboutSession || e.Path == leader || e.Path == offers {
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
			if errors.Is(err, helix.ErrStuck) {
				err = c.stepAside(ctx, won)
			}
		} else {
			// The next vote reports the end of ctx.
			_ = wait(ctx, c.news, rules.Earliest(time.Now().Add(leaderRecheck), c.respected.until))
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

// stepAside gives up the lead of a controller with a stuck hook. Its liveness is failing, so
// a healthy candidate had better lead. If there is none it stands again, since a cluster
// with no leader would have no fail-overs.
func (c *candidate) stepAside(ctx context.Context, f *fence) error {
	if err := zkconn.Ignore(f.resign(ctx), errVacant); err != nil {
		return err
	}
	if err := c.dropOwnOffer(ctx, f.session); err != nil {
		return err
	}
	return concur.Sleep(ctx, headStart)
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
	var refusal error
	if errors.Is(err, helix.ErrDenied) {
		refusal = fmt.Errorf("stand for election: %w", err)
	}
	c.board.report(subject{aspect: "election"}, refusal)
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
	if err := c.dropOwnOffer(ctx, session); err != nil {
		return nil, err
	}
	f := &fence{cluster: c.cluster, session: session, leader: c.record(session)}
	path := layout.Abs(c.cluster, layout.Leader)
	data, stat, err := session.GetW(ctx, path)
	if isMissing(err) {
		standBack, err := c.respectOffer(ctx, session)
		if standBack || err != nil {
			return nil, err
		}
		c.respected = seenOffer{}
		return f, f.win(ctx)
	}
	c.respected = seenOffer{}
	switch {
	case err != nil:
		return nil, err
	case stat.Owner == session.ID(): // The reply to our win was lost.
		return f, f.renew(ctx, nil)
	}
	c.showLeader(c.nameIn(ctx, path, data))
	return nil, nil
}

// dropOwnOffer deletes the record of offers that our last term has left, if any.
func (c *candidate) dropOwnOffer(ctx context.Context, session *zkconn.Session) error {
	path := layout.Abs(c.cluster, layout.Offer)
	stat, err := session.Stat(ctx, path)
	if err == nil && stat.Owner == session.ID() {
		err = session.Delete(ctx, path, stat.Version)
	}
	return zkconn.Ignore(err, helix.ErrNotFound)
}

// respectOffer reports whether the leader's node is missing only because it is on offer to
// Java. It then leaves watches on that node and on the offer. An offer that has stood for too
// long is deleted, so that a leader which hangs in the middle of one holds nobody up.
func (c *candidate) respectOffer(ctx context.Context, session *zkconn.Session) (bool, error) {
	path := layout.Abs(c.cluster, layout.Offer)
	data, stat, err := session.GetW(ctx, path)
	if err != nil {
		return false, zkconn.Ignore(err, helix.ErrNotFound)
	}
	if stat.Mzxid != c.respected.zxid || c.respected.until.IsZero() {
		c.respected = seenOffer{zxid: stat.Mzxid, until: time.Now().Add(c.offerPace.Respected)}
	}
	_, err = session.StatW(ctx, layout.Abs(c.cluster, layout.Leader))
	switch {
	case err == nil:
		return false, helix.ErrExists // The offer has ended meanwhile.
	case !isMissing(err):
		return false, err
	case time.Now().Before(c.respected.until):
		c.showLeader(c.nameIn(ctx, path, data))
		return true, nil
	default:
		return false, zkconn.Ignore(session.Delete(ctx, path, stat.Version), helix.ErrNotFound)
	}
}

// nameIn returns "" for a record that cannot be read. Its owner still leads.
func (c *candidate) nameIn(ctx context.Context, path string, data []byte) string {
	leader, err := znrecord.Decode(ctx, c.cluster.Codec(), path, data)
	if err != nil {
		return ""
	}
	return leader.ID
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
