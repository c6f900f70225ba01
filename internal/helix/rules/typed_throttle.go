package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// parseTypedThrottle returns the stored form of a throttle that is typed as SCOPE=LIMIT, as
// SCOPE:KIND=LIMIT, or as Java's JSON.
func parseTypedThrottle(text string) (string, *SettingError) {
	typed, err := throttleMembers(text)
	if err != nil {
		return "", err
	}
	scope, err := chooseWord(typed[scopeKey], throttleScopes)
	if err != nil {
		return "", err
	}
	kind, err := chooseWord(cmp.Or(typed[kindKey], anyBalance), throttleKinds)
	if err != nil {
		return "", err
	}
	limit := count(typed[limitKey])
	if limit == Unset {
		return "", refuse("the limit %.80q is not a whole number from 0 up", typed[limitKey])
	}
	// The members are in the order in which Java writes them, so that equal throttles are equal texts.
	return fmt.Sprintf(`{%q:%q,%q:"%d",%q:%q}`, scopeKey, scope, limitKey, limit, kindKey, kind), nil
}

// throttleMembers returns the parts of a typed throttle, by their keys in a stored one.
func throttleMembers(text string) (map[string]string, *SettingError) {
	if !strings.HasPrefix(text, "{") {
		what, limit, hasLimit := strings.Cut(text, "=")
		scope, kind, _ := strings.Cut(what, ":")
		if !hasLimit {
			return nil, refuse("%.80q is not SCOPE=LIMIT or SCOPE:KIND=LIMIT, such as instance:load_balance=2", text)
		}
		return map[string]string{scopeKey: scope, kindKey: kind, limitKey: limit}, nil
	}
	typed, err := splitEntries(text)
	if err != nil {
		return nil, err
	}
	members := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(typed)) {
		// Java declares CONFIG_TYPE too, and never reads it.
		key, err := chooseWord(name, []string{scopeKey, kindKey, limitKey, "CONFIG_TYPE"})
		if err != nil {
			return nil, err
		}
		members[key] = typed[name]
	}
	return members, nil
}

// chooseWord returns the choice that a text means. LOAD and RECOVERY stand for the kinds of balance.
func chooseWord(text string, choices []string) (string, *SettingError) {
	text = strings.TrimSpace(text)
	for _, choice := range choices {
		if sameWord(text, choice) || sameWord(text+"_BALANCE", choice) {
			return choice, nil
		}
	}
	return "", noneOf(text, choices)
}

// readableThrottle returns the short form of a stored throttle, or the text itself if it is none.
func readableThrottle(stored string) string {
	t, err := parseThrottle(stored)
	if err != nil {
		return stored
	}
	what := string(t.Scope)
	if t.kind != anyBalance {
		what += ":" + t.kind
	}
	return strings.ToLower(what) + "=" + strconv.Itoa(t.Limit)
}
