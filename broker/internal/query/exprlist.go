package query

import (
	"cmp"
	"hash/maphash"
)

// An ExprList numbers expressions in the order in which they are added. It hashes
// them, since a query may have very many. The zero value is empty.
type ExprList struct {
	all []*Expr
	// indexes has each at its hash, or at the next that was free.
	indexes map[uint64]int
}

// ListOf returns a list of the expressions without their repeats.
func ListOf(exprs []*Expr) *ExprList {
	l := new(ExprList)
	for _, e := range exprs {
		l.Add(e)
	}
	return l
}

// Exprs returns the expressions in order. Do not change the slice.
func (l *ExprList) Exprs() []*Expr {
	return l.all
}

// Index returns where the list has an expression that is [Expr.Equal] to e.
func (l *ExprList) Index(e *Expr) (int, bool) {
	i, ok := l.indexes[l.slot(e, hashOf(e))]
	return i, ok
}

// Has reports whether [ExprList.Index] finds e.
func (l *ExprList) Has(e *Expr) bool {
	_, ok := l.Index(e)
	return ok
}

// Add appends e unless the list has it, and returns where it is.
func (l *ExprList) Add(e *Expr) (index int, added bool) {
	slot := l.slot(e, hashOf(e))
	if i, ok := l.indexes[slot]; ok {
		return i, false
	}
	return l.put(slot, e), true
}

// Append adds e even if the list has it. [ExprList.Index] then finds the later one.
func (l *ExprList) Append(e *Expr) {
	l.put(l.slot(e, hashOf(e)), e)
}

func (l *ExprList) put(slot uint64, e *Expr) (index int) {
	if l.indexes == nil {
		l.indexes = map[uint64]int{}
	}
	index = len(l.all)
	l.indexes[slot] = index
	l.all = append(l.all, e)
	return index
}

// slot returns the key of indexes that e has, or would be given.
func (l *ExprList) slot(e *Expr, hash uint64) uint64 {
	for ; ; hash++ {
		if i, taken := l.indexes[hash]; !taken || l.all[i].Equal(e) {
			return hash
		}
	}
}

// ColumnOutside returns a column of e that lies within none of the list's
// expressions, or nil.
func (l *ExprList) ColumnOutside(e *Expr) *Expr {
	column, _ := l.columnOutside(e)
	return column
}

// columnOutside also returns the hash of e, so that no part of a deep tree is hashed twice.
func (l *ExprList) columnOutside(e *Expr) (column *Expr, hash uint64) {
	if e.Kind == Identifier {
		column = e
	}
	hash = hashOfNode(e)
	for _, arg := range e.Args {
		argColumn, argHash := l.columnOutside(arg)
		column = cmp.Or(column, argColumn)
		hash = joinHashes(hash, argHash)
	}
	if _, listed := l.indexes[l.slot(e, hash)]; listed {
		return nil, hash
	}
	return column, hash
}

// hashSeed is random, so that nobody can write expressions that are sure to collide.
var hashSeed = maphash.MakeSeed()

func hashOf(e *Expr) uint64 {
	hash := hashOfNode(e)
	for _, arg := range e.Args {
		hash = joinHashes(hash, hashOf(arg))
	}
	return hash
}

// hashOfNode leaves out the operands.
func hashOfNode(e *Expr) uint64 {
	type node struct {
		kind       Kind
		valueType  Type
		name, text string
		bits       uint64
	}
	hash := maphash.Comparable(hashSeed, node{e.Kind, e.Value.Type(), e.Name, e.Value.text, e.Value.bits})
	for _, element := range e.Value.Elements() {
		hash = joinHashes(hash, hashOfNode(Lit(element)))
	}
	return hash
}

func joinHashes(a, b uint64) uint64 {
	return maphash.Comparable(hashSeed, [2]uint64{a, b})
}
