package reduce

import (
	"hash/maphash"

	"github.com/strand/strand/broker/internal/query"
)

// seed is random, so that nobody can store keys that are sure to collide.
var seed = maphash.MakeSeed()

// mix folds the hash of a further part into that of those before it.
func mix(hash, part uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	return hash*odd + part
}

// hashValue is equal for values that are [query.Value.Same].
func hashValue(v query.Value) uint64 {
	if text := v.Text(); text != "" {
		return maphash.String(seed, text)
	}
	hash := maphash.Comparable(seed, v.Int())
	for _, element := range v.Elements() {
		hash = mix(hash, hashValue(element))
	}
	return hash
}

// hashExpr is equal for expressions that are [query.Expr.Equal].
func hashExpr(e *query.Expr) uint64 {
	if e.Kind == query.Literal {
		return hashValue(e.Value)
	}
	hash := maphash.String(seed, e.Name)
	for _, arg := range e.Args {
		hash = mix(hash, hashExpr(arg))
	}
	return hash
}

// An exprList numbers expressions, and finds one among thousands at once.
type exprList struct {
	all []*query.Expr
	// indexes has each at its hash, or at the next that was free.
	indexes map[uint64]int
}

// index returns where e is in the list.
func (l *exprList) index(e *query.Expr) (int, bool) {
	if len(l.all) == 0 {
		return 0, false
	}
	i, ok := l.indexes[l.slot(e)]
	return i, ok
}

// add appends e unless the list has it, and returns where it is.
func (l *exprList) add(e *query.Expr) int {
	if i, ok := l.index(e); ok {
		return i
	}
	return l.append(e)
}

// append adds e even if the list has it.
func (l *exprList) append(e *query.Expr) int {
	if l.indexes == nil {
		l.indexes = map[uint64]int{}
	}
	i := len(l.all)
	l.all = append(l.all, e)
	l.indexes[l.slot(e)] = i
	return i
}

func (l *exprList) slot(e *query.Expr) uint64 {
	for slot := hashExpr(e); ; slot++ {
		if i, taken := l.indexes[slot]; !taken || l.all[i].Equal(e) {
			return slot
		}
	}
}
