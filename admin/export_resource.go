package admin

import (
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
	return storedResource{
		name:     name,
		record:   stored.merged,
		ideal:    helix.NewIdealState(stored.merged),
		settings: readSettings(rules.IdealState, stored.merged),
		config:   readSettings(rules.ResourceConfig, config.record),
	}, nil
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
	switch def.Mode {
	case helix.SemiAuto:
		def.Lists = placed(r.record.Lists, func(list []string) bool { return len(list) > 0 })
	case helix.Customized:
		def.States = placed(r.record.Maps, func(states map[string]string) bool { return len(states) > 0 })
	default: // A controller places it, and may store where.
	}
	return def
}

// placed returns the partitions that have replicas, or nil if none has.
func placed[T any](partitions map[string]T, hasReplicas func(T) bool) (found map[string]T) {
	for partition, replicas := range partitions {
		if !hasReplicas(replicas) {
			continue
		}
		if found == nil {
			found = map[string]T{}
		}
		found[partition] = replicas
	}
	return found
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
