package store

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
)

//go:embed lua/*.lua
var sources embed.FS

//go:embed home.lua
var homeScript string

// prelude gives the script the constants that Go has too, and its loader of modules.
const prelude = `local LIVENESS, LONGEST_PAUSE, HISTORY_AGE, HISTORY_ROOM = %d, %d, %d, %d
local loaded, source = {batch = false, ledger = false, direct = false}, nil
local function use(name)
  local module = loaded[name]
  if not module then
    module = source(name)
    loaded[name] = module
  end
  return module
end
`

// hottest are the modules that most calls use, which are looked for first: the last of them first.
var hottest = []string{"lua/lock.lua", "lua/verbs.lua", "lua/direct.lua", "lua/ledger.lua", "lua/batch.lua", "lua/main.lua"}

// Script gives the script that makes every change: the files of lua/, each as a branch of
// one function, so that only those in use are built.
var Script = sync.OnceValue(func() string {
	var script strings.Builder
	fmt.Fprintf(&script, prelude, lock.Liveness.Milliseconds(), authority.LongestPause.Milliseconds(),
		lock.HistoryAge.Milliseconds(), lock.HistoryRoom)
	script.WriteString("function source(module_name)\n")
	files, _ := fs.Glob(sources, "lua/*.lua") // embedded files cannot fail to be read
	slices.SortStableFunc(files, func(a, b string) int { return slices.Index(hottest, b) - slices.Index(hottest, a) })
	for _, file := range files {
		source, _ := sources.ReadFile(file)
		fmt.Fprintf(&script, "if module_name == '%s' then\n%send\n", strings.TrimSuffix(path.Base(file), ".lua"), source)
	}
	script.WriteString("end\nreturn source('main')\n")
	return script.String()
})

var scriptHash = sync.OnceValue(func() string { return redis.NewScript(Script()).Hash() })
