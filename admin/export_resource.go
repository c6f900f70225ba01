package admin

import (
	"maps"
	"slices"
	"strconv"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A storedResource is a resource's ideal state and config.
type storedResource struct {
	name             string
	record           *helix.Record // The ideal state, whole.
	ideal            *helix.IdealState
	settings, config storedSettings
	// unread holds the weights that have no effect, and that config leaves out.
	unread []*rules.SettingError
}

func (t *txn) readResource(name string) (storedResource, error) {
	stored, err := t.readIdealState(name)
	if err != nil {
		return storedResource{}, err
	}
	config, err := t.readOrNew(layout.ResourceConfigs.Child(name))
	if err != nil {
		return storedResource{}, err
	}
	effective, unread, err := t.withoutUnreadWeights(stored.merged, config.record)
	if err != nil {
		return storedResource{}, err
	}
	return storedResource{
		name:     name,
		record:   stored.merged,
		ideal:    helix.NewIdealState(stored.merged),
		settings: readSettings(rules.IdealState, stored.merged),
		config:   readSettings(rules.ResourceConfig, effective),
		unread:   unread,
	}, nil
}

// partOfJava reports a job or a queue that Java's controller keeps by itself.
func (r storedResource) partOfJava() bool {
	return rules.NewResource(r.ideal, nil, rules.Cluster{}).PartOfJava()
}

func (r storedResource) definition() ResourceDefinition {
	def := ResourceDefinition{
		Model:      r.ideal.Model(),
		Mode:       r.ideal.Mode(),
		Partitions: r.partitions(),
		Replicas:   r.replicas(),
		Settings:   r.settings.readable(),
		Config:     r.config.readable(),
	}
	def.Weights = takeWeights(def.Config)
	switch def.Mode {
	case helix.SemiAuto: // An empty list is one that is yet to be made.
		def.Lists = maps.Clone(r.record.Lists)
		maps.DeleteFunc(def.Lists, func(_ string, list []string) bool { return len(list) == 0 })
	case helix.Customized:
		def.States = r.record.Maps
	default: // A controller places it, and may store where.
	}
	return def
}

func (r storedResource) partitions() *Partitions {
	names := r.ideal.Partitions()
	switch {
	case len(names) == 0: // Java's addResource stores only the number.
		return &Partitions{Count: int(max(r.record.Int(field.Partitions, 0), 0))}
	case slices.Equal(names, distinct(numbered(r.name, len(names)))):
		return &Partitions{Count: len(names)}
	default:
		return &Partitions{Names: names}
	}
}

// numbered returns the names that [WithPartitions] gives to a new resource's partitions.
func numbered(resource string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = resource + "_" + strconv.Itoa(i)
	}
	return names
}

// replicas returns the replica count, or "" for a bad one. With none, a SEMI_AUTO resource goes by its lists.
func (r storedResource) replicas() string {
	if r.settings.isBad(field.Replicas) {
		return ""
	}
	if r.record.Simple[field.Replicas] == field.AnyLiveInstance {
		return field.AnyLiveInstance
	}
	var longest int
	if r.ideal.Mode() == helix.SemiAuto {
		for _, list := range r.record.Lists {
			longest = max(longest, len(list))
		}
	}
	return strconv.FormatInt(r.record.Int(field.Replicas, int64(longest)), 10)
}
