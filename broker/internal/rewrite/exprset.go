package rewrite

import (
	"hash/maphash"

	"github.com/strand/strand/broker/internal/query"
)

// An exprSet numbers distinct expressions in the order in which they are added.
// It hashes them, since a query may have very many.
type exprSet struct {
	members []*query.Expr
	byHash  map[uint64][]int
}

var hashSeed = maphash.MakeSeed()

func setOf(list []*query.Expr) *exprSet {
	s := &exprSet{byHash: map[uint64][]int{}}
	for _, e := range list {
		s.add(e)
	}
	return s
}

// add returns the expression's number, and whether it is new.
func (s *exprSet) add(e *query.Expr) (number int, added bool) {
	hash := hashOf(e)
	if number := s.find(e, hash); number >= 0 {
		return number, false
	}
	number = len(s.members)
	s.members = append(s.members, e)
	s.byHash[hash] = append(s.byHash[hash], number)
	return number, true
}

func (s *exprSet) has(e *query.Expr) bool {
	return s.find(e, hashOf(e)) >= 0
}

func (s *exprSet) find(e *query.Expr, hash uint64) int {
	for _, number := range s.byHash[hash] {
		if s.members[number].Equal(e) {
			return number
		}
	}
	return -1
}

func hashOf(e *query.Expr) uint64 {
	hash := hashOfNode(e)
	for _, arg := range e.Args {
		hash = joinHashes(hash, hashOf(arg))
	}
	return hash
}

// hashOfNode leaves out the operands.
func hashOfNode(e *query.Expr) uint64 {
	type node struct {
		kind       query.Kind
		valueType  query.Type
		name, text string
		bits       int64
	}
	hash := maphash.Comparable(hashSeed, node{e.Kind, e.Value.Type(), e.Name, e.Value.Text(), e.Value.Int()})
	for _, element := range e.Value.Elements() {
		hash = joinHashes(hash, hashOfNode(query.Lit(element)))
	}
	return hash
}

func joinHashes(a, b uint64) uint64 {
	return maphash.Comparable(hashSeed, [2]uint64{a, b})
}
