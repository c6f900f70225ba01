package tenant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/pinot"
)

const idPrefix = "Broker_"

// BareHost is the edit that takes the id's prefix off the host, where auto-join leaves it.
// Pinot's clients connect to the host as it is stored.
func BareHost(config *helix.Record) error {
	if host, prefixed := strings.CutPrefix(config.Simple[field.Host], idPrefix); prefixed {
		config.Simple[field.Host] = host
	}
	return nil
}

// checkUsable refuses a tenant's broker that clients could not reach. For an id with
// fewer than three parts, Pinot's Java client drops other brokers from its list too.
func checkUsable(config *helix.Record) error {
	if !slices.ContainsFunc(config.Lists[field.Tags], pinot.IsBrokerTag) {
		return nil // No table will be assigned to it.
	}
	parts := strings.Split(strings.TrimRight(config.ID, "_"), "_")
	if !strings.HasPrefix(config.ID, idPrefix) || len(parts) < 3 {
		return fmt.Errorf("%w: Pinot's clients need a broker's id to have the form Broker_HOST_PORT", helix.ErrInvalid)
	}
	address, err := pinot.ParseBrokerAddress(config)
	if err != nil || address.Host == "" || address.Port == 0 {
		return fmt.Errorf("%w: Pinot's clients cannot connect to host %q and port %q: give the broker an address",
			helix.ErrInvalid, config.Simple[field.Host], config.Simple[field.Port])
	}
	return nil
}
