/* Squares a ramp of WIDTH x HEIGHT, then the result, PASSES times in all, and prints the last element. */
#include "common.h"

int main(int count, char **words)
{
    CALuint width = atoi(words[1]), height = atoi(words[2]);
    int passes = atoi(words[3]), pass;
    CALresource both[2];
    Kernel kernel;
    REQUIRE(count == 4);
    start();
    kernel = loaded(compiled(SQUARE));
    both[0] = ramp(width, height, 0);
    both[1] = ramp(width, height, 0);
    for (pass = 0; pass < passes; pass++) {
        bind_to(kernel, "i0", both[pass % 2]);
        bind_to(kernel, "o0", both[1 - pass % 2]);
        run(kernel, width, height);
    }
    printf("%.0f\n", element(both[passes % 2], width - 1, height - 1));
    OK(calShutdown());
    return 0;
}
