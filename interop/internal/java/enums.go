//go:build interop

package java

import "context"

// Enums lists by reflection the constants of the enums that a class declares, or is, by each
// enum's simple name. The class is named from org.apache.helix on, as in "model.IdealState".
func (p *Peer) Enums(ctx context.Context, class string) (map[string][]string, error) {
	return ask[map[string][]string](ctx, p, "enums", args{"class": class})
}
