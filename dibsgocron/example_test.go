package dibsgocron_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/go-co-op/gocron/v2"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibsgocron"
	"github.com/dibs/dibs/embedded"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// trial gives a client of a store in this process, which stands in for Redis.
func trial() (locks *dibs.Client, stop func()) {
	store, err := embedded.Start()
	check(err)
	locks, err = dibs.Open(store.URL())
	check(err)
	return locks, func() { check(locks.Close()); check(store.Close()) }
}

func ExampleLocker_Task() {
	locks, stop := trial()
	defer stop()

	daily, err := dibsgocron.NewLocker(locks, 24*time.Hour)
	check(err)
	scheduler, err := gocron.NewScheduler()
	check(err)
	defer func() { check(scheduler.Shutdown()) }()

	ran := make(chan string, 1)
	backup := func(context.Context, int64) error {
		ran <- "backed up"
		return nil // after an error, a standby runs it again
	}
	_, err = scheduler.NewJob(gocron.CronJob("0 3 * * *", false), daily.Task("backup", backup), gocron.WithStartAt(gocron.WithStartImmediately()))
	check(err)
	scheduler.Start()
	fmt.Println(<-ran)
	// Output: backed up
}

func ExampleLocker() {
	locks, stop := trial()
	defer stop()

	daily, err := dibsgocron.NewLocker(locks, 24*time.Hour)
	check(err)
	scheduler, err := gocron.NewScheduler(gocron.WithSchedulerMonitor(dibsgocron.NewMonitor(daily)))
	check(err)
	defer func() { check(scheduler.Shutdown()) }()

	ran := make(chan string, 1)
	_, err = scheduler.NewJob(gocron.CronJob("0 3 * * *", false), gocron.NewTask(func() { ran <- "backed up" }),
		gocron.WithName("backup"), gocron.WithDistributedJobLocker(daily), gocron.WithStartAt(gocron.WithStartImmediately()))
	check(err)
	scheduler.Start()
	fmt.Println(<-ran)
	// Output: backed up
}

func ExampleElector() {
	locks, stop := trial()
	defer stop()

	elector := dibsgocron.NewElector(locks, "scheduler", 200*time.Millisecond)
	defer func() { check(elector.Close()) }()
	scheduler, err := gocron.NewScheduler(gocron.WithDistributedElector(elector))
	check(err)
	defer func() { check(scheduler.Shutdown()) }()

	ran := make(chan string, 100)
	_, err = scheduler.NewJob(gocron.DurationJob(100*time.Millisecond), gocron.NewTask(func() { ran <- "the leader ran it" }))
	check(err)
	scheduler.Start()
	fmt.Println(<-ran)
	// Output: the leader ran it
}
