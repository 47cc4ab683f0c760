//go:build unix

package cli_test

import (
	"regexp"
	"strings"

	"github.com/dibs/dibs/internal/testing/testbed"
)

func (u *user) TestOneVariableSetsTheKeyPrefixEverywhere() {
	u.sh(`export DIBS_KEY_PREFIX=shop: DIBS_JSON=true; dibs claim $L --owner ada && dibs check $L --owner ada`).exits(0).prints(`"owner"`)
	u.equal("the keys under the prefix", len(u.server.Keys("shop:"+u.lock)), 1)
	u.withEnv("DIBS_KEY_PREFIX=shop:", "claim", u.lock, "--owner", "bob").exits(75)
	u.withEnv("DIBS_KEY_PREFIX=shop:", "claim", u.lock, "--owner", "bob", "--key-prefix", "other:").exits(0)
	u.withEnv("DIBS_KEY_PREFIX=", "claim", u.lock, "--owner", "bob").exits(0)
	u.equal("the keys with no prefix", len(u.server.Keys(u.lock)), 1)
}

func (u *user) TestEveryFlagOfServeHasAVariable() {
	help := u.withEnv("DIBS_REDIS=redis://:hunter2@127.0.0.1", "serve", "--help").exits(0).omits("hunter2").stdout.String()
	flags := regexp.MustCompile(`(?m)^ +--([a-z-]+).*`).FindAllStringSubmatch(help, -1)
	u.equal("flags are listed", len(flags) > 10, true)
	for _, flag := range flags {
		variable := "$DIBS_" + strings.ToUpper(strings.ReplaceAll(flag[1], "-", "_"))
		u.equal(flag[0]+" names its variable", strings.Contains(flag[0], variable), true)
	}
}

func (u *user) TestABadVariableIsNamed() {
	u.withEnv("DIBS_REPLICAS=two", "ls").exits(64).says("DIBS_REPLICAS", "whole number")
	u.withEnv("DIBS_ALLOW_EVICTION=please", "ls").exits(64).says("DIBS_ALLOW_EVICTION", "true or false")
	u.withEnv("DIBS_MAX_WAIT=long", "serve").exits(64).says("DIBS_MAX_WAIT", "duration")
	u.withEnv("DIBS_JSON=1", "ls", "--typo").exits(64).prints(`"invalid"`)
}

func (u *user) TestTLSVariablesLeaveAPlainRedisAlone() {
	u.withEnv("DIBS_TLS_CA=absent", "show", u.lock).exits(0)
}

func (u *user) TestTheRedisURLCanBeInAFile() {
	u.sh(`echo $DIBS_REDIS >url; unset DIBS_REDIS; DIBS_REDIS_FILE=url dibs claim $L --owner ada`).exits(0)
	u.dibs("check", u.lock, "--owner", "ada").exits(0)
	u.withEnv("DIBS_REDIS_FILE=url", "ls").exits(64).says("DIBS_REDIS_FILE", "unset one")
	u.withEnv("DIBS_REDIS_FILE=url", "show", u.lock, "--redis", u.url).exits(0)

	u.url = ""
	u.withEnv("DIBS_REDIS_FILE=redis://:hunter2@"+testbed.FreeAddr(u), "token", "--owner", "7").exits(64).says("DIBS_REDIS_FILE", "no such file").omits("hunter2")
	u.sh(`echo >empty; DIBS_REDIS_FILE=empty dibs token --owner 7`).exits(64).says("empty file")
}
