// Package script is what one partition does: the Lua script that makes every change, its keys,
// and the encoding of its arguments and answers. docs/storage.md describes what it stores.
package script

import (
	"embed"
	"fmt"
	"regexp"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
)

// SweepStep is how many entries of the index one step of the sweep takes.
const SweepStep = 256

//go:embed lua
var sources embed.FS

var include = regexp.MustCompile(`(?m)^ *--#include (\S+)$`)

// Source gives lua/main.lua with the files that it includes, after the constants that Go has too.
var Source = sync.OnceValue(func() string {
	constants := fmt.Sprintf("local LIVENESS, LONGEST_PAUSE, MEMORABLE, HISTORY_AGE, HISTORY_ROOM, SWEEP_STEP = %d, %d, %d, %d, %d, %d\n",
		lock.Liveness.Milliseconds(), authority.LongestPause.Milliseconds(), lock.Memorable.Milliseconds(),
		lock.HistoryAge.Milliseconds(), lock.HistoryRoom, SweepStep)
	return constants + withIncludes("main.lua")
})

func withIncludes(name string) string {
	return include.ReplaceAllStringFunc(file(name), func(line string) string {
		return "do\n" + withIncludes(include.FindStringSubmatch(line)[1]) + "end"
	})
}

// Hash is the script's name for EVALSHA.
var Hash = sync.OnceValue(func() string { return redis.NewScript(Source()).Hash() })

func file(name string) string {
	source, err := sources.ReadFile("lua/" + name)
	if err != nil {
		panic(err) // the files are built in
	}
	return string(source)
}

// Lacking gives a command that answers with those of dibs's commands which the user may not run.
func Lacking(p *Partition) []any { return []any{"eval", file("permissions.lua"), 1, p.Guard} }
