/* Four threads, each with a context of its own, compile and launch at once. The first of them starts CAL. */
#include "common.h"
#include <pthread.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;

static void *work(void *given)
{
    float *value = (float *)given;
    CALresource out;
    Kernel kernel;
    int launch;
    pthread_once(&once, start);
    kernel = loaded(compiled(SQUARE));
    bind_to(kernel, "i0", ramp(70, 3, *value));
    bind_to(kernel, "o0", out = ramp(70, 3, 0));
    for (launch = 0; launch < 50; launch++)
        run(kernel, 70, 3);
    *value = element(out, 0, 2);
    return NULL;
}

int main(void)
{
    pthread_t threads[4];
    float values[4] = {1, 2, 3, 4};
    int k;
    for (k = 0; k < 4; k++)
        pthread_create(&threads[k], NULL, work, &values[k]);
    for (k = 0; k < 4; k++) {
        pthread_join(threads[k], NULL);
        printf("%.0f\n", values[k]);
    }
    OK(calShutdown());
    return 0;
}
