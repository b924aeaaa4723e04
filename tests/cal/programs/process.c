/* What is the program's stays the program's: its arguments, streams, locale, rounding, signals and status. */
#include "common.h"
#include <fenv.h>
#include <locale.h>
#include <signal.h>

int main(int count, char **words)
{
    char line[80];
    CALresource out;
    Kernel kernel;
    int k;
    fesetround(FE_UPWARD);
    start();
    kernel = loaded(compiled(SQUARE));
    bind_to(kernel, "i0", ramp(1, 1, 4097));
    bind_to(kernel, "o0", out = ramp(1, 1, 0));
    run(kernel, 1, 1);
    /* 4097 squared lies halfway between two floats, and the even one is below. */
    REQUIRE(element(out, 0, 0) == 16785408 && fegetround() == FE_UPWARD);
    REQUIRE(strcmp(setlocale(LC_CTYPE, NULL), "C") == 0);
    if (count == 2)
        raise(atoi(words[1]));
    for (k = 1; k < count; k++)
        puts(words[k]);
    fputs(fgets(line, sizeof line, stdin), stderr);
    return 42;
}
