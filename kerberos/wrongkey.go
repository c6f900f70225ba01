package kerberos

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/jcmturner/gokrb5/v8/types"
)

var errWrongKey = errors.New("wrong key: the keytab's is not the one that the KDC has")

// Each try of a wrong key counts toward locking the account, commonly at five within half an
// hour. Yet the same key may become right, when it reaches a KDC that was behind.
const (
	firstWrongKeyPause   = time.Minute
	wrongKeyPauseGrowth  = 4
	longestWrongKeyPause = time.Hour
)

// wrongKeys are a keytab's keys as they were when a KDC last called them wrong.
type wrongKeys struct {
	keys    [][]types.EncryptionKey
	pause   time.Duration
	nextTry time.Time
}

// after returns what is known once a KDC has called keys wrong.
func (w wrongKeys) after(keys [][]types.EncryptionKey, now time.Time) wrongKeys {
	pause := firstWrongKeyPause
	if reflect.DeepEqual(keys, w.keys) {
		pause = min(w.pause*wrongKeyPauseGrowth, longestWrongKeyPause)
	}
	return wrongKeys{keys: keys, pause: pause, nextTry: now.Add(pause)}
}

// check fails if keys are not to be tried yet.
func (w wrongKeys) check(keys [][]types.EncryptionKey, now time.Time) error {
	if now.Before(w.nextTry) && reflect.DeepEqual(keys, w.keys) {
		return w.err()
	}
	return nil
}

func (w wrongKeys) err() error {
	return fmt.Errorf("%w; unless the keytab changes, the next try is at %s",
		errWrongKey, w.nextTry.UTC().Format(time.RFC3339))
}
