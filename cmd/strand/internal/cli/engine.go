package cli

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/spf13/cobra"

	"github.com/strand/strand/broker"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/routing"
)

const (
	defaultQueryMemory = 256 << 20
	defaultTotalMemory = 1 << 30
)

// An engine is the flags that query and broker share: how queries are run.
type engine struct {
	others                   secondaries
	tls                      clientTLS
	forwardAuthFile          string
	queryMemory, totalMemory int64
}

func (e *engine) flags(cmd *cobra.Command) {
	e.others.flags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&e.tls.wanted, "pinot-tls", false,
		"reach Pinot's servers and brokers over TLS; the other --pinot-tls flags imply it")
	flags.StringVar(&e.tls.ca, "pinot-tls-ca", "", "trust the authorities in this PEM `FILE` (default: the system's)")
	flags.StringVar(&e.tls.cert, "pinot-tls-cert", "", "present the certificate in this PEM `FILE`")
	flags.StringVar(&e.tls.key, "pinot-tls-key", "", "the PEM `FILE` with its key (default: the certificate's)")
	flags.StringVar(&e.forwardAuthFile, "forward-auth-file", "",
		"authenticate to Java brokers by the USER:PASSWORD in this `FILE` (default: that in $STRAND_FORWARD_AUTH)")
	flags.Var(one(&e.queryMemory, "SIZE", parseSize), "query-memory",
		"the most that one query's replies and their merging may take (default 256MiB)")
}

func (e *engine) federationOptions() []federation.Option {
	if e.others.federate {
		return []federation.Option{federation.WithFederateByDefault()}
	}
	return nil
}

// options reads the files that the flags name.
func (e *engine) options() ([]broker.Option, error) {
	// A limit that is not given makes way for the one that is.
	total := cmp.Or(e.totalMemory, max(defaultTotalMemory, e.queryMemory))
	perQuery := cmp.Or(e.queryMemory, min(defaultQueryMemory, total))
	if perQuery > total {
		return nil, usagef("--query-memory is more than --total-memory")
	}
	opts := []broker.Option{broker.WithMemoryLimit(perQuery, total)}

	config, err := e.tls.config("--pinot-tls")
	if err != nil {
		return nil, err
	}
	if config != nil {
		opts = append(opts, broker.WithTLS(config))
	}
	source, secret, err := readSecret("--forward-auth-file", e.forwardAuthFile, "STRAND_FORWARD_AUTH")
	if err != nil {
		return nil, err
	}
	if secret == "" {
		return opts, nil
	}
	if !strings.Contains(secret, ":") {
		return nil, usagef("%s does not hold USER:PASSWORD", source)
	}
	header := "Basic " + base64.StdEncoding.EncodeToString([]byte(secret))
	return append(opts, broker.WithForwardAuthorization(header)), nil
}

// newBroker returns a broker that is closed when the command ends.
func (a *app) newBroker(router routing.Router, opts ...broker.Option) (*broker.Broker, error) {
	b, err := broker.New(router, append(opts, broker.WithLogger(a.log))...)
	if err != nil {
		return nil, usageError{err}
	}
	a.closeLater(b)
	return b, nil
}
