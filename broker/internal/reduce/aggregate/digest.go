package aggregate

import (
	"cmp"
	"math"
	"slices"

	"github.com/strand/strand/broker/internal/query"
)

const (
	defaultCompression = 100
	// verboseEncoding is the only one of a t-digest's encodings that Pinot writes.
	verboseEncoding = 1
)

// A digest is the state of PERCENTILETDIGEST. It gives the estimates of the
// merging digest in t-digest 3.2, which Pinot links. Go's libraries follow later
// versions, which size centroids and interpolate between them in other ways.
type digest struct {
	quantile float64

	compression, low, high float64
	weight                 float64
	centroids              []centroid
	// shares counts those that had values.
	shares int
}

type centroid struct {
	weight, mean float64
}

func (d *digest) reset() {
	*d = digest{quantile: d.quantile, low: math.Inf(1), high: math.Inf(-1), centroids: d.centroids[:0]}
}

func (d *digest) add(s Share) error {
	o, err := openKind(s, kindTDigest)
	if err != nil {
		return err
	}
	if o.Int() != verboseEncoding {
		return o.malformed()
	}
	low, high, compression := o.Double(), o.Double(), o.Double()
	count := o.Count(16)
	if count == 0 {
		return o.close()
	}
	d.shares++
	d.low, d.high, d.compression = min(d.low, low), max(d.high, high), max(d.compression, compression)
	for range count {
		c := centroid{weight: o.Double(), mean: o.Double()}
		d.centroids = append(d.centroids, c)
		d.weight += c.weight
	}
	return o.close()
}

func (d *digest) result() query.Value {
	if d.shares == 0 {
		return query.DoubleValue(math.NaN())
	}
	if d.shares > 1 {
		d.compress()
	}
	return query.DoubleValue(d.estimate())
}

// compress sorts the centroids, and joins neighbours while they stay small enough.
func (d *digest) compress() {
	slices.SortFunc(d.centroids, func(a, b centroid) int {
		return cmp.Or(cmp.Compare(a.mean, b.mean), cmp.Compare(a.weight, b.weight))
	})
	kept := d.centroids[:1]
	before := 0.0
	for _, next := range d.centroids[1:] {
		last := &kept[len(kept)-1]
		joined := last.weight + next.weight
		if d.allows(joined, before) && d.allows(joined, before+joined) {
			last.mean += (next.mean - last.mean) * next.weight / joined
			last.weight = joined
		} else {
			before += last.weight
			kept = append(kept, next)
		}
	}
	d.centroids = kept
}

// allows reports whether a centroid of that weight may begin or end at a rank.
// The bound shrinks toward both ends, which keeps extreme quantiles precise.
func (d *digest) allows(weight, rank float64) bool {
	size := weight * (d.compression / (math.Pi * d.weight))
	q := rank / d.weight
	return size*size <= q*(1-q)
}

// estimate takes each centroid's mean to lie at the middle of its ranks, and
// interpolates between the two on either side of the rank that is wanted.
func (d *digest) estimate() float64 {
	rank := d.quantile * d.weight
	left := d.centroids[0]
	middle := left.weight / 2
	if rank < middle {
		return d.low + rank/middle*(left.mean-d.low)
	}
	for _, right := range d.centroids[1:] {
		next := middle + (left.weight+right.weight)/2
		if rank < next {
			past, ahead := rank-middle, next-rank
			// The conversions keep the compiler from fusing the steps, which Java never does.
			between := (float64(left.mean*ahead) + float64(right.mean*past)) / (ahead + past)
			return max(left.mean, min(between, right.mean))
		}
		left, middle = right, next
	}
	return d.high
}
