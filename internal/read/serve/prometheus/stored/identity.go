package stored

import (
	"fmt"
	"maps"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// usualResourceLabels are the attributes of a resource that are always labels of its series.
var usualResourceLabels = []string{
	"service.name", "service.namespace", "service.version", "deployment.environment", "deployment.environment.name",
	"host.name", "container.name", "k8s.cluster.name", "k8s.namespace.name", "k8s.node.name",
	"k8s.deployment.name", "k8s.statefulset.name", "k8s.daemonset.name", "k8s.cronjob.name", "k8s.job.name",
	"k8s.pod.name", "k8s.container.name",
}

const (
	serviceName, serviceNamespace, serviceInstance = "service.name", "service.namespace", "service.instance.id"
	// resourceID is the label with a resource's hash, where instance is taken.
	resourceID = "otel_resource_id"
)

// identify changes a request so that the translator gives different labels to the points of different resources
// or scopes. A hash of all their attributes does that, since a label must not depend on what else a query reads.
func identify(r *request.Request) {
	var at request.Record
	var hash string // empty if job and instance say all of the resource
	var hasJob, hasInstance bool
	at.Walk(r, func() bool {
		if resource := at.Resource.Attributes(); at.Changed <= request.ResourceLevel {
			hash = hashOfResource(resource)
			hasJob, hasInstance = has(resource, serviceName), has(resource, serviceInstance)
			keepApart(resource, hasJob, hasInstance || hash != "")
			putHash(resource, hash, hasInstance)
		}
		if at.Changed <= request.ScopeLevel {
			identifyScope(at.Scope, at.ScopeSchemaURL)
		}
		keepApart(at.Attributes, hasJob, hasInstance)
		putHash(at.Attributes, hash, hasInstance)
		at.Changed = request.RecordLevel
		return true
	})
}

func has(attributes pcommon.Map, key string) bool {
	value, isSet := attributes.Get(key)
	return isSet && value.AsString() != ""
}

func hashOfResource(attributes pcommon.Map) string {
	for key := range attributes.All() {
		if key != serviceName && key != serviceNamespace && key != serviceInstance {
			return hashOf(attributes)
		}
	}
	return ""
}

// hashOf does not depend on the order of the attributes.
func hashOf(attributes pcommon.Map) string {
	values, hash := maps.Collect(attributes.All()), xxh3.New()
	for _, key := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(hash, "%q%d%q", key, values[key].Type(), values[key].AsString())
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// keepApart renames the attributes that the resource's job and instance would overwrite, as a scrape does.
func keepApart(attributes pcommon.Map, job, instance bool) {
	for name, isTaken := range map[string]bool{model.JobLabel: job, model.InstanceLabel: instance} {
		if value, isSet := attributes.Get(name); isSet && isTaken {
			attributes.PutStr(model.ExportedLabelPrefix+name, value.AsString())
			attributes.Remove(name)
		}
	}
}

func putHash(attributes pcommon.Map, hash string, hasInstance bool) {
	switch {
	case hash == "":
	case hasInstance || has(attributes, model.InstanceLabel):
		attributes.PutStr(resourceID, hash)
	default:
		attributes.PutStr(model.InstanceLabel, hash)
	}
}

func identifyScope(scope pcommon.InstrumentationScope, schemaURL string) {
	if scope.Attributes().Len() > 0 { // Their own labels can collide.
		scope.Attributes().PutStr("hash", hashOf(scope.Attributes()))
	}
	// The translator says nothing of a scope that has no name.
	if scope.Name() == "" && (scope.Version() != "" || schemaURL != "" || scope.Attributes().Len() > 0) {
		scope.SetName("unknown")
	}
}
