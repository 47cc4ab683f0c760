package migrate

import (
	"embed"
	"fmt"

	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

//go:embed lua/*.lua
var sources embed.FS

// command makes a command on a key, which follows its name.
func command(name, key string, args ...any) *store.Direct {
	return &store.Direct{Slot: script.Slot(key), Args: append([]any{name, key}, args...)}
}

// eval makes a call of a script with one declared key. The scripts are short and seldom run, so they are sent whole.
func eval(name, key string, args ...any) *store.Direct {
	source, err := sources.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err) // the files are built in
	}
	return &store.Direct{Slot: script.Slot(key), Args: append([]any{"eval", source, 1, key}, args...)}
}

// anys gives the texts as the arguments of a command.
func anys(texts []string) []any {
	args := make([]any, len(texts))
	for i, text := range texts {
		args[i] = text
	}
	return args
}

// texts reads a reply that is a list.
func texts(reply any) []string {
	list, _ := reply.([]any)
	all := make([]string, len(list))
	for i, value := range list {
		all[i] = fmt.Sprint(value)
	}
	return all
}

// scanned reads the reply to SCAN and its like. The cursor is "0" at the end.
func scanned(c *store.Direct) (cursor string, found []string) {
	reply, _ := c.Reply.Slice()
	return fmt.Sprint(reply[0]), texts(reply[1])
}
