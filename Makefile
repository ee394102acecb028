# `make build`, `make demo` and `make test` need only Go, make and a C compiler.

MODULE  := github.com/otel-lakehouse/lakehouse
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
STAMP   := -X $(MODULE)/internal/foundation/version.stamp=$(VERSION)
TOOLS   := build/tools
SOURCES := $(shell find *.go exporter extension internal -type f ! -name '*_test.go' ! -path '*/testdata/*') go.mod go.sum Makefile

# Every build shares one set of compiled packages. The command line needs cgo and the distro has none, so they
# would differ in package net, and in all that imports it. On Linux these tags give both the distro's resolver.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath
ifeq ($(shell go env GOOS),linux)
GOFLAGS += -tags=netgo,osusergo
endif

.PHONY: build kubernetes demo demo-page test race lint generate interop engines kafka counterparts paging promqltest install-check bench bench-life fuzz simulate soak upgrade dist clean

build: bin/otelcol-lakehouse bin/lakehouse

bin/otelcol-lakehouse: $(TOOLS)/builder builder-config.yaml $(SOURCES)
	@mkdir -p bin
	env dist.version=$(VERSION) $(TOOLS)/builder --config builder-config.yaml --ldflags '-s -w $(STAMP)'
	rm -f $@ && cp build/distro/otelcol-lakehouse $@

# ocb's `go mod tidy` also fetches what only the components' own tests need, and stops if one of those is missing.
# `tidy -e` goes on without them, and the compiler still reports whatever the program itself lacks.
K8S_BUILDER := env dist.version=$(VERSION) $(TOOLS)/builder --config builder-config-k8s.yaml
bin/otelcol-lakehouse-k8s: $(TOOLS)/builder builder-config-k8s.yaml $(SOURCES)
	@mkdir -p bin
	rm -rf build/distro-k8s
	$(K8S_BUILDER) --skip-compilation || go mod tidy -C build/distro-k8s -e
	$(K8S_BUILDER) --skip-generate --skip-get-modules --ldflags '-s -w $(STAMP)'
	rm -f $@ && cp build/distro-k8s/otelcol-lakehouse-k8s $@

kubernetes: bin/otelcol-lakehouse-k8s
	go test -C test -count=1 ./endtoend -run TestTheHelmValues -kubernetes

bin/lakehouse: $(SOURCES) $(wildcard cmd/lakehouse/*.go)
	go build -ldflags '-s -w $(STAMP)' -o $@ ./cmd/lakehouse

$(TOOLS)/builder $(TOOLS)/mdatagen: test/tools/go.mod
	go build -C test/tools -o ../../$@ go.opentelemetry.io/collector/cmd/$(@F)

$(TOOLS)/golangci-lint: test/tools/go.mod
	go build -C test/tools -o ../../$@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint

# These are built and then run, since `go run` would run them in test/ and not here.
.PHONY: $(TOOLS)/demo $(TOOLS)/bench
$(TOOLS)/demo $(TOOLS)/bench:
	@go build -C test -o ../$@ ./$(@F)

demo: build $(TOOLS)/demo
	@$(TOOLS)/demo

demo-page: build $(TOOLS)/demo
	@$(TOOLS)/demo -page

# test/ is a module of its own. Go's test cache does not watch files outside a
# module, such as bin/ and examples/, so its tests always run. Vetting is left to `make lint`.
# Its other packages serve other targets, and are slow to link. Fewer garbage collections speed up every step.
test: build
	GOGC=300 go test -short -vet=off ./...
	GOGC=300 go test -C test -short -vet=off -count=1 ./endtoend ./simulation ./stores

# Prometheus's scripts ask one query at a time, so they run by themselves, without the race detector.
SCRIPTS := TestPrometheussOwnScripts
promqltest:
	go test -vet=off ./internal/read/serve/prometheus -run $(SCRIPTS)

race: build
	go test -race -vet=off -timeout 30m -skip $(SCRIPTS) ./...
	go test -C test -race -vet=off -timeout 30m -count=1 ./...

lint: $(TOOLS)/golangci-lint
	go vet ./... && $(TOOLS)/golangci-lint run && go mod tidy -diff
	cd test && go vet ./... && ../$(TOOLS)/golangci-lint run && go mod tidy -diff
	test/interop/run lint

# mdatagen names its tests' package after the checkout's folder, so it sees that through a link.
generate: $(TOOLS)/mdatagen
	dir=$$(mktemp -d) && ln -s "$(CURDIR)" "$$dir/lakehouse" && $(TOOLS)/mdatagen "$$dir/lakehouse/metadata.yaml" && rm "$$dir/lakehouse" && rmdir "$$dir"
	go test ./cmd/lakehouse -run TestReferences -update

interop: build
	test/alerts/run
	test/interop/run test

kafka: build
	test/kafka/run

counterparts: build
	test/counterparts/run

paging: build
	test/counterparts/run-alertmanager

engines: build
	test/interop/run engines
	test/kafka/run

install-check: build
	scripts/install-check

# ARGS may name files of OTLP, or flags; see `make bench ARGS=-h`.
bench: build $(TOOLS)/bench
	$(TOOLS)/bench $(ARGS)
	$(MAKE) bench-life

# It is built and then run, so that it finds the files that ARGS names.
bench-life: build
	go test -C test -c -o ../$(TOOLS)/life ./bench
	$(TOOLS)/life -test.run TestWholeLife -test.timeout 0 -life $(ARGS)

# By default the fuzzer spends up to a minute on shrinking each new input, and tries nothing else meanwhile.
FUZZTIME ?= 10m
FUZZING  := -run - -fuzztime $(FUZZTIME) -fuzzminimizetime 1s
fuzz:
	go test ./internal/storage/journal -fuzz FuzzOpen $(FUZZING)
	go test ./internal/table/delta -fuzz FuzzEntry $(FUZZING)
	go test ./internal/table/delta -fuzz FuzzCheckpoint $(FUZZING)
	go test ./internal/table/delta -fuzz FuzzParseStats $(FUZZING)
	go test ./internal/table/digests -fuzz FuzzRuns $(FUZZING)
	go test ./internal/telemetry/otlpfile -fuzz FuzzRead $(FUZZING)
	go test ./internal/read/serve/logql -fuzz FuzzParse $(FUZZING)
	go test ./internal/columnar/index -fuzz FuzzLookUp $(FUZZING)
	go test ./internal/columnar/datafile -fuzz FuzzWriter $(FUZZING)
	go test ./internal/columnar/datafile/encoding -fuzz FuzzDecoder $(FUZZING)
	go test ./internal/columnar/datafile -fuzz FuzzDamagedFile $(FUZZING)

SCHEDULES ?= 20000
simulate:
	go test -C test ./simulation -timeout 0 -run 'TestSchedules|TestASeedReplays' -schedules $(SCHEDULES)

SOAK ?= 1h
soak: build
	test/soak/run $(SOAK)

RELEASE ?= 0bae9b3
upgrade: build
	test/upgrade/run $(RELEASE)

dist: build
	scripts/dist $(VERSION) '$(STAMP)'

clean:
	rm -rf bin build dist
