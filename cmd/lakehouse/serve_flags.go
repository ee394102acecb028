package main

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/config/configtls"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/alerting"
)

type serveFlags struct {
	*apiFlags
	readerFiles       access.Files
	certFile, keyFile string
	alertmanagers     []string
}

func addServeFlags(c *cobra.Command) *serveFlags {
	f := &serveFlags{apiFlags: addAPIFlags(c)}
	flags := c.Flags()
	flags.StringVar(&f.Guard.Listen, "listen", "127.0.0.1:8891", "the address to listen on")
	flags.StringArrayVar(&f.Guard.Hosts, "allowed-host", nil, "a further name that clients call it by; may be repeated")
	flags.StringVar(&f.readerFiles.Access, "access", "",
		"a YAML file of readers, each with its secret and what it may read")
	flags.StringVar(&f.readerFiles.Tokens, "token-file", "", "a file with a bearer token on each line")
	flags.StringVar(&f.readerFiles.Users, "basic-auth-file", "", "a file with USER:PASSWORD on each line")
	flags.StringVar(&f.certFile, "tls-cert", "", "a PEM file with the certificate, which turns TLS on")
	flags.StringVar(&f.keyFile, "tls-key", "", "a PEM file with its private key")
	flags.StringArrayVar(&f.Alerting.Rules, "rules", nil,
		"a file of Prometheus's alerting rules, or a pattern of files; may be repeated")
	flags.StringArrayVar(&f.Alerting.LogRules, "log-rules", nil,
		"a file like those of --rules, with expressions in LogQL; may be repeated")
	flags.StringArrayVar(&f.alertmanagers, "alertmanager", nil,
		"the URL of an Alertmanager to send alerts to; may be repeated")
	flags.Var((*age)(&f.Alerting.SilenceAfter), "silence-after",
		"how long rules wait for a collector that has gone quiet; 0s means six times --latency-offset")
	return f
}

// check also reads the files that the flags name.
func (f *serveFlags) check(ctx context.Context) (err error) {
	if err := f.checkLimits(); err != nil {
		return err
	}
	if _, _, err := net.SplitHostPort(f.Guard.Listen); err != nil {
		return misuse("--listen takes HOST:PORT, such as 127.0.0.1:8891, not %q", f.Guard.Listen)
	}
	for _, path := range []*string{&f.readerFiles.Access, &f.readerFiles.Tokens, &f.readerFiles.Users} {
		*path = expandHome(*path)
	}
	if f.Readers, err = f.readerFiles.Read(); err != nil {
		return err
	}
	if err := f.CheckReaders(f.Readers); err != nil {
		return usageError{err}
	}
	if err := f.checkAlerting(); err != nil {
		return err
	}
	f.TLS, err = f.loadTLS(ctx)
	return err
}

func (f *serveFlags) checkAlerting() error {
	if len(f.alertmanagers) > 0 && !f.Alerting.HasRules() {
		return misuse("--alertmanager needs --rules or --log-rules")
	}
	for i, text := range f.alertmanagers {
		url, err := alerting.ParseAlertmanager(text)
		if err != nil {
			return misuse("URL %d of --alertmanager: %w", i+1, err)
		}
		f.Alerting.Alertmanagers = append(f.Alerting.Alertmanagers, url)
	}
	for _, paths := range [][]string{f.Alerting.Rules, f.Alerting.LogRules} {
		for i, path := range paths {
			paths[i] = expandHome(path)
		}
	}
	return nil
}

// loadTLS returns nil if TLS is off. A renewed certificate is picked up within a minute.
func (f *serveFlags) loadTLS(ctx context.Context) (*tls.Config, error) {
	if (f.certFile == "") != (f.keyFile == "") {
		return nil, misuse("--tls-cert and --tls-key go together")
	}
	if f.certFile == "" {
		return nil, nil
	}
	files := configtls.Config{CertFile: f.certFile, KeyFile: f.keyFile, ReloadInterval: time.Minute}
	return configtls.ServerConfig{Config: files}.LoadTLSConfig(ctx)
}
