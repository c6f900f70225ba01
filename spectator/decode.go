package spectator

import (
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/watch"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/pinot"
)

type (
	tree = watch.Tree[value]
	node = watch.Node[value]
)

// A kind is which of Helix's records a path holds.
type kind int

const (
	otherKind kind = iota
	viewKind
	idealKind
	stateKind
	liveKind
	configKind
	modelKind
	segmentKind
)

// segmentsRoot has a directory of segments' metadata for each Pinot table.
const segmentsRoot = layout.PropertyStore + "/SEGMENTS"

func kindOf(path string) kind {
	dir, _ := core.Split(path)
	switch helix.Path(dir) {
	case layout.ExternalViews, layout.TargetViews:
		return viewKind
	case layout.IdealStates, holders.Dir: // Both have a map and a list for each partition.
		return idealKind
	case layout.LiveInstances:
		return liveKind
	case layout.InstanceConfigs:
		return configKind
	case layout.StateModels:
		return modelKind
	}
	above, _ := core.Split(dir)
	_, area := instanceArea(path)
	switch {
	case helix.Path(path) == layout.Leader, helix.Path(path) == layout.Offer:
		return liveKind
	case helix.Path(above) == layout.CustomizedViews: // CUSTOMIZEDVIEW/{type}/{resource}
		return viewKind
	case helix.Path(above) == segmentsRoot:
		return segmentKind
	// Current, task and customized states are all INSTANCES/{instance}/{area}/{session or type}/{resource}.
	case strings.HasSuffix(area, "STATES") && strings.Count(path, "/") == 4:
		return stateKind
	default:
		return otherKind
	}
}

// instanceArea splits INSTANCES/{instance}/{area}/….
func instanceArea(path string) (instance, area string) {
	rest, ok := strings.CutPrefix(path, string(layout.Instances)+"/")
	if !ok {
		return "", ""
	}
	instance, rest, _ = strings.Cut(rest, "/")
	area, _, _ = strings.Cut(rest, "/")
	return instance, area
}

// A decoder reads one cluster's znodes. It takes paths within the cluster.
type decoder struct{ cluster *core.Cluster }

func (d decoder) abs(path string) string { return core.Join(d.cluster.Root(), path) }

func (d decoder) decode(path string, data []byte, stat zkconn.Stat, _ value) (value, error) {
	k := kindOf(path)
	if k == otherKind {
		return value{backing: &backing{data: data}}, nil
	}
	form, err := core.Decode(d.cluster.Codec(), d.abs(path), data, func(json []byte) (any, error) {
		return parseKind(k, json, stat.Owner)
	})
	if err != nil {
		return value{}, err
	}
	v := value{form: form}
	bucketed := isHead(k, form)
	if bucketed || k == stateKind || k == modelKind || k == segmentKind {
		v.backing = &backing{data: data, bucketed: bucketed}
	}
	return v, nil
}

// parseKind reads a record in the form of its kind. Owner is the session of an ephemeral node.
func parseKind(k kind, json []byte, owner int64) (any, error) {
	switch k {
	case viewKind:
		return helix.ParseView(json)
	case idealKind:
		return helix.ParseIdealState(json)
	case stateKind:
		return helix.ParseCurrentState(json)
	case liveKind:
		var session string
		if owner != 0 {
			session = core.SessionName(owner)
		}
		return helix.ParseLiveInstance(json, session)
	}
	r, err := helix.ParseRecord(json)
	if err != nil {
		return nil, err
	}
	if k == segmentKind {
		segment, _ := pinot.ParseSegment(r) // What cannot be read of it stays unknown.
		return &segment, nil
	}
	if k == configKind {
		return instanceconfig.Parse(r), nil
	}
	return helix.ParseStateModel(r)
}

// isHead reports whether a record's partitions lie in buckets.
func isHead(k kind, form any) bool {
	record, ok := form.(interface{ Field(name string) string })
	return ok && k.hasPartitions() && rules.BucketSize(record.Field) > 0
}

func (k kind) hasPartitions() bool { return k == viewKind || k == idealKind || k == stateKind }

// record returns a value as a record of the caller's own.
func (d decoder) record(path string, v *value) (*helix.Record, error) {
	switch form := v.form.(type) {
	case *helix.View:
		return form.Record(), nil
	case *helix.IdealState:
		return form.Record(), nil
	case *helix.LiveInstance:
		return form.Record(), nil
	case *instanceconfig.Config:
		return form.Record(), nil
	}
	switch {
	case v.backing == nil: // It was abridged.
		return nil, d.readError(path, helix.ErrNotReady)
	case v.backing.whole != nil:
		return v.backing.whole.Clone(), nil
	default:
		return znrecord.Decode(d.cluster.Codec(), d.abs(path), v.backing.data)
	}
}

// merge returns the head at path as if its buckets were stored in it. It is dated by
// the last change to any of them, and is not ready until all have been read.
func (d decoder) merge(t *tree, path string) *node {
	merged := *t.Node(path)
	dir := t.Dir(path)
	list := func() ([]string, error) {
		if dir.Listing == nil {
			return nil, d.readError(path, helix.ErrNotReady)
		}
		return dir.Listing.Names, nil
	}
	read := func(name string) (*helix.Record, error) {
		bucket, known := dir.Nodes.Get(name)
		switch {
		case !known:
			return nil, d.readError(core.Join(path, name), helix.ErrNotReady)
		case bucket.Missing:
			return nil, helix.ErrNotFound
		}
		merged.Mtime = max(merged.Mtime, bucket.Mtime)
		return d.record(core.Join(path, name), &bucket.Value)
	}

	r, err := d.record(path, &merged.Value)
	if err == nil {
		err = znrecord.MergeBuckets(r, list, read)
	}
	merged.Err = err
	switch {
	case err != nil:
		merged.Value = value{}
	case kindOf(path) == viewKind:
		merged.Value = value{form: helix.NewView(r)}
	case kindOf(path) == idealKind:
		merged.Value = value{form: helix.NewIdealState(r)}
	default:
		merged.Value = value{form: helix.NewCurrentState(r), backing: &backing{whole: r}}
	}
	return &merged
}

func (d decoder) readError(path string, err error) error { return core.ReadError(d.abs(path), err) }
