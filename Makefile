HELIX_VERSIONS ?= 1.3.2 1.4.3 2.0.1
LINT_VERSION := v2.15.0
LINT := bin/golangci-lint-$(LINT_VERSION)/golangci-lint
TAGS := interop,browser,mutation
# The tests in interop that need only ZooKeeper.
WITHOUT_HELIX := TestEmbeddedServerAgrees|TestMutualTLS|TestZooKeepersQuota

.PHONY: test race race-build vet lint mutation browser interop differential queries bench chaos chaos-queries chaos-store api

test:
	go test ./...

# The planner starts no goroutine, and its tests would take the longest here.
race:
	go test -race $$(go list ./... | grep -v '/planner$$')

# Compiles what "make race" needs, and runs nothing.
race-build:
	go list -race -test -export ./... >/dev/null

vet:
	go vet -tags $(TAGS) ./...

lint: $(LINT)
	$(LINT) run --allow-parallel-runners

$(LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

# Takes each rule that keeps data out of the planner, and expects its simulation to fail.
mutation:
	go test -tags mutation -count=1 -run WithoutEachRule ./internal/helix/planner

# Needs chromium on PATH.
browser:
	go test -tags browser -count=1 -run Browser ./observe/statuspage/

# Needs JDK 17 or later, Maven, Python 3.10 or later with venv, and MIT Kerberos with its KDC. The tests
# build interop/java and interop/pinot when they have changed.
interop:
	go test -tags interop -count=1 ./interop/internal/...
	go test -tags interop -count=1 ./interop/pinotrouting
	go test -tags interop -count=1 -timeout 20m ./interop/pinotquery
	go test -tags interop -count=1 ./interop/lease
	go test -tags interop -count=1 ./interop/secured
	go test -tags interop -count=1 -run Javas ./interop/restore
	go test -tags interop -count=1 -run '$(WITHOUT_HELIX)' ./interop/
	$(MAKE) --jobs --output-sync $(addprefix members-,$(HELIX_VERSIONS))
	set -e; for version in $(HELIX_VERSIONS); do \
		echo "Helix $$version"; \
		HELIX_VERSION=$$version go test -tags interop -count=1 ./interop/differential; \
	done

# The tests among one Helix release's members. They mostly wait, so the releases run side by side.
members-%:
	HELIX_VERSION=$* go test -tags interop -count=1 -timeout 15m -skip '$(WITHOUT_HELIX)' ./interop/

# Strand's controller beside Java's, on many generated clusters. It takes about twenty minutes.
DIFFERENTIAL := go test -tags interop -count=1 -timeout 1h -v -run AgainstJava ./interop/differential
differential:
	HELIX_VERSION=2.0.1 SEEDS=210 $(DIFFERENTIAL)
	HELIX_VERSION=1.4.3 SEEDS=55 $(DIFFERENTIAL)
	HELIX_VERSION=1.3.2 SEEDS=55 $(DIFFERENTIAL)

# Our broker beside Pinot's, on many generated queries. It takes about five minutes.
queries:
	SEEDS=10000 go test -tags interop -count=1 -timeout 1h -v -run 'Generated.*AgainstJava' ./interop/pinotquery

# Takes about half an hour, and wants the machine to itself.
bench:
	go test -p 1 -run '^$$' -bench 'Table|TenClusters' -count 3 ./routing ./federation
	go test -run '^$$' -bench 'Table/random/on_every_core' -count 3 -cpu 1,2 ./routing
	go run -tags interop ./interop/bench
	go run -tags interop ./interop/bench/broker

# A seed takes about a minute and a half on the rig of queries, and 45 seconds on that of
# the store. RIGS=store runs one alone.
RIGS ?= queries store
SEED ?= 1
SEEDS ?= 20
chaos:
	set -e; for rig in $(RIGS); do $(MAKE) chaos-$$rig; done

chaos-queries:
	go run -tags interop ./interop/chaos -seed $(SEED) -seeds $(SEEDS)

chaos-store:
	go run -tags interop ./interop/chaos/store -seed $(SEED) -seeds $(SEEDS)

# Adds to api.txt the names that the user docs newly show.
api:
	go test ./internal/promises -run DocsShow -update
