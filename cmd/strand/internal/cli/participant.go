package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
)

// standInLeaveLimit is how long a stand-in takes at most to leave.
const standInLeaveLimit = 15 * time.Second

// A standIn is a participant that only pretends to hold data.
type standIn struct {
	id, buildVersion   string
	address            address
	domain             string
	models, tags, fail []string
	capabilities       []capability.Capability
	capacity           []instanceconfig.Edit
	rebuildable        bool
}

func (a *app) participant() *cobra.Command {
	var s standIn
	cmd := &cobra.Command{
		Use:   "participant --instance ID",
		Short: "Run a stand-in service that completes every transition at once",
		Long: `Join a cluster as a stand-in service, which completes every transition at once. It prints "ready"
once the instance is live, which after a kill -9 takes until the old session has timed out.
--log-level info shows each transition.

It stands for a service that keeps its data on its own disk and still has it after a restart, so a
partition whose holders are all gone waits for one of them. With --rebuildable any instance will do.

On SIGINT or SIGTERM it leaves as a service should for a restart: it hands off its top states first.

To rehearse an upgrade, stop it and start it again with another --build-version and --capability.`,
		Example: `  strand participant --instance a_7001
  strand participant --instance a_7001 --model MasterSlave --build-version 2.0 --capability FAST_SCAN=1
  strand participant --instance a_7001 --fail orders`,
	}
	flags := cmd.Flags()
	flags.StringVar(&s.id, "instance", "", "the instance's `ID`, conventionally HOST_PORT")
	flags.Var(names(&s.models, "NAME"), "model",
		"a state model to handle; repeatable (default: all but the Task framework's)")
	flags.StringVar(&s.domain, "domain", "", "its `PLACE` in the topology, such as zone=a,host=h1")
	flags.Var(names(&s.tags, "TAG"), "tag", "a tag for an instance that has none yet; repeatable")
	flags.Var(list(&s.capacity, "KEY=N", parseCapacity), "capacity",
		"a capacity to declare, in place of the stored one for that key; repeatable")
	flags.Var(list(&s.capabilities, "NAME=REVISION", capability.Parse), "capability",
		"a capability to advertise; repeatable")
	flags.StringVar(&s.buildVersion, "build-version", "",
		"the `VERSION` to stamp the instance with (default: strand's own)")
	flags.Var(names(&s.fail, "NAME"), "fail",
		"fail the first transition of this partition or resource, to leave a replica in ERROR; repeatable")
	flags.BoolVar(&s.rebuildable, "rebuildable", false, "stand for a service that can rebuild any replica by itself")
	s.address.flags(cmd, " (default: from the id)")
	_ = cmd.MarkFlagRequired("instance")
	_ = cmd.RegisterFlagCompletionFunc("model", a.completing((*admin.Admin).StateModels))
	return a.daemon(cmd, "warn", func(ctx context.Context) error { return a.runStandIn(ctx, &s) })
}

func (a *app) runStandIn(ctx context.Context, s *standIn) error {
	opts, err := s.options()
	if err != nil {
		return usageError{err}
	}
	var p *participant.Participant
	err = a.within(ctx, func(ctx context.Context, cluster *helix.Cluster) error {
		models, err := settleModels(ctx, admin.New(cluster), sortedSet(s.models))
		if err != nil {
			return err
		}
		handler := s.handler(a.log.Named("stand-in").With(zap.String("instance", s.id)))
		for _, model := range models {
			opts = append(opts, participant.WithModel(model, handler))
		}
		p, err = participant.New(cluster, s.id, opts...)
		if err != nil {
			return usageError{err}
		}
		return cluster.Client().Close() // The participant has a session of its own.
	})
	if err != nil {
		return err
	}
	// Not within --timeout: the live node of a killed predecessor lasts a session timeout.
	if err := p.Start(ctx); err != nil {
		return err
	}
	a.ready(ctx, "%s is live in %s", s.id, a.cluster)

	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), standInLeaveLimit)
	defer cancel()
	if err := p.Leave(leaving, nil); err != nil {
		a.log.Warn("stopped without leaving in good order", zap.Error(err)) // It was asked to stop, and has.
	}
	return nil
}

