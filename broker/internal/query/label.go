package query

import "strings"

// Label returns the name of the column that an expression makes when it has no
// alias, such as plus(qty,'1').
func (e *Expr) Label() string {
	if e.Kind == Identifier {
		return e.Name
	}
	var label strings.Builder
	e.writeLabel(&label)
	return label.String()
}

func (e *Expr) writeLabel(label *strings.Builder) {
	switch e.Kind {
	case Identifier:
		label.WriteString(e.Name)
	case Literal:
		label.WriteByte('\'')
		label.WriteString(e.Value.String())
		label.WriteByte('\'')
	case Function:
		label.WriteString(strings.ToLower(e.Name))
		label.WriteByte('(')
		for i, arg := range e.Args {
			if i > 0 {
				label.WriteByte(',')
			}
			arg.writeLabel(label)
		}
		label.WriteByte(')')
	}
}
