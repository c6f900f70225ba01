package pinot

import (
	"cmp"
	"strings"

	"github.com/strand/strand/helix"
)

const (
	brokerTagSuffix = "_BROKER"
	isolationField  = "tenantIsolationEnabled"
)

// TenantIsolationPath is where a cluster says whether new instances join the default tenant.
const TenantIsolationPath helix.Path = "CONFIGS/CLUSTER/" + isolationField

// BrokerTag returns the tag of a tenant's brokers. The tenant "" is the default one.
func BrokerTag(tenant string) string { return cmp.Or(tenant, "DefaultTenant") + brokerTagSuffix }

// IsBrokerTag reports whether a tag is that of some tenant's brokers.
func IsBrokerTag(tag string) bool { return strings.HasSuffix(tag, brokerTagSuffix) }

// FirstBrokerTag returns the tag that a new broker takes if it is given none. The record
// is the one at [TenantIsolationPath], or nil.
func FirstBrokerTag(isolation *helix.Record) string {
	if isolation != nil && !isolation.Bool(isolationField, true) {
		return "broker_untagged"
	}
	return BrokerTag("")
}
