//go:build interop

package interop_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/interop/internal/java"
)

// selfSigned returns one identity for both ends, as a config and as a PEM file.
func selfSigned(t *testing.T) (*tls.Config, string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	both := slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}))
	file := filepath.Join(t.TempDir(), "identity.pem")
	require.NoError(t, os.WriteFile(file, both, 0o600))

	identity := tls.Certificate{Certificate: [][]byte{certDER}, PrivateKey: key}
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{identity}}
	require.True(t, config.RootCAs.AppendCertsFromPEM(both))
	return config, file
}

func TestMutualTLSDigestAndChrootOnRealZooKeeper(t *testing.T) {
	config, file := selfSigned(t)
	secure, err := java.FreeAddress()
	require.NoError(t, err)
	host, port, err := net.SplitHostPort(secure)
	require.NoError(t, err)
	java.NewZooKeeper(t,
		java.WithZooConfig("serverCnxnFactory", "org.apache.zookeeper.server.NettyServerCnxnFactory"),
		java.WithZooConfig("secureClientPortAddress", host), java.WithZooConfig("secureClientPort", port),
		java.WithZooConfig("ssl.keyStore.location", file), java.WithZooConfig("ssl.trustStore.location", file),
		java.WithZooConfig("ssl.clientAuth", "need"))
	connect := func(opts ...helix.Option) *helix.Cluster {
		client, err := helix.NewClient(secure+"/prod", opts...)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, client.Close()) })
		return client.Cluster("private")
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()

	// The scheme "auth" would also admit whoever has the same certificate.
	digest := sha1.Sum([]byte("strand:secret"))
	id := "strand:" + base64.StdEncoding.EncodeToString(digest[:])
	acl := helix.ACL{Scheme: "digest", ID: id, Allow: helix.PermAll}
	owner := connect(helix.WithTLS(config), helix.WithDigest("strand", "secret"), helix.WithACL(acl))
	require.NoError(t, admin.New(owner).CreateCluster(ctx))
	require.NoError(t, owner.Check(ctx))

	_, err = connect(helix.WithTLS(config), helix.WithDigest("strand", "wrong")).Store().List(ctx, "")
	require.ErrorIs(t, err, helix.ErrDenied)

	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	require.ErrorIs(t, connect(helix.WithTLS(&tls.Config{RootCAs: config.RootCAs})).Check(brief), helix.ErrUnavailable)
}
