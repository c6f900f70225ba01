package cli

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/participant"
)

// A membership is the flags that make a broker one of its cluster's.
type membership struct {
	id      string
	address address
	tags    []string
}

func (m *membership) flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&m.id, "instance", "",
		"join the cluster as the broker `ID`, Broker_HOST_PORT, so that Pinot's clients find it")
	m.address.flags(cmd, ", as clients reach it (default: the id's host, and the port of --listen)")
	cmd.Flags().Var(names(&m.tags, "TAG"), "tag",
		"a tenant's tag for an instance that has none yet; repeatable (default DefaultTenant_BROKER)")
}

// settle checks the flags, and completes the address that clients are told.
func (m *membership) settle(listening *net.TCPAddr) error {
	if m.id == "" {
		if m.address != (address{}) || len(m.tags) > 0 {
			return usagef("--host, --port and --tag need --instance")
		}
		return nil
	}
	if err := helix.CheckName(m.id); err != nil {
		return usagef("--instance: %w", err)
	}
	if m.address.host == "" {
		m.address.host = strings.TrimPrefix(instanceconfig.Parse(instanceconfig.New(m.id)).Host(), "Broker_")
		local := strings.EqualFold(m.address.host, "localhost") || net.ParseIP(m.address.host).IsLoopback()
		if listening.IP.IsLoopback() && !local {
			return usagef("clients would send their queries to %s, and the broker listens only on %s: "+
				"pass another --listen, or --host if something passes them on", m.address.host, listening)
		}
	}
	m.address.port = cmp.Or(m.address.port, listening.Port)
	return nil
}

// participant does no I/O.
func (m *membership) participant(r *meteredRouters, https bool) (*participant.Participant, error) {
	// A Java broker of the same id may have left ports that nobody listens on now.
	tlsPort := instanceconfig.RemoveField("PINOT_TLS_PORT")
	if https {
		tlsPort = instanceconfig.Field("PINOT_TLS_PORT", strconv.Itoa(m.address.port))
	}
	edits := []instanceconfig.Edit{
		instanceconfig.Address(m.address.host, m.address.port), instanceconfig.RemoveField("grpcPort"), tlsPort,
	}
	if len(m.tags) > 0 {
		edits = append(edits, instanceconfig.SeedTags(m.tags...))
	}
	opts := append(r.local.Participate(),
		participant.WithSelfAssignment(true),
		participant.WithConfig(edits...),
		participant.WithHooks(r.metrics.ParticipantHooks(r.primary.Name(), m.id)),
	)
	p, err := participant.New(r.primary, m.id, opts...)
	if err != nil {
		return nil, usageError{err}
	}
	r.metrics.ObserveParticipant(r.primary.Name(), p)
	return p, nil
}
