// Loaded with LD_PRELOAD, this moves a process's time of day by the nanoseconds
// in the file that DIBS_TEST_CLOCK names. libfaketime would do, but it cannot
// start a server that is linked with jemalloc, as Debian's is.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static const int64_t second = 1000000000, none = 0;
static const volatile int64_t *offset = &none;

// The allocator may ask the time before the quicker way has been looked up.
static int ask_kernel(clockid_t clock, struct timespec *now) { return syscall(SYS_clock_gettime, clock, now); }
static int (*true_time)(clockid_t, struct timespec *) = ask_kernel;

__attribute__((constructor)) static void set_up(void) {
  true_time = dlsym(RTLD_NEXT, "clock_gettime");
  int file = open(getenv("DIBS_TEST_CLOCK"), O_RDONLY);
  void *mapped = mmap(NULL, sizeof *offset, PROT_READ, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED) abort();
  offset = mapped;
  close(file);
}

int clock_gettime(clockid_t clock, struct timespec *now) {
  if (true_time(clock, now) != 0) return -1;
  if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) {
    int64_t moved = now->tv_sec * second + now->tv_nsec + *offset;
    *now = (struct timespec){moved / second, moved % second};
  }
  return 0;
}

int gettimeofday(struct timeval *now, __attribute__((unused)) void *zone) {
  struct timespec exact;
  clock_gettime(CLOCK_REALTIME, &exact);
  *now = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
  return 0;
}

time_t time(time_t *now) {
  struct timespec exact;
  clock_gettime(CLOCK_REALTIME, &exact);
  if (now) *now = exact.tv_sec;
  return exact.tv_sec;
}
