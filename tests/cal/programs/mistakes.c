/* Makes one mistake after another, and then shows that it can still get a result. */
#include "common.h"

#define SAYS(text) REQUIRE(strstr(calGetErrorString(), text))

int main(void)
{
    CALuint count = 7, pitch;
    CALdomain domain = {0, 0, 4, 2}, outside = {1, 0, 4, 2};
    CALdeviceattribs attribs;
    CALobject object;
    CALimage image;
    CALresource in, out, gone;
    CALevent event = 7;
    CALname name;
    CALmem mem;
    void *data;
    Kernel kernel, other;

    GIVES(NOT_INITIALIZED, calDeviceGetCount(&count));
    REQUIRE(count == 0);
    start();
    GIVES(ALREADY, calInit());
    GIVES(INVALID_PARAMETER, calDeviceGetCount(NULL));
    SAYS("count is a null pointer");
    GIVES(ERROR, calDeviceOpen(&count, 1));
    attribs.struct_size = 0;
    GIVES(INVALID_PARAMETER, calDeviceGetAttribs(&attribs, 0));

    GIVES(INVALID_PARAMETER, calclCompile(&object, CAL_LANGUAGE_IL, NULL, CAL_TARGET_770));
    GIVES(INVALID_PARAMETER, calclCompile(&object, CAL_LANGUAGE_IL, SQUARE, (CALtarget)99));
    GIVES(ERROR, calclCompile(&object, CAL_LANGUAGE_IL, "il_ps_2_0\nmool r0, r0\xff\nend\n", CAL_TARGET_770));
    REQUIRE(object == NULL && strstr(calclGetErrorString(), "line 2"));
    GIVES(BAD_HANDLE, calclLink(&image, &object, 1));
    GIVES(ERROR, calImageRead(&image, "\177ELF, but no more", 16));
    calclDisassembleImage(NULL, NULL);

    GIVES(INVALID_PARAMETER, calResAllocLocal2D(&in, dev, 0, 2, CAL_FORMAT_FLOAT_1, 0));
    GIVES(INVALID_PARAMETER, calResAllocLocal2D(&in, dev, 1 << 20, 2, CAL_FORMAT_FLOAT_1, 0));
    GIVES(INVALID_PARAMETER, calResAllocLocal2D(&in, dev, 4, 2, (CALformat)99, 0));
    GIVES(ERROR, calResAllocLocal2D(&in, dev, 16384, 16384, CAL_FORMAT_FLOAT_4, 0));
    GIVES(INVALID_PARAMETER, calResAllocRemote1D(&in, (CALdevice *)(size_t)dev, 1, 4, CAL_FORMAT_FLOAT_1, 0));
    in = ramp(4, 2, 1), out = ramp(4, 2, 0), gone = ramp(1, 1, 0);
    OK(calResFree(gone));
    GIVES(BAD_HANDLE, calResMap(&data, &pitch, gone, 0));
    REQUIRE(data == NULL && pitch == 0);

    image = compiled(SQUARE);
    kernel = loaded(image), other = loaded(image);
    GIVES(ERROR, calModuleGetName(&name, kernel.ctx, kernel.module, "i1"));
    SAYS("i0");
    mem = bind_to(kernel, "o0", out);
    GIVES(ERROR, calCtxRunProgram(&event, kernel.ctx, kernel.func, &domain));
    SAYS("nothing is bound to i0");
    REQUIRE(event == 0);
    bind_to(kernel, "i0", in);
    GIVES(BUSY, calResFree(in));

    OK(calModuleGetName(&name, other.ctx, other.module, "o0"));
    GIVES(BAD_HANDLE, calCtxSetMem(other.ctx, name, mem));
    SAYS("another context");
    GIVES(BAD_HANDLE, calCtxSetMem(other.ctx, name, out));
    GIVES(BAD_HANDLE, calCtxRunProgram(&event, other.ctx, kernel.func, &domain));
    GIVES(INVALID_PARAMETER, calCtxRunProgram(&event, kernel.ctx, kernel.func, NULL));
    GIVES(INVALID_PARAMETER, calCtxRunProgram(&event, kernel.ctx, kernel.func, &outside));
    SAYS("outside o0");

    OK(calCtxRunProgram(&event, kernel.ctx, kernel.func, &domain));
    GIVES(BAD_HANDLE, calCtxIsEventDone(other.ctx, event));
    OK(calResMap(&data, &pitch, in, 0));
    GIVES(ALREADY, calResMap(&data, &pitch, in, 0));
    GIVES(ERROR, calCtxRunProgram(&event, kernel.ctx, kernel.func, &domain));
    SAYS("still mapped");
    OK(calResUnmap(in));

    run(kernel, 4, 2);
    printf("%.0f\n", element(out, 3, 1));
    OK(calShutdown());
    GIVES(NOT_INITIALIZED, calResFree(in));
    return 0;
}
