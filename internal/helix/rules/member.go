package rules

import (
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// IsStrandMember reports whether a live instance is Strand's. Every release signs its version.
func IsStrandMember(live *helix.LiveInstance) bool {
	return strings.HasSuffix(live.Field(field.HelixVersion), "-strand")
}

// PinotLeadResource shares the tables out among Pinot's controllers. Each of them makes
// sure that it exists before it joins the cluster.
const PinotLeadResource = "leadControllerResource"
