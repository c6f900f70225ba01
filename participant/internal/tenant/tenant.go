// Package tenant makes an instance one of the brokers of a Pinot tenant, and tells when
// clients have been told that it is gone.
//
// A broker takes its tag and its tables only if its id has never been live. From then on
// both are the operator's, so no restart and no new session undoes a change to them. The
// instance's history tells, and gets its first entry only after the tables are stored: a
// broker that dies in between begins again.
package tenant

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/session"
	"github.com/strand/strand/pinot"
)

// An Enrolment is what one join does for an instance's tenant. The zero value does nothing.
type Enrolment struct {
	session *session.Session
	// firstTag is "" unless the id has never been live.
	firstTag string
}

// Read returns the enrolment of a broker. Unless anyCluster is set, there is none in a
// cluster that Pinot's controller does not run, since tenants do not place tables there.
func Read(ctx context.Context, s *session.Session, anyCluster bool) (Enrolment, error) {
	if !anyCluster {
		_, err := s.Store.Get(ctx, layout.IdealStates.Child(rules.PinotLeadResource))
		if err != nil {
			return Enrolment{}, zkconn.Ignore(err, helix.ErrNotFound)
		}
	}
	e := Enrolment{session: s}
	history, err := s.Store.Get(ctx, layout.History(s.Instance))
	switch {
	case errors.Is(err, helix.ErrNotFound):
	case errors.Is(err, helix.ErrBadRecord):
		return e, nil // It may have been live.
	case err != nil:
		return e, err
	case len(history.Lists[field.History]) > 0:
		return e, nil
	}
	isolation, err := s.Store.Get(ctx, property(pinot.TenantIsolationPath))
	e.firstTag = pinot.FirstBrokerTag(isolation)
	return e, zkconn.Ignore(err, helix.ErrNotFound)
}

func property(path helix.Path) helix.Path { return layout.PropertyStore + "/" + path }

// EditConfig is the last edit of the config as the instance goes live.
func (e Enrolment) EditConfig(config *helix.Record) error {
	if e.session == nil {
		return nil
	}
	if e.firstTag != "" && len(config.Lists[field.Tags]) == 0 {
		config.Lists[field.Tags] = []string{e.firstTag}
	}
	return checkUsable(config)
}

// TakeTables adds a new broker, which must be live, to the tables of its tags.
func (e Enrolment) TakeTables(ctx context.Context) error {
	if e.firstTag == "" {
		return nil
	}
	err := e.session.RetryConfigWrite(ctx, func() error { return e.tryTakeTables(ctx) })
	if errors.Is(err, helix.ErrDenied) {
		// Whoever keeps participants from writing ideal states means to assign the tables.
		e.session.Log.Warn("may not take the tables of its tenant", zap.Error(err))
		return nil
	}
	if err != nil {
		return fmt.Errorf("add the broker to %s: %w", pinot.BrokerResource, err)
	}
	return nil
}

func (e Enrolment) tryTakeTables(ctx context.Context) error {
	s := e.session
	configPath := s.Abs(layout.InstanceConfigs.Child(s.Instance))
	config, configVersion, err := e.read(ctx, configPath)
	if err != nil {
		return err
	}
	idealPath := s.Abs(layout.IdealStates.Child(pinot.BrokerResource))
	ideal, idealVersion, err := e.read(ctx, idealPath)
	if err != nil {
		return zkconn.Ignore(err, helix.ErrNotFound)
	}
	if assigns(ideal, s.Instance) {
		return nil // By an operator who has chosen its tables, or by a write whose reply was lost.
	}
	tables, err := e.tablesOf(ctx, config.Lists[field.Tags], slices.Sorted(maps.Keys(ideal.Maps)))
	if err != nil || len(tables) == 0 {
		return err
	}
	for _, table := range tables {
		ideal.SetEntry(table, s.Instance, helix.Online)
	}
	data, err := s.Cluster.Codec().Encode(idealPath, ideal)
	if err != nil {
		return err
	}
	// Pinot rewrites the ideal state after it has moved a table to another tenant, so
	// the tables' configs need no guard.
	_, err = s.ZK.Multi(ctx,
		s.CheckLive(),
		zkconn.CheckOp(configPath, configVersion),
		zkconn.SetOp(idealPath, data, idealVersion),
	)
	if errors.Is(err, helix.ErrConflict) {
		return session.ErrConfigChanged
	}
	if err == nil {
		s.Log.Info("took the tables of its tenant", zap.Int("tables", len(tables)))
	}
	return err
}

func (e Enrolment) read(ctx context.Context, path string) (r *helix.Record, version int32, err error) {
	data, stat, err := e.session.ZK.Get(ctx, path)
	if err != nil {
		return nil, 0, err
	}
	r, err = znrecord.Decode(ctx, e.session.Cluster.Codec(), path, data)
	return r, stat.Version, err
}

func assigns(ideal *helix.Record, instance string) bool {
	for _, brokers := range ideal.Maps {
		if _, listed := brokers[instance]; listed {
			return true
		}
	}
	return false
}

// tablesOf returns the typed and logical tables whose tenant has one of the tags.
func (e Enrolment) tablesOf(ctx context.Context, tags, tables []string) ([]string, error) {
	chosen := make([]string, len(tables))
	var reads errgroup.Group
	reads.SetLimit(session.InFlight)
	for i, table := range tables {
		reads.Go(func() error {
			tenant, err := e.tenantOf(ctx, table)
			if session.IsAny(err, helix.ErrNotFound, helix.ErrBadRecord, helix.ErrInvalid) {
				e.session.Log.Warn("cannot tell a table's tenant", zap.String("resource", table), zap.Error(err))
				return nil
			}
			if err == nil && slices.Contains(tags, pinot.BrokerTag(tenant)) {
				chosen[i] = table
			}
			return err
		})
	}
	err := reads.Wait()
	return slices.DeleteFunc(chosen, func(table string) bool { return table == "" }), err
}

func (e Enrolment) tenantOf(ctx context.Context, table string) (string, error) {
	if _, kind := pinot.SplitTable(table); kind == "" {
		record, err := e.session.Store.Get(ctx, property(pinot.LogicalTablePath(table)))
		if err != nil {
			return "", err
		}
		logical, err := pinot.ParseLogicalTable(record)
		return logical.BrokerTenant, err
	}
	record, err := e.session.Store.Get(ctx, property(pinot.TableConfigPath(table)))
	if err != nil {
		return "", err
	}
	config, err := pinot.ParseTableConfig(record)
	return config.BrokerTenant, err
}
