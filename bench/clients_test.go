package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

// workers each take and release one lease on NAMES, again and again for SECONDS, and print their pairs a second.
var workers = []struct {
	name    string
	command []string
}{
	{"Python", []string{"python3", "-B", "-c", `
import json, os, sys, time
sys.path.insert(0, "../clients/python")
import dibs
locks, names = dibs.Client(os.environ["URL"], os.environ["TOKEN"]), json.loads(os.environ["NAMES"])
pairs, began = 0, time.monotonic()
while time.monotonic() - began < float(os.environ["SECONDS"]):
    with locks.lock(names):
        pairs += 1
print(pairs / (time.monotonic() - began))`}},
	{"Node", []string{"node", "--input-type=module", "-e", `
import { Client } from "../clients/js/dibs.js";
const locks = new Client({ service: process.env.URL, token: process.env.TOKEN }), names = JSON.parse(process.env.NAMES);
await locks.withLock(names, () => {}); // Node loads its HTTP client on first use
let pairs = 0;
const began = performance.now();
while (performance.now() - began < 1000 * process.env.SECONDS) await locks.withLock(names, () => pairs++);
console.log(1000 * pairs / (performance.now() - began));`}},
	{"PHP", []string{"php", "-r", `
spl_autoload_register(fn ($class) => require '../clients/php/src/' . strtr(substr($class, 5), '\\', '/') . '.php');
[$locks, $names] = [new Dibs\Client(getenv('URL'), getenv('SECRET')), json_decode(getenv('NAMES'))];
for ($pairs = 0, $began = microtime(true); microtime(true) - $began < getenv('SECONDS'); $pairs++) {
    $locks->withLock($names, fn () => null);
}
echo $pairs / (microtime(true) - $began);`}},
}

// plainRate is that of a worker which only makes the two requests.
func plainRate(addr, token string, names []string) float64 {
	post := func(verb string, body any) (lease struct{ Lease string }) {
		request := must(http.NewRequest(http.MethodPost, "http://"+addr+"/v1/"+verb, bytes.NewReader(must(json.Marshal(body)))))
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		must(0, err)
		defer func() { _ = response.Body.Close() }()
		if response.StatusCode != http.StatusOK {
			panic(verb + ": " + response.Status)
		}
		must(0, json.NewDecoder(response.Body).Decode(&lease))
		return lease
	}
	pairs, began := 0, time.Now()
	for ; time.Since(began) < *length; pairs++ {
		post("release", map[string]any{"names": names, "lease": post("acquire", map[string]any{"names": names}).Lease})
	}
	return float64(pairs) / time.Since(began).Seconds()
}

func BenchmarkClients(b *testing.B) {
	addr, token := build(b, "..").serve(b)
	rows := [][]string{{"The two requests alone, from Go"}}
	for _, w := range workers {
		rows = append(rows, []string{w.name})
	}
	for _, size := range []int{1, 100} {
		var names []string
		for i := range size {
			names = append(names, fmt.Sprint("stock/", i))
		}
		measurements := []func() float64{func() float64 { return plainRate(addr, token, names) }}
		for _, w := range workers {
			measurements = append(measurements, func() float64 {
				cmd := exec.Command(w.command[0], w.command[1:]...)
				cmd.Env = append(os.Environ(), "URL=http://"+addr, "TOKEN="+token, "SECRET="+secret,
					"NAMES="+string(must(json.Marshal(names))), fmt.Sprint("SECONDS=", length.Seconds()))
				cmd.Stderr = os.Stderr
				return must(strconv.ParseFloat(strings.TrimSpace(string(must(cmd.Output()))), 64))
			})
		}
		rates := inTurn(*rounds, measurements...)
		for i, rate := range rates {
			rows[i] = append(rows[i], count(rate), times(rate/rates[0]))
		}
	}
	t := newTable("One worker", "One name, pairs a second", "× the requests alone", "100 names", "× the requests alone")
	for _, row := range rows {
		t.add(row...)
	}
	publish(b, "clients", t)
}
