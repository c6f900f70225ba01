package spectator

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/watch"
	"github.com/strand/strand/internal/zk/zkconn"
)

type (
	tree = watch.Tree[value]
	node = watch.Node[value]
)

// A value is a znode's record, in the one form that its path calls for.
type value struct {
	view   *helix.View
	ideal  *helix.IdealState
	state  *helix.CurrentState
	live   *helix.LiveInstance
	config *instanceconfig.Config
	model  *helix.StateModel
	// data is kept where no form above gives the whole record back. It is smaller
	// than a decoded record, and cannot be changed by whoever reads it.
	data     []byte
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
)

func kindOf(path string) kind {
	dir, _ := core.Split(path)
	top, _, _ := strings.Cut(path, "/")
	depth := strings.Count(path, "/")
	switch dir := helix.Path(dir); {
	case dir == layout.ExternalViews, dir == layout.TargetViews, helix.Path(top) == layout.CustomizedViews && depth == 2:
		return viewKind
	case dir == layout.IdealStates:
		return idealKind
	case dir == layout.LiveInstances, helix.Path(path) == layout.Leader:
		return liveKind
	case dir == layout.InstanceConfigs:
		return configKind
	case dir == layout.StateModels:
		return modelKind
	}
	if _, area := instanceArea(path); depth == 4 && strings.HasSuffix(area, "STATES") {
		return stateKind
	}
	return otherKind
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

type decoder struct{ cluster *core.Cluster }

func (d decoder) decode(path string, data []byte, stat zkconn.Stat) (value, error) {
	k := kindOf(path)
	if k == otherKind {
		return value{data: data}, nil
	}
	json, err := d.cluster.Codec().Unpack(data)
	if err != nil {
		return value{}, d.blame(path, err)
	}
	v, err := decodeKind(k, json, stat.Owner)
	if err != nil {
		return value{}, d.blame(path, err)
	}
	if v.bucketed || k == stateKind || k == modelKind {
		v.data = data
	}
	return v, nil
}

func decodeKind(k kind, json []byte, owner int64) (v value, err error) {
	switch k {
	case viewKind:
		v.view, err = helix.ParseView(json)
		v.bucketed = isPositive(v.view.Field(layout.BucketSizeField))
	case idealKind:
		v.ideal, err = helix.ParseIdealState(json)
		v.bucketed = err == nil && isPositive(v.ideal.Field(layout.BucketSizeField))
	case stateKind:
		v.state, err = helix.ParseCurrentState(json)
		v.bucketed = isPositive(v.state.Field(layout.BucketSizeField))
	case liveKind:
		var session string
		if owner != 0 {
			session = core.SessionName(owner)
		}
		v.live, err = helix.ParseLiveInstance(json, session)
	default:
		var r *helix.Record
		if r, err = helix.ParseRecord(json); err == nil && k == configKind {
			v.config = instanceconfig.Parse(r)
		} else if err == nil {
			v.model, err = helix.ParseStateModel(r)
		}
	}
	return v, err
}

func isPositive(text string) bool {
	n, _ := strconv.Atoi(text)
	return n > 0
}

// record returns a value as a record of the caller's own.
func (d decoder) record(path string, v *value) (r *helix.Record, err error) {
	switch {
	case v.view != nil:
		return v.view.Record(), nil
	case v.ideal != nil:
		return v.ideal.Record(), nil
	case v.live != nil:
		return v.live.Record(), nil
	case v.config != nil:
		return v.config.Record(), nil
	}
	json, err := d.cluster.Codec().Unpack(v.data)
	if err == nil {
		r, err = helix.ParseRecord(json)
	}
	if err != nil {
		return nil, d.blame(path, err)
	}
	return r, nil
}

// merge returns the node at path as if its buckets were stored in it.
func (d decoder) merge(t *tree, path string) *node {
	whole := *t.Node(path)
	whole.Value, whole.Err = d.mergeValues(t, path, &whole)
	return &whole
}

func (d decoder) mergeValues(t *tree, path string, whole *node) (value, error) {
	r, err := d.record(path, &whole.Value)
	if err != nil {
		return value{}, err
	}
	dir := t.Dir(path)
	if dir.Listing == nil {
		return value{}, d.blame(path, helix.ErrNotReady)
	}
	for _, name := range dir.Listing.Names {
		child, read := dir.Nodes.Get(name)
		if !read {
			return value{}, d.blame(core.Join(path, name), helix.ErrNotReady)
		}
		if child.Missing {
			continue
		}
		bucket, err := d.record(core.Join(path, name), &child.Value)
		if err != nil {
			return value{}, err
		}
		layout.MergeBucket(r, bucket)
		whole.Mtime = max(whole.Mtime, child.Mtime)
	}
	json, err := r.MarshalJSON()
	if err != nil {
		return value{}, d.blame(path, err)
	}
	return d.decode(path, json, zkconn.Stat{})
}

func (d decoder) blame(path string, err error) error {
	return fmt.Errorf("read %s: %w", core.Join(d.cluster.Root(), path), err)
}
