package query

import (
	"iter"
	"slices"
)

// A Kind tells the three forms of expression apart. The numbers are Thrift's.
type Kind uint8

// The kinds of expression.
const (
	Literal Kind = iota
	Identifier
	Function
)

// An Expr is a node of Pinot's expression tree. It is never changed once made.
type Expr struct {
	Kind Kind
	// Name is an identifier's, or a function's as Pinot spells it on the wire:
	// predicates like "GREATER_THAN", and all others like "distinctcount".
	Name string
	// Args are a function's operands.
	Args []*Expr
	// Value is a literal's.
	Value Value
}

// Lit returns a literal.
func Lit(v Value) *Expr {
	return &Expr{Kind: Literal, Value: v}
}

// Ident returns an identifier.
func Ident(name string) *Expr {
	return &Expr{Kind: Identifier, Name: name}
}

// Call returns a function of operands.
func Call(name string, args ...*Expr) *Expr {
	return &Expr{Kind: Function, Name: name, Args: args}
}

// IsCall reports whether e is the function of that name. A nil e is none.
func (e *Expr) IsCall(name string) bool {
	return e != nil && e.Kind == Function && e.Name == name
}

// IsStar reports whether e is the * that stands for all columns.
func (e *Expr) IsStar() bool {
	return e.Kind == Identifier && e.Name == "*"
}

// IsAliased reports whether e is a selected expression, and then its alias.
func (e *Expr) IsAliased() bool {
	return e.IsCall("as") && len(e.Args) == 2
}

// Equal reports whether two trees are the same.
func (e *Expr) Equal(other *Expr) bool {
	if e == nil || other == nil {
		return e == other
	}
	return e.Kind == other.Kind &&
		e.Name == other.Name &&
		e.Value.Same(other.Value) &&
		slices.EqualFunc(e.Args, other.Args, (*Expr).Equal)
}

// All yields e and every expression within it, each before its operands.
func (e *Expr) All() iter.Seq[*Expr] {
	return func(yield func(*Expr) bool) { e.walk(yield) }
}

func (e *Expr) walk(yield func(*Expr) bool) bool {
	if e == nil {
		return true
	}
	if !yield(e) {
		return false
	}
	for _, arg := range e.Args {
		if !arg.walk(yield) {
			return false
		}
	}
	return true
}
