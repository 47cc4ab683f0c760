MODULES := $(dir $(wildcard go.mod */go.mod))
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# Under make, a test that lacks a program fails where it would otherwise be skipped.
export DIBS_TEST_NO_SKIP := 1

.PHONY: test lint

# Most tests wait on a clock or a server, so more run at once than there are cores.
test:
	@scripts/install.sh cc redis-server php php-redis php-curl chromium
	@set -e; for module in $(MODULES); do (set -x; go -C $$module test -race -count 1 -p 1 -parallel 8 ./...); done

lint:
	@scripts/install.sh golangci-lint luacheck
	@set -e; for module in $(MODULES); do (set -x; cd $$module; golangci-lint run ./...); done
	cat internal/store/lua/*.lua | luacheck --no-color - internal/link/*.lua internal/store/testdata/*.lua
