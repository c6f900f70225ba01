package spectator

import (
	"context"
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

func (k kind) hasPartitions() bool { return k == viewKind || k == idealKind || k == stateKind }

// formKind is [kindOf], but that a bucket has the kind of its head.
func formKind(path string) (k kind, isBucket bool) {
	if k := kindOf(path); k != otherKind {
		return k, false
	}
	if head, _ := core.Split(path); kindOf(head).hasPartitions() {
		return kindOf(head), true
	}
	return otherKind, false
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

// decode makes a node's value, which shares what it can with the node's previous one.
func (d decoder) decode(
	ctx context.Context, path string, data []byte, stat zkconn.Stat, previous value,
) (value, error) {
	k, isBucket := formKind(path)
	var nearLimit int32
	if d.cluster.Codec().NearLimit(data) {
		nearLimit = int32(len(data))
	}
	if k == otherKind {
		return value{backing: &backing{data: data, nearLimit: nearLimit}}, nil
	}
	form, err := d.decodeForm(ctx, k, path, data, func(data []byte) (any, error) {
		return parseKind(k, data, stat.Owner, previous)
	})
	if err != nil {
		return value{}, err
	}
	v := value{form: form}
	bucketed := k.hasPartitions() && !isBucket && inBuckets(form)
	switch {
	case bucketed || isBucket || k == stateKind || k == modelKind || k == segmentKind:
		v.backing = &backing{data: data, bucketed: bucketed, nearLimit: nearLimit}
	case nearLimit > 0:
		v.backing = &backing{sizeOnly: true, nearLimit: nearLimit}
	}
	return v, nil
}

// decodeForm runs parse within the limits of a kind.
func (d decoder) decodeForm(
	ctx context.Context, k kind, path string, data []byte, parse func([]byte) (any, error),
) (any, error) {
	codec := d.cluster.Codec()
	switch k {
	case viewKind, idealKind:
		return core.DecodePartitions(ctx, codec, d.abs(path), data, parse)
	case stateKind:
		return core.DecodePartitions(ctx, codec.With(core.Any), d.abs(path), data, parse)
	case segmentKind:
		return core.Decode(ctx, codec.With(core.Numerous), d.abs(path), data, parse)
	default:
		return core.Decode(ctx, codec.With(core.Kept), d.abs(path), data, parse)
	}
}

// parseKind reads a record in the form of its kind. Owner is the session of an ephemeral node.
func parseKind(k kind, data []byte, owner int64, previous value) (any, error) {
	switch k {
	case viewKind:
		return formOf[helix.View](&previous).ParseNext(data)
	case idealKind:
		return formOf[helix.IdealState](&previous).ParseNext(data)
	case stateKind:
		return formOf[helix.CurrentState](&previous).ParseNext(data)
	case segmentKind:
		return pinot.DecodeSegment(data)
	case liveKind:
		var session string
		if owner != 0 {
			session = core.SessionName(owner)
		}
		return helix.ParseLiveInstance(data, session)
	}
	r, err := helix.ParseRecord(data)
	if err != nil {
		return nil, err
	}
	if k == configKind {
		return instanceconfig.Parse(r), nil
	}
	return helix.ParseStateModel(r)
}

func inBuckets(form any) bool {
	record, ok := form.(interface{ Field(name string) string })
	return ok && rules.BucketSize(record.Field) > 0
}

// record returns a value as a record of the caller's own.
func (d decoder) record(path string, v *value) (*helix.Record, error) {
	if v.backing != nil && !v.backing.sizeOnly {
		return d.backedRecord(path, v.backing)
	}
	if form, ok := v.form.(interface{ Record() *helix.Record }); ok {
		return form.Record(), nil
	}
	return nil, d.readError(path, helix.ErrNotReady) // It was abridged.
}

func (d decoder) backedRecord(path string, b *backing) (*helix.Record, error) {
	if b.whole != nil {
		return b.whole.Clone(), nil
	}
	abs := d.abs(path)
	codec := d.cluster.Codec().With(core.AllowanceAt(abs))
	// A snapshot is read without a context. The wait is for other decoding only, which does no I/O.
	r, err := znrecord.Decode(context.Background(), codec, abs, b.data)
	if err != nil {
		return nil, err
	}
	for _, stored := range b.buckets {
		bucket, err := d.backedRecord(path, stored)
		if err != nil {
			return nil, err
		}
		znrecord.MergeBucket(r, bucket)
	}
	return r, nil
}

func (d decoder) readError(path string, err error) error { return core.ReadError(d.abs(path), err) }
