package digestmd5

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Client logs in as one user.
type Client struct {
	user string
	// password is a function, so that no way of printing a Client can show it.
	password func() string
}

// NewClient returns a client for the user.
func NewClient(user, password string) *Client {
	return &Client{user: user, password: func() string { return password }}
}

// Mechanism returns the mechanism's name.
func (*Client) Mechanism() string { return "DIGEST-MD5" }

// Validate refuses credentials that no server can accept.
func (c *Client) Validate() error {
	switch {
	case c.user == "":
		return errors.New("the user is empty")
	case !utf8.ValidString(c.user) || !utf8.ValidString(c.password()):
		return errors.New("the user or the password is not UTF-8")
	case strings.ContainsFunc(c.user, unicode.IsControl):
		return errors.New("the user has a control character")
	}
	return nil
}

// Login runs one login, and checks that the server knows the password too.
// Its errors leave the user out, which may be a password in the wrong place.
func (c *Client) Login(_ context.Context, _ string, exchange func([]byte) ([]byte, error)) error {
	if err := c.Validate(); err != nil {
		return err
	}
	challenge, err := exchange(nil)
	if err != nil {
		return fmt.Errorf("%w before it saw the user, so it may want Kerberos", err)
	}
	if len(challenge) == 0 {
		return errors.New("the server sent no challenge: it has no SASL set up, or wants Kerberos")
	}
	p, err := c.prove(challenge)
	if err != nil {
		return fmt.Errorf("the server's challenge is unusable: %w", err)
	}
	reply, err := exchange(response(p))
	if err != nil {
		return fmt.Errorf("%w: check the user and the password", err)
	}
	if len(reply) == 0 {
		// With allowSaslFailedClients, a server refuses in silence and serves the client as nobody.
		return errors.New("the server did not confirm it: check the user and the password")
	}
	confirmation, err := parse(reply)
	if err != nil || !equal(confirmation["rspauth"], p.ofServer()) {
		return errors.New("the server did not prove that it knows the password")
	}
	return nil
}

func (c *Client) prove(challenge []byte) (proof, error) {
	offer, err := parse(challenge)
	if err != nil {
		return proof{}, err
	}
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	qualities := strings.FieldsFunc(strings.ToLower(offer["qop"]), isSeparator)
	switch {
	case offer["nonce"] == "":
		return proof{}, errors.New("it has no nonce")
	case !strings.EqualFold(offer["algorithm"], "md5-sess"):
		return proof{}, errors.New("its algorithm is not md5-sess")
	case !strings.EqualFold(offer["charset"], "utf-8"): // ZooKeeper has no setting that turns it off.
		return proof{}, errors.New("it does not offer UTF-8")
	case len(qualities) > 0 && !slices.Contains(qualities, "auth"):
		return proof{}, errors.New("it demands a security layer")
	}
	return proof{
		user:        c.user,
		realm:       offer["realm"],
		password:    c.password(),
		nonce:       offer["nonce"],
		clientNonce: rand.Text(),
		uri:         serviceURI,
	}, nil
}

func response(p proof) []byte {
	return []byte(strings.Join([]string{
		"charset=utf-8",
		"username=" + quote(p.user),
		"realm=" + quote(p.realm),
		"nonce=" + quote(p.nonce),
		"nc=" + firstUse,
		"cnonce=" + quote(p.clientNonce),
		"digest-uri=" + quote(p.uri),
		"response=" + p.ofClient(),
		"qop=auth",
	}, ","))
}
