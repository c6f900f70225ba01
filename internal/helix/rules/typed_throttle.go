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
	kind, err := chooseKind(typed[kindKey])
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

// chooseKind takes none for ANY, and LOAD and RECOVERY for the two kinds of balance.
func chooseKind(typed string) (string, *SettingError) {
	text := cmp.Or(strings.TrimSpace(typed), anyBalance)
	if kind, err := chooseWord(text+"_BALANCE", throttleKinds); err == nil {
		return kind, nil
	}
	return chooseWord(text, throttleKinds)
}

// readableThrottle returns the short form of a stored throttle, or the text itself if it is none.
func readableThrottle(stored string) string {
	t, err := parseThrottle(stored)
	if err != nil {
		return stored
	}
	return t.subject() + "=" + strconv.Itoa(t.Limit)
}

// subject returns a throttle's scope and kind, as they are typed.
func (t Throttle) subject() string {
	what := string(t.Scope)
	if t.kind != anyBalance {
		what += ":" + t.kind
	}
	return strings.ToLower(what)
}

// repeatedThrottles refuses each stored throttle that has the scope and the kind of an earlier one.
func repeatedThrottles(stored []string) []*SettingError {
	var repeats []*SettingError
	seen := map[string]bool{}
	for _, text := range stored {
		t, err := parseThrottle(text)
		if err != nil {
			continue
		}
		if seen[t.subject()] {
			repeats = append(repeats,
				refuse("the throttle %s is given twice, and Java reads only the last", t.subject()))
		}
		seen[t.subject()] = true
	}
	return repeats
}
