package cli

import (
	"os"
	"path/filepath"
	"strings"
	"time"
	_ "time/tzdata" // many containers have no zone files

	"github.com/spf13/pflag"
)

// scheduleZone gives the zone of --tz, of CRON_TZ, or of this process. The library checks the last.
func scheduleZone(f *pflag.FlagSet) (*time.Location, error) {
	source, name := "CRON_TZ", os.Getenv("CRON_TZ")
	if f.Changed("tz") {
		source, name = "tz", f.Lookup("tz").Value.String()
	} else if name == "" {
		return time.Local, nil
	}
	zone, err := loadZone(strings.TrimPrefix(name, ":"))
	if err != nil || name == "" {
		return nil, invalid(source, "the time zone %q cannot be loaded; use a name such as Europe/Berlin", name)
	}
	return zone, nil
}

// loadZone takes a name or the path of a zone file, as TZ does.
func loadZone(name string) (*time.Location, error) {
	if !filepath.IsAbs(name) {
		return time.LoadLocation(name)
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return time.LoadLocationFromTZData(name, data)
}
