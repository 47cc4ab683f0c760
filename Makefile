MODULES := $(dir $(wildcard go.mod */go.mod))
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# Under make, a test that lacks a program fails where it would otherwise be skipped.
export DIBS_TEST_NO_SKIP := 1

.PHONY: test quick lint chaos sim sim-rules compat fuzz bench dist test-tools lint-tools

# Most tests wait on a clock or a server, so more run at once than there are cores. Those that time
# failovers have the machine to themselves. All packages are compiled first, on every core. The linter does the vetting.
GOTEST := test -race -vet off -count 1 -parallel 8 -timeout 15m
test: test-tools
	@set -e; for module in $(MODULES); do go -C $$module list -race -export -deps -test ./... >/dev/null; done
	go $(GOTEST) -p 2 $$(go list ./... | grep -Ev '/(chaos|scenario)$$')
	@set -e; for module in $(filter-out ./,$(MODULES)); do (set -x; go -C $$module $(GOTEST) -p 2 ./...); done
	go $(GOTEST) -p 1 ./internal/testing/chaos ./internal/testing/scenario

# The library, the script against its model, and the simulation, without the race detector.
quick:
	@scripts/install.sh redis-server
	env -u DIBS_TEST_NO_SKIP go test -parallel 16 . ./internal/authority ./internal/script ./internal/store ./internal/tenure ./internal/testing/sim

test-tools:
	@scripts/install.sh cc redis-server php php-redis php-curl php-symfony-lock php-laravel-framework chromium npm openssl nginx haproxy promtool python3 composer flit zip unzip
	@scripts/install.sh firefox php-sqlite3 $(if $(filter Linux,$(shell uname)),WebKitWebDriver xvfb-run xauth)
	@$(MAKE) -s clients/js/node_modules

clients/js/node_modules: clients/js/package-lock.json
	cd clients/js && npm ci --no-audit --no-fund
	@touch $@

lint-tools:
	@scripts/install.sh cc golangci-lint luacheck shellcheck npm phpcs composer ruff mypy
	@$(MAKE) -s clients/js/node_modules

# With -race the linter finds the packages that the tests have compiled.
lint: lint-tools
	@set -e; for module in $(MODULES); do (set -x; cd $$module; GOFLAGS="$$GOFLAGS -race" golangci-lint run ./...); done
	go run -race ./internal/script/print | luacheck --no-color -q - internal/script/lua/permissions.lua internal/script/testdata internal/catalog internal/migrate
	shellcheck .ci/run scripts/*.sh
	cd clients/js && npm run lint
	phpcs -q testdata/*.php examples/editpage/*.php --standard=PSR12 -n
	cd clients/php && COMPOSER_ALLOW_SUPERUSER=1 composer validate --strict && phpcs
	cd clients/python && ruff check -n . && ruff format -n --check . && mypy --cache-dir /dev/null

chaos:
	@scripts/install.sh redis-server
	go test ./internal/testing/chaos -run PromisesHold -count 1 -v -parallel 6 -timeout 90m -chaos.long

# A round uses one core, so four processes share the work, each with seeds of its own.
SEED := $(shell date +%s)
sim:
	go test -c -o .tools/sim.test ./internal/testing/sim
	printf '%s\n' $(SEED)000 $(SEED)250 $(SEED)500 $(SEED)750 | GOMAXPROCS=1 GOGC=400 xargs -P 4 -n 1 \
		.tools/sim.test -sim.steps 12 -sim.operations 2500000 -sim.faults 2500 -sim.seed

sim-rules:
	go run ./internal/testing/sim/rules

compat: test-tools
	scripts/compat.sh

fuzz:
	@scripts/install.sh redis-server
	set -e; for target in StoredValue Name Request; do \
		go test ./internal/store -run '^$$' -fuzz Fuzz$$target -fuzztime 1m -fuzzminimizetime 1s; done

bench:
	@scripts/install.sh redis-server python3 npm php php-curl
	go -C bench test -run '^$$' -bench . -benchtime 1x -timeout 40m -update

dist:
	@scripts/install.sh zip shasum npm composer flit
	scripts/dist.sh
