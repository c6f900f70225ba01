package digestmd5

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheExampleOfTheRFC(t *testing.T) {
	p := proof{
		user:        "chris",
		realm:       "elwood.innosoft.com",
		password:    "secret",
		nonce:       "OA6MG9tEQGm2hh",
		clientNonce: "OA6MHXh6VqTrRk",
		uri:         "imap/elwood.innosoft.com",
	}
	require.Equal(t, "d388dad90d4bbd760a152321f2143af7", p.ofClient())
	require.Equal(t, "ea40f60335c427b5527b84dbabcdfffd", p.ofServer())
}

func TestTextIsNarrowedOnlyIfAllOfItFits(t *testing.T) {
	require.Equal(t, "j\xfcrgen", narrow("jürgen"))
	require.Equal(t, "jürgen€", narrow("jürgen€"))
}

func TestParse(t *testing.T) {
	found, err := parse([]byte(` Realm="a,b" ,, realm="c", nonce = "x\"y\\" ,charset=utf-8 ,empty=""`))
	require.NoError(t, err)
	require.Equal(t, directives{"realm": "a,b", "nonce": `x"y\`, "charset": "utf-8", "empty": ""}, found)

	for _, bad := range []string{`a`, `a="b`, `a="b\`, `a="b\"`, `a=1,A=2`, "a=" + strings.Repeat("b", maxToken)} {
		_, err := parse([]byte(bad))
		require.Error(t, err, bad)
	}
}

func TestAServerMustProveItself(t *testing.T) {
	const challenge = `nonce="n",charset=utf-8,algorithm=md5-sess`
	for _, c := range []struct{ challenge, reply, want string }{
		{challenge, "rspauth=ea40f60335c427b5527b84dbabcdfffd", "did not prove"},
		{challenge, "other=1", "did not prove"},
		{challenge, "", "did not confirm"},
		{challenge + `,qop="auth-int,auth-conf"`, "", "security layer"},
		{`charset=utf-8,algorithm=md5-sess`, "", "no nonce"},
		{`nonce="n",charset=utf-8`, "", "md5-sess"},
		{`nonce="n",algorithm=md5-sess`, "", "UTF-8"},
	} {
		err := NewClient("ann", "secret").Login(t.Context(), "", func(token []byte) ([]byte, error) {
			require.NotContains(t, string(token), "secret")
			if len(token) == 0 {
				return []byte(c.challenge), nil
			}
			return []byte(c.reply), nil
		})
		require.ErrorContains(t, err, c.want)
	}
}

func TestNoVerbPrintsThePassword(t *testing.T) {
	client := NewClient("ann", "hunter2")
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q"} {
		require.NotContains(t, fmt.Sprintf(verb+verb, client, *client), "hunter2")
	}
}
