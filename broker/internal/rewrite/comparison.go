package rewrite

import "github.com/strand/strand/broker/internal/query"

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
	if mirrored(e.Name) != "" && !isLiteral(e.Args[1]) {
		if subtractionMisleads(b.columns.typeOf(e.Args[0]), b.columns.typeOf(e.Args[1])) {
			return query.Call(equals, e, truth(true)) // As an operand, a comparison may have any sides.
		}
		e = query.Call(e.Name, query.Call("minus", e.Args...), intLiteral(0))
	}
	operand := e.Args[0]
	if operand.IsCall("minus") && len(operand.Args) == 2 && b.isText(operand.Args[0]) && b.isText(operand.Args[1]) {
		return query.Call(e.Name, append([]*query.Expr{renamed(operand, "strcmp")}, e.Args[1:]...)...)
	}
	return e
}

// subtractionMisleads reports whether the sign of a difference can misjudge two
// values. A server subtracts in doubles, which cannot tell large LONGs apart, and
// which give NaN for two like infinities. Those are common: -Infinity stands for
// null in a dimension.
func subtractionMisleads(left, right query.Type) bool {
	if isWhole(left) && isWhole(right) {
		return left != query.Int || right != query.Int
	}
	return isFloating(left) && isFloating(right)
}

func (b *binder) isText(e *query.Expr) bool {
	return b.columns.typeOf(e) == query.String || e.Kind == query.Function && returnsText(e.Name)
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
