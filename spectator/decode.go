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

// A value is a znode's record, in the one form that its path calls for.
type value struct {
	view    *helix.View
	ideal   *helix.IdealState
	state   *helix.CurrentState
	live    *helix.LiveInstance
	config  *instanceconfig.Config
	model   *helix.StateModel
	segment *pinot.Segment
	// data is kept where no form above gives the whole record back. It is smaller
	// than a decoded record, and cannot be changed by whoever reads it.
	data []byte
	// whole stands in for data in a current state that was merged from buckets, and in a
	// record that is only supposed. It is never handed out.
	whole *helix.Record
	// bucketed says that this is only the head of a record. See [decoder.merge].
	bucketed bool
}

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
		return value{data: data}, nil
	}
	v, err := core.Decode(d.cluster.Codec(), d.abs(path), data, func(json []byte) (value, error) {
		return parseKind(k, json, stat.Owner)
	})
	if err != nil {
		return value{}, err
	}
	if k == stateKind || k == modelKind || k == segmentKind {
		v.data = data
	}
	return v, nil
}

// parseKind reads a record in the form of its kind. Owner is the session of an ephemeral node.
func parseKind(k kind, json []byte, owner int64) (value, error) {
	switch k {
	case viewKind:
		view, err := helix.ParseView(json)
		return value{view: view, bucketed: err == nil && inBuckets(view.Field)}, err
	case idealKind:
		ideal, err := helix.ParseIdealState(json)
		return value{ideal: ideal, bucketed: err == nil && inBuckets(ideal.Field)}, err
	case stateKind:
		state, err := helix.ParseCurrentState(json)
		return value{state: state, bucketed: err == nil && inBuckets(state.Field)}, err
	case liveKind:
		var session string
		if owner != 0 {
			session = core.SessionName(owner)
		}
		live, err := helix.ParseLiveInstance(json, session)
		return value{live: live}, err
	}
	r, err := helix.ParseRecord(json)
	if err != nil {
		return value{}, err
	}
	if k == segmentKind {
		segment, _ := pinot.ParseSegment(r) // What cannot be read of it stays unknown.
		return value{segment: &segment}, nil
	}
	if k == configKind {
		return value{config: instanceconfig.Parse(r)}, nil
	}
	model, err := helix.ParseStateModel(r)
	return value{model: model}, err
}

func inBuckets(fields rules.Fields) bool { return rules.BucketSize(fields) > 0 }

// record returns a value as a record of the caller's own.
func (d decoder) record(path string, v *value) (*helix.Record, error) {
	switch {
	case v.view != nil:
		return v.view.Record(), nil
	case v.ideal != nil:
		return v.ideal.Record(), nil
	case v.live != nil:
		return v.live.Record(), nil
	case v.config != nil:
		return v.config.Record(), nil
	case v.whole != nil:
		return v.whole.Clone(), nil
	default:
		return znrecord.Decode(d.cluster.Codec(), d.abs(path), v.data)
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
	case merged.Value.view != nil:
		merged.Value = value{view: helix.NewView(r)}
	case merged.Value.ideal != nil:
		merged.Value = value{ideal: helix.NewIdealState(r)}
	default:
		merged.Value = value{state: helix.NewCurrentState(r), whole: r}
	}
	return &merged
}

func (d decoder) readError(path string, err error) error { return core.ReadError(d.abs(path), err) }
