package rewrite

import (
	"strings"

	"github.com/strand/strand/broker/internal/query"
)

// having rewrites the predicates of HAVING.
func (b *binder) having(e *query.Expr) *query.Expr {
	switch {
	case isConnective(e):
		return mapArgs(e, b.having)
	case isCondition(e):
		return b.withLiteralOnRight(e)
	}
	return e
}

// withLiteralOnRight turns a comparison of two expressions into one of an
// expression and a literal, as in a - b > 0.
func (b *binder) withLiteralOnRight(e *query.Expr) *query.Expr {
	if mirrored(e.Name) == "" || isLiteral(e.Args[1]) {
		return e
	}
	left, right := b.resultType(e.Args[0]), b.resultType(e.Args[1])
	switch {
	case left == query.String && right == query.String:
		return againstZero(e, "strcmp")
	case subtractionMisleads(left, right):
		return query.Call(equals, e, truth(true)) // As an operand, a comparison may have any sides.
	}
	return againstZero(e, "minus")
}

// againstZero turns a > b into difference(a, b) > 0.
func againstZero(comparison *query.Expr, difference string) *query.Expr {
	return query.Call(comparison.Name, renamed(comparison, difference), intLiteral(0))
}

// subtractionMisleads reports whether the sign of a difference can misjudge two
// values. A server subtracts in doubles, which cannot tell large LONGs apart, and
// which give NaN for two like infinities. Those are common: -Infinity stands for
// null in a dimension.
func subtractionMisleads(left, right query.Type) bool {
	if isWhole(left) && isWhole(right) {
		return left != query.Int || right != query.Int
	}
	return left.IsFloating() && right.IsFloating()
}

// resultType returns the type of an expression's values where a comparison depends
// on it, and may return Unknown elsewhere.
func (b *binder) resultType(e *query.Expr) query.Type {
	switch {
	case e.Kind == query.Identifier, e.Name == "cast":
		return b.columns.typeOf(e)
	case isLiteral(e):
		return e.Value.Type()
	case returnsText(e.Name):
		return query.String
	case e.Name == "jsonextractscalar" && len(e.Args) >= 3:
		t, _ := query.ParseType(strings.ToUpper(textOf(e.Args[2])))
		return t
	case e.Name == "coalesce", e.Name == "least", e.Name == "greatest", e.Name == "case":
		return b.choiceType(e)
	}
	return query.Unknown
}

// choiceType is resultType for a function that returns one of its operands.
func (b *binder) choiceType(call *query.Expr) query.Type {
	common := query.Unknown
	for i, arg := range call.Args {
		isWhen := call.Name == "case" && i%2 == 0 && i < len(call.Args)-1
		if isWhen || isNullLiteral(arg) {
			continue
		}
		switch t := b.resultType(arg); {
		case t == query.Unknown:
			return query.Unknown
		case common == query.Unknown, common == t:
			common = t
		case isWhole(common) && isWhole(t):
			common = query.Long
		default:
			return query.Unknown
		}
	}
	return common
}

// returnsText knows the scalar functions of Pinot's whose result is a STRING.
func returnsText(name string) bool {
	switch name {
	case "lower", "upper", "initcap", "normalize", "reverse", "repeat", "remove", "replace", "chr",
		"trim", "ltrim", "rtrim", "lpad", "rpad", "concat", "concatws",
		"left", "right", "leftsubstr", "rightsubstr", "substr", "substring", "splitpart",
		"regexpextract", "regexpextractvar", "regexpreplace", "regexpreplacevar",
		"arrayelementatstring", "arraytostring", "jsonformat", "jsonpathstring", "tojsonmapstr",
		"todatetime", "toiso8601", "tobase64", "bytestohex", "longtohexdecimal",
		"fromascii", "frombytes", "fromutf8", "fromuuidbytes",
		"md2", "md5", "sha", "sha224", "sha256", "sha512", "cpcsketchtostring", "thetasketchtostring",
		"encodegeohash", "stasgeojson", "stastext", "stgeometrytype", "ipprefix", "ipsubnetmin", "ipsubnetmax",
		"encodeurl", "decodeurl", "urlencode", "urldecode", "urlencodeformcomponent", "urldecodeformcomponent",
		"urlprotocol", "urlnetloc", "urldomain", "urldomainwithoutwww", "urltopleveldomain",
		"urlfirstsignificantsubdomain", "urlpath", "urlpathwithquery", "urlfragment",
		"urlquerystring", "urlquerystringandfragment", "extracturlparameter",
		"cutwww", "cutfragment", "cutquerystring", "cutquerystringandfragment", "cuturlparameter",
		"cuturlparameters", "cuttofirstsignificantsubdomain", "cuttofirstsignificantsubdomainwithwww":
		return true
	}
	return false
}
