package reduce

import (
	"slices"
	"strings"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/scalar"
)

// filterLabel returns the condition of a FILTER as Pinot writes it in the name
// of a column. Constant parts are folded away, perhaps to just true or false.
func filterLabel(e *query.Expr) (string, error) {
	for e.IsCall("istrue") && len(e.Args) == 1 {
		e = e.Args[0]
	}
	return conditionLabel(e)
}

func conditionLabel(e *query.Expr) (string, error) {
	if e.Kind == query.Literal {
		v, err := scalar.Convert(e.Value, query.Boolean)
		if err != nil {
			return "", query.Errorf(query.Invalid, "%s is not a condition", e.Label())
		}
		return query.BoolValue(v.Bool()).String(), nil
	}
	if !isConnective(e) {
		p, err := readPredicate(e)
		if err != nil {
			return "", err
		}
		return p.label(), nil
	}
	parts := make([]string, len(e.Args))
	for i, arg := range e.Args {
		var err error
		if parts[i], err = conditionLabel(arg); err != nil {
			return "", err
		}
	}
	switch {
	case e.Name == "AND":
		return joinLabels(parts, " AND ", "true", "false"), nil
	case e.Name == "OR":
		return joinLabels(parts, " OR ", "false", "true"), nil
	case parts[0] == "true":
		return "false", nil
	case parts[0] == "false":
		return "true", nil
	default:
		return "(NOT " + parts[0] + ")", nil
	}
}

func joinLabels(parts []string, connective, neutral, decisive string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == neutral })
	switch {
	case slices.Contains(parts, decisive):
		return decisive
	case len(parts) == 0:
		return neutral
	case len(parts) == 1:
		return parts[0]
	default:
		return "(" + strings.Join(parts, connective) + ")"
	}
}

func (p predicate) label() string {
	subject := p.subject.Label()
	values := make([]string, len(p.values))
	for i, v := range p.values {
		values[i] = query.Lit(v).Label()
	}
	switch p.name {
	case "IS_NULL", "IS_NOT_NULL":
		return subject + " " + strings.ReplaceAll(p.name, "_", " ")
	case "IN", "NOT_IN":
		return subject + " " + strings.ReplaceAll(p.name, "_", " ") + " (" + strings.Join(values, ",") + ")"
	case "BETWEEN":
		return subject + " BETWEEN " + values[0] + " AND " + values[1]
	case "EQUALS":
		return subject + " = " + values[0]
	case "NOT_EQUALS":
		return subject + " != " + values[0]
	case "GREATER_THAN":
		return subject + " > " + values[0]
	case "GREATER_THAN_OR_EQUAL":
		return subject + " >= " + values[0]
	case "LESS_THAN":
		return subject + " < " + values[0]
	case "LESS_THAN_OR_EQUAL":
		return subject + " <= " + values[0]
	case "LIKE":
		return "regexp_like(" + subject + ",'" + likePattern(p.values[0].String()) + "','i')"
	case "REGEXP_LIKE":
		// Of its flags, only the one that ignores case is shown.
		if len(values) == 2 && strings.EqualFold(values[1], "'i'") {
			return "regexp_like(" + subject + "," + values[0] + ",'i')"
		}
		return "regexp_like(" + subject + "," + values[0] + ")"
	case "JSON_MATCH":
		return "json_match(" + subject + "," + strings.Join(values, "") + ")"
	default:
		return strings.ToLower(p.name) + "(" + subject + "," + strings.Join(values, ",") + ")"
	}
}
