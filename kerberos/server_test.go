package kerberos

import (
	"bytes"
	"context"
	"encoding/asn1"
	"errors"
	"net"

	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/require"
)

// A fakeServer is ZooKeeper's side of one login.
type fakeServer struct {
	kdc *fakeKDC
	// layers are those that it offers.
	layers    byte
	presented *messages.APReq
	offer     []byte
	loggedIn  bool
}

func (k *fakeKDC) newServer() *fakeServer { return &fakeServer{kdc: k, layers: noSecurityLayer} }

func (s *fakeServer) exchange(token []byte) ([]byte, error) {
	if s.presented != nil {
		var accepted gssapi.WrapToken
		if err := accepted.Unmarshal(token, false); err != nil {
			return nil, err
		}
		signed, err := accepted.Verify(s.presented.Authenticator.SubKey, keyusage.GSSAPI_INITIATOR_SEAL)
		s.loggedIn = signed && bytes.Equal(accepted.Payload, []byte{1, 0, 0, 0})
		return nil, err
	}
	var outer asn1.RawValue
	if _, err := asn1.Unmarshal(token, &outer); err != nil {
		return nil, err
	}
	var request messages.APReq
	var err error
	s.kdc.change(func() { request, err = s.kdc.open(bytes.TrimPrefix(outer.Bytes, tokenPrefix)) })
	if err != nil {
		return nil, errors.New("the server refused the ticket")
	}
	s.presented = &request
	offer := gssapi.WrapToken{Flags: 1, EC: 12, Payload: []byte{s.layers, 1, 0, 0}}
	if err := offer.SetCheckSum(request.Authenticator.SubKey, keyusage.GSSAPI_ACCEPTOR_SEAL); err != nil {
		return nil, err
	}
	s.offer, err = offer.Marshal()
	return s.offer, err
}

func (s *fakeServer) principal() principal {
	return principalOf(s.presented.Ticket.SName.NameString, s.presented.Ticket.Realm)
}

func (s *fakeServer) authenticator() types.Authenticator { return s.presented.Authenticator }

// fakeDNS answers from a table whose keys are a record's type and name.
type fakeDNS map[string][]string

func (d fakeDNS) lookUp(key string) ([]string, error) {
	if d[key] == nil {
		return nil, errors.New("no such host")
	}
	return d[key], nil
}

func (d fakeDNS) LookupCNAME(_ context.Context, host string) (string, error) {
	names, err := d.lookUp("CNAME " + host)
	if err != nil {
		return "", err
	}
	return names[0], nil
}

func (d fakeDNS) LookupHost(_ context.Context, host string) ([]string, error) {
	return d.lookUp("A " + host)
}
func (d fakeDNS) LookupAddr(_ context.Context, addr string) ([]string, error) {
	return d.lookUp("PTR " + addr)
}

func (d fakeDNS) LookupSRV(_ context.Context, service, proto, name string) (string, []*net.SRV, error) {
	targets, err := d.lookUp("SRV _" + service + "._" + proto + "." + name)
	var records []*net.SRV
	for _, target := range targets {
		records = append(records, &net.SRV{Target: target, Port: 88})
	}
	return "", records, err
}

// offline takes a constructor's results, and keeps the client from real DNS.
func (k *fakeKDC) offline(c *Client, err error) *Client {
	require.NoError(k.t, err)
	c.resolver = fakeDNS{}
	c.kdcs.resolver = fakeDNS{}
	return c
}

func (k *fakeKDC) keytabClient(opts ...Option) *Client {
	return k.offline(FromKeytab(k.writeKeytab(keytabOf(app, 1)), "app", append(opts, WithConfig(k.config))...))
}

func (k *fakeKDC) cacheClient(tickets ...ticket) *Client {
	return k.offline(FromCache(k.write("cache", k.cacheOf(tickets...)), WithConfig(k.config)))
}

func (k *fakeKDC) tryLogin(c *Client) error {
	return c.Login(k.t.Context(), zkHost, k.newServer().exchange)
}

func (k *fakeKDC) login(c *Client, host string) *fakeServer {
	k.t.Helper()
	server := k.newServer()
	require.NoError(k.t, c.Login(k.t.Context(), host, server.exchange))
	require.True(k.t, server.loggedIn)
	return server
}
