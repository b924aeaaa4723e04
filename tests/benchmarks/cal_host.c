/* Prints the seconds that CAL takes to start, and the best time for one launch of a kernel over SIDE x SIDE. */
#include "../cal/programs/common.h"
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char **words)
{
    int side = atoi(words[2]), rounds = atoi(words[3]), launches = atoi(words[4]), round, launch;
    double began = now(), best = 1e9;
    Kernel kernel;
    REQUIRE(count == 5);
    start();
    printf("%f\n", now() - began);
    kernel = loaded(compiled(words[1]));
    bind_to(kernel, "i0", ramp(side, side, 0));
    bind_to(kernel, "o0", ramp(side, side, 0));
    for (round = 0; round < rounds; round++) {
        began = now();
        for (launch = 0; launch < launches; launch++)
            run(kernel, side, side);
        if (now() - began < best)
            best = now() - began;
    }
    printf("%.9f\n", best / launches);
    return 0;
}
