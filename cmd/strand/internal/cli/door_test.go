package cli

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker"
	"github.com/strand/strand/routing"
)

// statusAt returns how a door that is not on loopback answers a user. Nothing listens.
func statusAt(t *testing.T, d door, user, password string) int {
	opts, err := d.guard(false)
	require.NoError(t, err)
	b, err := broker.New(new(routing.ClusterRouter), opts...)
	require.NoError(t, err)
	defer b.Close()
	ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)})
	request := httptest.NewRequestWithContext(ctx, http.MethodGet, "http://192.0.2.1/queries", nil)
	if user != "" {
		request.SetBasicAuth(user, password)
	}
	response := httptest.NewRecorder()
	b.ServeHTTP(response, request)
	return response.Code
}

func TestUsersComeFromAFileAsItWasSaved(t *testing.T) {
	t.Setenv("STRAND_BROKER_USERS", "other:secret")
	d := door{usersFile: filepath.Join(t.TempDir(), "users")}
	require.NoError(t, os.WriteFile(d.usersFile, []byte("\uFEFFann:a:b\r\n\r\n# bob:old\r\n bob:x y \r\n"), 0o600))
	assert.Equal(t, http.StatusOK, statusAt(t, d, "ann", "a:b"))
	assert.Equal(t, http.StatusOK, statusAt(t, d, "bob", "x y"))
	for user, password := range map[string]string{"ann": "x y", "# bob": "old", "other": "secret", "": ""} {
		assert.Equal(t, http.StatusUnauthorized, statusAt(t, d, user, password), user)
	}
	assert.Equal(t, http.StatusOK, statusAt(t, door{}, "other", "secret"))
}

func TestAnOpenDoorMustBeAskedFor(t *testing.T) {
	t.Setenv("STRAND_BROKER_USERS", "")
	assert.Equal(t, http.StatusOK, statusAt(t, door{noCredentials: true}, "", ""))
	for users, want := range map[string]string{"": "not loopback", "# none": "has no USER", "ann:": "line 1"} {
		t.Setenv("STRAND_BROKER_USERS", users)
		_, err := new(door).guard(false)
		assert.ErrorContains(t, err, want)
	}
	t.Setenv("STRAND_BROKER_USERS", "ann:secret")
	_, err := (&door{noCredentials: true}).guard(false)
	assert.ErrorContains(t, err, "does not go with the users in STRAND_BROKER_USERS")
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"512KiB": 512 << 10, "256mb": 256 << 20, "2 G": 2 << 30,
		"": 0, "100": 0, "0MiB": 0, "-1MiB": 0, "1.5GiB": 0, "MiB": 0, "99999999999GiB": 0,
	} {
		size, err := parseSize(text)
		assert.Equal(t, want, size, text)
		assert.Equal(t, want == 0, err != nil, text)
	}
}