func (s *standIn) options() ([]participant.Option, error) {
	if err := helix.CheckName(s.id); err != nil {
		return nil, fmt.Errorf("--instance: %w", err)
	}
	var stamp []capability.RegistryOption
	if s.buildVersion != "" {
		stamp = append(stamp, capability.WithBuildVersion(s.buildVersion))
	}
	for i := range s.capabilities {
		s.capabilities[i].Type = capability.PinotType(s.id)
	}
	// Even an empty registry matters: it withdraws what an earlier build advertised.
	registry, err := capability.NewRegistry(s.capabilities, stamp...)
	if err != nil {
		return nil, err
	}
	edits := append(s.addressEdits(), s.capacity...)
	if s.domain != "" {
		place := instanceconfig.Domain(s.domain)
		if err := place(instanceconfig.New(s.id)); err != nil {
			return nil, fmt.Errorf("--domain: %w", err)
		}
		edits = append(edits, place)
	}
	if len(s.tags) > 0 {
		edits = append(edits, instanceconfig.SeedTags(s.tags...))
	}
	opts := []participant.Option{participant.WithCapabilities(registry), participant.WithConfig(edits...)}
	if s.rebuildable {
		opts = append(opts, participant.WithRebuildable())
	}
	return opts, nil
}

// addressEdits takes from the id what the flags leave out. With no port from either,
// it sets only what the flags give.
func (s *standIn) addressEdits() []instanceconfig.Edit {
	fromID := instanceconfig.Parse(instanceconfig.New(s.id))
	portOfID, _ := parsePort(fromID.Port()) // It is 0 for an id without one.
	host := cmp.Or(s.address.host, fromID.Host())
	port := cmp.Or(s.address.port, portOfID)
	if port == 0 {
		return s.address.edits()
	}
	return []instanceconfig.Edit{instanceconfig.Address(host, port)}
}

func (s *standIn) handler(log *zap.Logger) participant.Handler {
	var toFail sync.Map
	for _, name := range s.fail {
		toFail.Store(name, true)
	}
	return func(_ context.Context, t participant.Transition) error {
		for _, name := range []string{t.Partition, t.Resource} {
			_, fail := toFail.LoadAndDelete(name)
			if fail {
				return errors.New("failed as --fail asked")
			}
		}
		log.Info("transition",
			zap.String("resource", t.Resource),
			zap.String("partition", t.Partition),
			zap.String("from", t.From),
			zap.String("to", t.To),
		)
		return nil
	}
}

// knownModels returns, by name, the definitions that the command carries.
func knownModels() map[string]*helix.StateModel {
	known := map[string]*helix.StateModel{}
	for _, model := range append(helix.BuiltInModels(), pinot.SegmentModel(), pinot.BrokerModel()) {
		known[model.Name()] = model
	}
	return known
}

// settleModels returns the models to handle. Participants and controllers follow
// stored definitions, so it stores a named one that is known and missing.
func settleModels(ctx context.Context, adm *admin.Admin, named []string) ([]string, error) {
	if err := adm.Cluster().Check(ctx); err != nil {
		return nil, err
	}
	stored, err := adm.StateModels(ctx)
	if err != nil {
		return nil, err
	}
	known := knownModels()
	all := sortedSet(append(sortedKeys(known), stored...))
	if len(named) == 0 {
		ofTaskFramework := func(name string) bool { return name == "Task" || name == "SchedulerTaskQueue" }
		return slices.DeleteFunc(all, ofTaskFramework), nil
	}
	for _, name := range named {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("%w: cluster %s has no state model %q; choose from %s",
				helix.ErrInvalid, adm.Cluster().Name(), name, listOr(all, ""))
		}
	}
	for _, name := range named {
		if slices.Contains(stored, name) {
			continue
		}
		if err := adm.AddStateModel(ctx, known[name]); err != nil && !errors.Is(err, helix.ErrExists) {
			return nil, err
		}
	}
	return named, nil
}

// An address is the flags --host and --port, either of which may be absent.
type address struct {
	host string
	port int
}

func (ad *address) flags(cmd *cobra.Command, fallback string) {
	cmd.Flags().StringVar(&ad.host, "host", "", "the instance's `HOST`"+fallback)
	cmd.Flags().Var(one(&ad.port, "PORT", parsePort), "port", "the instance's port"+fallback)
}

func (ad *address) edits() (edits []instanceconfig.Edit) {
	if ad.host != "" {
		edits = append(edits, instanceconfig.Field(field.Host, ad.host))
	}
	if ad.port != 0 {
		edits = append(edits, instanceconfig.Field(field.Port, strconv.Itoa(ad.port)))
	}
	return edits
}

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("want a port from 1 to 65535")
	}
	return int(port), nil
}
