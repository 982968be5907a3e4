package sandbox

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// TLSFiles is what a program needs to reach a cluster that has mutual TLS.
type TLSFiles struct {
	CACert, ClientCert, ClientKey string
	// ServerName is Nomad's own name for its servers. Their certificate also
	// holds localhost and 127.0.0.1.
	ServerName string
}

type keyPair struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

func (c *Cluster) writeCertificates() error {
	c.TLS = &TLSFiles{
		CACert:     c.path("ca.pem"),
		ClientCert: c.path("cli.pem"),
		ClientKey:  c.path("cli-key.pem"),
		ServerName: "server." + c.Region + ".nomad",
	}
	ca, err := c.issueCertificate("ca", nil, &x509.Certificate{
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	})
	if err != nil {
		return err
	}
	_, agentErr := c.issueCertificate("agent", ca, &x509.Certificate{
		DNSNames:    []string{c.TLS.ServerName, "client." + c.Region + ".nomad", "localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	})
	_, cliErr := c.issueCertificate("cli", ca, &x509.Certificate{
		DNSNames:    []string{"cli." + c.Region + ".nomad"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	return errors.Join(agentErr, cliErr)
}

// issueCertificate writes NAME.pem and NAME-key.pem. With no signer the certificate signs itself.
func (c *Cluster) issueCertificate(name string, signer *keyPair, cert *x509.Certificate) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	cert.Subject = pkix.Name{CommonName: "drover sandbox " + name}
	cert.NotBefore = time.Now().Add(-time.Hour)
	cert.NotAfter = time.Now().AddDate(0, 1, 0)
	cert.KeyUsage |= x509.KeyUsageDigitalSignature
	pair := &keyPair{cert: cert, key: key}
	signer = cmp.Or(signer, pair)

	certDER, err := x509.CreateCertificate(rand.Reader, cert, signer.cert, key.Public(), signer.key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return pair, errors.Join(
		writeAgentFile(c.path(name+".pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})),
		writeAgentFile(c.path(name+"-key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
	)
}
