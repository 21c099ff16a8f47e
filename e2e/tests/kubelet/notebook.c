/* A student's program: it says when it started, on which seat, with what limit and on what terms, and stays. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const char *seat = getenv("NVIDIA_VISIBLE_DEVICES");
    char terms[1024] = "none";
    FILE *file = fopen("/etc/schoolbell/terms", "r");
    if (file && !fgets(terms, sizeof terms, file)) terms[0] = '\0';
    const char **limit = dlsym(RTLD_DEFAULT, "limiter_limit");
    printf("%lld %s %s %s\n", now.tv_sec * 1000LL + now.tv_nsec / 1000000, seat ? seat : "none",
           limit ? *limit : "unlimited", terms);
    fflush(stdout);
    for (;;) pause();
}
