/* Starts Python inside the program on the first call, and hands every call to bridge.py.
 *
 * Python's functions are found by name, all in its stable ABI, so that building needs none of its headers.
 * libraries.py puts before this text the paths, every function, `extension_functions` and `failed_result`.
 */
#include <dlfcn.h>
#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLOSING (-1)

static uintptr_t (*bridge)(int number, uintptr_t *arguments);
static pid_t starter;

static void close_session(void)
{
    if (getpid() != starter)
        return; /* A forked child, in which Python's lock may be held by a thread that is not there. */
    fflush(stdout); /* So that the summary comes last. */
    ilref_cal_call(CLOSING, NULL);
}

static void start_python(void)
{
    void *python = dlopen(LIBPYTHON, RTLD_NOW | RTLD_GLOBAL);
    if (!python) {
        fprintf(stderr, "ilref: %s\n", dlerror());
        return;
    }
#define PYTHON(name, result, ...) ((result (*)(__VA_ARGS__))dlsym(python, #name))
    char script[sizeof PACKAGE_FOLDER_HEX + sizeof FUNCTION_NAMES + 400];
    snprintf(script, sizeof script,
             "import os, signal, sys\n"
             "folder = os.fsdecode(bytes.fromhex('%s'))\n"
             "sys.path[:0] = [] if folder in sys.path else [folder]\n"
             "__import__('ilref.cal.c.bridge').cal.c.bridge.connect(%p, %p, '%s')\n",
             PACKAGE_FOLDER_HEX, (void *)&bridge, (void *)extension_functions, FUNCTION_NAMES);

    if (PYTHON(Py_IsInitialized, int, void)()) {
        int state = PYTHON(PyGILState_Ensure, int, void)();
        PYTHON(PyRun_SimpleString, int, const char *)(script);
        PYTHON(PyGILState_Release, void, int)(state);
        return;
    }
    /* Python takes over the locale and Ctrl-C as it starts. Both are the program's. */
    char *locale = strdup(setlocale(LC_CTYPE, NULL));
    struct sigaction interrupt;
    sigaction(SIGINT, NULL, &interrupt);
    PYTHON(Py_SetProgramName, void, void *)(PYTHON(Py_DecodeLocale, void *, const char *, void *)(EXECUTABLE, NULL));
    PYTHON(Py_InitializeEx, void, int)(0);
    PYTHON(PyRun_SimpleString, int, const char *)(script);
    PYTHON(PyEval_SaveThread, void *, void)();
    sigaction(SIGINT, &interrupt, NULL);
    setlocale(LC_CTYPE, locale);
    free(locale);
    starter = getpid();
    atexit(close_session);
}

/* A program that was built with -ffast-math flushes denormals, and that must not reach the simulator. */
uintptr_t ilref_cal_call(int number, uintptr_t *arguments)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    fenv_t own;
    fegetenv(&own);
    fesetenv(FE_DFL_ENV);
    pthread_once(&once, start_python);
    uintptr_t result = bridge ? bridge(number, arguments) : failed_result(number);
    fesetenv(&own);
    return result;
}
