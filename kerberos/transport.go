package kerberos

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/messages"
)

const (
	// kdcTimeout bounds one request to one KDC.
	kdcTimeout   = 3 * time.Second
	maxReplySize = 1 << 20
)

// kdcs sends requests to the realms' KDCs, one at a time. The library's client is
// not used: it takes no context, and starts goroutines that nobody waits for.
type kdcs struct {
	resolver resolver
	timeout  time.Duration
	// failed lists the KDCs whose last request failed, the latest last. They are
	// tried last, so a dead KDC delays one request and not every login.
	failed []string
	wrong  wrongKeys
}

// send returns the reply of the first KDC of a realm that answers. If that refuses
// the request, the error is a [refusal].
func (k *kdcs) send(ctx context.Context, conf config, realm string, request []byte) ([]byte, error) {
	addresses, err := k.locate(ctx, conf, realm)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(addresses, func(a, b string) int {
		return slices.Index(k.failed, a) - slices.Index(k.failed, b)
	})
	var failures []string
	for _, address := range addresses {
		k.failed = slices.DeleteFunc(k.failed, func(other string) bool { return other == address })
		reply, err := k.roundTrip(ctx, address, request)
		var refused messages.KRBError
		if err == nil && refused.Unmarshal(reply) == nil {
			err = refusal{refused}
			if refused.ErrorCode != errorcode.KDC_ERR_SVC_UNAVAILABLE {
				return nil, err
			}
		}
		if err == nil {
			return reply, nil
		}
		k.failed = append(k.failed, address)
		if ctx.Err() != nil {
			return nil, fmt.Errorf("wait for the KDC at %s: %w", address, context.Cause(ctx))
		}
		failures = append(failures, fmt.Sprintf("%s: %v", address, err))
	}
	return nil, fmt.Errorf("no KDC of realm %s answers over TCP: %s", realm, strings.Join(failures, "; "))
}

// locate returns the addresses of a realm's KDCs, from krb5.conf or else from DNS.
func (k *kdcs) locate(ctx context.Context, conf config, realm string) ([]string, error) {
	var addresses []string
	for _, entry := range conf.kdcs(realm) {
		if strings.Contains(entry, "://") {
			continue // A proxy over HTTPS.
		}
		for host := range strings.FieldsSeq(strings.ReplaceAll(entry, ",", " ")) {
			addresses = append(addresses, kdcAddress(host))
		}
	}
	if len(addresses) > 0 {
		return addresses, nil
	}
	unlisted := fmt.Errorf("krb5.conf has no host as the kdc of realm %s", realm)
	if !conf.enabled("dns_lookup_kdc") {
		return nil, unlisted
	}
	_, records, err := k.resolver.LookupSRV(ctx, "kerberos", "tcp", realm+".")
	for _, record := range records {
		addresses = append(addresses, net.JoinHostPort(record.Target, strconv.Itoa(int(record.Port))))
	}
	if len(addresses) == 0 {
		return nil, errors.Join(fmt.Errorf("%w, nor has DNS", unlisted), err)
	}
	return addresses, nil
}

// kdcAddress adds the default port, and drops the protocol that Heimdal's files may name.
func kdcAddress(entry string) string {
	entry = entry[strings.Index(entry, "/")+1:]
	if _, _, err := net.SplitHostPort(entry); err == nil {
		return entry
	}
	return net.JoinHostPort(strings.Trim(entry, "[]"), "88")
}

func (k *kdcs) roundTrip(ctx context.Context, address string, request []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, k.timeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
	defer stop()

	framed := append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...)
	if _, err := conn.Write(framed); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxReplySize {
		return nil, errors.New("its reply is not Kerberos")
	}
	reply := make([]byte, size)
	_, err = io.ReadFull(conn, reply)
	return reply, err
}
