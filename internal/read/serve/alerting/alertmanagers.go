package alerting

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	commonconfig "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/config"
	"github.com/prometheus/prometheus/discovery/targetgroup"
	"github.com/prometheus/prometheus/notifier"
)

// ParseAlertmanager reads the URL of one. Its error never repeats the text, which may hold a password.
func ParseAlertmanager(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
		u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Path, "@") {
		return nil, errors.New("it must have the form http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH], " +
			"with any special character in the password percent-encoded")
	}
	u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/api/v2/alerts")
	return u, nil
}

// alertmanagers has a queue for each, so that one that hangs delays no other.
type alertmanagers struct {
	*notifier.Manager
	abandon context.CancelFunc
	running sync.WaitGroup
}

const (
	// queueCapacity is in alerts. It must take all that fire at one moment.
	queueCapacity = 100_000
	// drainTime is how long a stop waits for the queues.
	drainTime = 2 * time.Second
)

// post is replaced by the tests that run in simulated time.
var post = (*http.Client).Do

func startAlertmanagers(urls []*url.URL, registry prometheus.Registerer, log *slog.Logger) (*alertmanagers, error) {
	stopping, abandon := context.WithCancel(context.Background())
	options := &notifier.Options{
		QueueCapacity: queueCapacity, DrainOnShutdown: true, Registerer: registry,
		Do: func(ctx context.Context, client *http.Client, request *http.Request) (*http.Response, error) {
			ctx, cancel := context.WithCancel(ctx)
			forget := context.AfterFunc(stopping, cancel)
			context.AfterFunc(ctx, func() { forget() })
			return post(client, request.WithContext(ctx))
		},
	}
	a := &alertmanagers{Manager: notifier.NewManager(options, model.UTF8Validation, log), abandon: abandon}
	var all config.Config
	hosts := map[*config.AlertmanagerConfig]string{}
	for _, u := range urls {
		one := configOf(u)
		all.AlertingConfig.AlertmanagerConfigs, hosts[one] = append(all.AlertingConfig.AlertmanagerConfigs, one), u.Host
	}
	if err := a.ApplyConfig(&all); err != nil {
		abandon()
		return nil, err
	}
	targets := map[string][]*targetgroup.Group{}
	for key, one := range all.AlertingConfig.AlertmanagerConfigs.ToMap() {
		target := model.LabelSet{model.AddressLabel: model.LabelValue(hosts[one])}
		targets[key] = []*targetgroup.Group{{Targets: []model.LabelSet{target}}}
	}
	discovered := make(chan map[string][]*targetgroup.Group)
	a.running.Go(func() { a.Run(discovered) })
	discovered <- targets
	discovered <- nil // Once this is taken, the targets are in place. An alert before that would be dropped.
	return a, nil
}

// configOf keeps the credentials out of the URL, which the notifier shows in its log and its metrics.
func configOf(u *url.URL) *config.AlertmanagerConfig {
	one := config.DefaultAlertmanagerConfig
	one.Scheme, one.PathPrefix = u.Scheme, u.Path
	// A redirect would turn the POST into a GET, which succeeds and pages nobody.
	one.HTTPClientConfig.FollowRedirects = false
	one.HTTPClientConfig.ProxyFromEnvironment = true
	if u.User != nil {
		password, _ := u.User.Password()
		one.HTTPClientConfig.BasicAuth = &commonconfig.BasicAuth{
			Username: u.User.Username(), Password: commonconfig.Secret(password),
		}
	}
	return &one
}

func (a *alertmanagers) close() {
	defer a.abandon()
	defer time.AfterFunc(drainTime, a.abandon).Stop()
	a.Stop()
	a.running.Wait()
}
