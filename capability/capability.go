package capability

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/gate"
	"github.com/strand/strand/internal/helix/rules"
)

// A Type is a kind of instance. Minimums are taken over the instances of one type.
type Type string

// Pinot's types. Other services may have their own; see [WithTypes].
const (
	Server     Type = gate.DefaultType
	Broker     Type = "broker"
	Controller Type = "controller"
	Minion     Type = "minion"
)

// PinotType returns an instance's type by the prefix of its id. Any id that does
// not begin with "Broker_", "Controller_" or "Minion_" is a server's.
func PinotType(instance string) Type {
	switch {
	case strings.HasPrefix(instance, "Broker_"):
		return Broker
	case strings.HasPrefix(instance, "Controller_"):
		return Controller
	case strings.HasPrefix(instance, "Minion_"):
		return Minion
	default:
		return Server
	}
}

func (t Type) orServer() Type {
	if t == "" {
		return Server
	}
	return t
}

// A Capability is one revision of something that instances can do. A build
// declares the revisions that it has, and a request names those that it needs.
type Capability struct {
	// Name is stored in ZooKeeper, so it is never changed or used again. It is not
	// "pinotVersion", and neither begins nor ends with white space.
	Name string
	// Type is that of the instances that advertise it. Empty means [Server].
	Type Type
	// Revision is from 1 to 2147483647, and includes all below it.
	Revision int
}

// Parse reads "NAME=REVISION" as a capability of servers.
func Parse(text string) (Capability, error) {
	name, number, _ := strings.Cut(text, "=")
	revision, err := strconv.Atoi(strings.TrimSpace(number))
	if err != nil {
		return Capability{}, fmt.Errorf("%w: capability %q is not NAME=REVISION", helix.ErrInvalid, text)
	}
	c := Capability{Name: strings.TrimSpace(name), Revision: revision}
	return c, c.check()
}

// String returns "NAME=REVISION".
func (c Capability) String() string { return c.Name + "=" + strconv.Itoa(c.Revision) }

func (c Capability) check() error { return rules.CheckCapability(c.Name, c.Revision) }
