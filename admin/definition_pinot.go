package admin

import (
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/pinot"
)

// pinotsPart tells which parts of a cluster are Pinot's, and so are in no [Definition].
type pinotsPart struct {
	// runs says that a Pinot controller belongs to the cluster. It then owns every instance, since
	// it takes their tags for tenants, and any id that it does not know for a server's.
	runs   bool
	tables []string // Sorted.
}

func (t *txn) readPinotsPart() (pinotsPart, error) {
	controller, err := t.pinotController()
	if err != nil {
		return pinotsPart{}, err
	}
	tables, err := t.children(property(pinot.TableConfigsDir))
	return pinotsPart{runs: controller != "", tables: tables}, zkconn.Ignore(err, helix.ErrNotFound)
}

// hasResource holds even with no Pinot controller: the methods for tables then keep those resources.
func (p pinotsPart) hasResource(name string) bool {
	_, hasConfig := slices.BinarySearch(p.tables, name)
	halfMade := p.runs && isTable(name)
	return hasConfig || halfMade || name == pinot.BrokerResource || name == rules.PinotLeadResource
}

// hasSetting reports the fields of the cluster's config that Pinot's controller may have written:
// the one by which its members join, and all that are not Helix's.
func (p pinotsPart) hasSetting(name string) bool {
	if !p.runs {
		return false
	}
	for setting := range rules.Settings(rules.ClusterConfig) {
		if setting.Name == name {
			return name == field.AutoJoin
		}
	}
	return true
}

func pinotsAt(at Place) error {
	err := fmt.Errorf("%w, whose controller keeps it: leave it out here, and use Pinot's API", ErrPinotOwned)
	return &DefinitionError{Place: at, Err: err}
}
