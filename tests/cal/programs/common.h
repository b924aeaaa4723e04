/* What the test programs share. A call that gives the wrong code ends the program with its line. */
#include <cal.h>
#include <cal_ext.h>
#include <calcl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)                                                                                  \
    do {                                                                                                    \
        if (!(condition)) {                                                                                 \
            printf("line %d: %s\n%s\n%s\n", __LINE__, #condition, calGetErrorString(), calclGetErrorString()); \
            exit(99);                                                                                       \
        }                                                                                                   \
    } while (0)
#define GIVES(code, call) REQUIRE((call) == CAL_RESULT_##code)
#define OK(call) GIVES(OK, call)

static const char SQUARE[] =
    "il_ps_2_0\n"
    "dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__\n"
    "dcl_output_generic o0\n"
    "dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)\n"
    "sample_resource(0)_sampler(0) r0, vWinCoord0\n"
    "mul o0, r0, r0\n"
    "end\n";

typedef struct {
    CALcontext ctx;
    CALmodule module;
    CALfunc func;
} Kernel;

static CALdevice dev;

static inline void start(void)
{
    OK(calInit());
    OK(calDeviceOpen(&dev, 0));
}

static inline CALimage compiled(const char *source)
{
    CALdeviceinfo info;
    CALobject object;
    CALimage image;
    OK(calDeviceGetInfo(&info, 0));
    OK(calclCompile(&object, CAL_LANGUAGE_IL, source, info.target));
    OK(calclLink(&image, &object, 1));
    OK(calclFreeObject(object));
    return image;
}

static inline Kernel loaded(CALimage image)
{
    Kernel kernel;
    OK(calCtxCreate(&kernel.ctx, dev));
    OK(calModuleLoad(&kernel.module, kernel.ctx, image));
    OK(calModuleGetEntry(&kernel.func, kernel.ctx, kernel.module, "main"));
    return kernel;
}

static inline CALmem bind_to(Kernel kernel, const char *text, CALresource res)
{
    CALname name;
    CALmem mem;
    OK(calModuleGetName(&name, kernel.ctx, kernel.module, text));
    OK(calCtxGetMem(&mem, kernel.ctx, res));
    OK(calCtxSetMem(kernel.ctx, name, mem));
    return mem;
}

/* Element (x, y) holds first + x + y. */
static inline CALresource ramp(CALuint width, CALuint height, float first)
{
    CALresource res;
    CALuint pitch, x, y;
    float *data;
    OK(calResAllocLocal2D(&res, dev, width, height, CAL_FORMAT_FLOAT_1, 0));
    OK(calResMap((CALvoid **)&data, &pitch, res, 0));
    for (y = 0; y < height; y++)
        for (x = 0; x < width; x++)
            data[y * pitch + x] = first + (float)(x + y);
    OK(calResUnmap(res));
    return res;
}

static inline float element(CALresource res, CALuint x, CALuint y)
{
    CALuint pitch;
    float *data, value;
    OK(calResMap((CALvoid **)&data, &pitch, res, 0));
    value = data[y * pitch + x];
    OK(calResUnmap(res));
    return value;
}

static inline void run(Kernel kernel, CALuint width, CALuint height)
{
    CALdomain domain = {0, 0, width, height};
    CALevent event;
    OK(calCtxRunProgram(&event, kernel.ctx, kernel.func, &domain));
    OK(calCtxIsEventDone(kernel.ctx, event));
}
