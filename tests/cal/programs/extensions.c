/* Each kind of argument that crosses the bridge: arrays, structures, callbacks, buffers and functions. */
#include "common.h"
#include <cal_ext_counter.h>
#include <stddef.h>

#define FIND(type, name, extension) \
    type name;                      \
    OK(calExtGetProc((CALextproc *)&name, extension, #name))

static char listing[8192];
static void collect(const char *line) { strcat(listing, line); }

static void own_memory_and_corners(void)
{
    static float mine[64];
    Kernel kernel = loaded(compiled("il_ps_2_0\ndcl_input_generic_interp(linear) v1\ndcl_output_generic o0\nmov o0, v1\nend\n"));
    CALdomain domain = {1, 0, 2, 1};
    CALdomainparam params;
    CALresource res;
    CALevent event;
    FIND(PFNCALRESCREATE1D, calResCreate1D, CAL_EXT_RES_CREATE);
    FIND(PFNCALCTXRUNPROGRAMPARAMS, calCtxRunProgramParams, CAL_EXT_DOMAIN_PARAMS);
    OK(calResCreate1D(&res, dev, mine, 64, CAL_FORMAT_FLOAT_1, sizeof mine, 0));
    bind_to(kernel, "o0", res);
    memset(&params, 0, sizeof params);
    params.param1.lr.x = 8;
    OK(calCtxRunProgramParams(&event, kernel.ctx, kernel.func, &domain, &params));
    REQUIRE(mine[0] == 0 && mine[1] == 2 && mine[2] == 6 && mine[3] == 0);
}

static void samplers_and_counters(void)
{
    Kernel kernel = loaded(compiled(SQUARE));
    CALresource out = ramp(3, 1, 0);
    float border[4] = {9, 9, 9, 9}, back[4], wrap = CAL_SAMPLER_WRAP_CLAMP_TO_BORDER, idle;
    int repeat = CAL_SAMPLER_WRAP_MIRRORED_REPEAT;
    CALcounter counter;
    CALname s0;
    FIND(PFNCALSETSAMPLERPARAMS, calCtxSetSamplerParams, CAL_EXT_SAMPLER_PARAM);
    FIND(PFNCALGETSAMPLERPARAMS, calCtxGetSamplerParams, CAL_EXT_SAMPLER_PARAM);
    FIND(PFNCALCTXCREATECOUNTER, calCtxCreateCounter, CAL_EXT_COUNTERS);
    FIND(PFNCALCTXBEGINCOUNTER, calCtxBeginCounter, CAL_EXT_COUNTERS);
    FIND(PFNCALCTXENDCOUNTER, calCtxEndCounter, CAL_EXT_COUNTERS);
    FIND(PFNCALCTXGETCOUNTER, calCtxGetCounter, CAL_EXT_COUNTERS);
    bind_to(kernel, "i0", ramp(1, 1, 2));
    bind_to(kernel, "o0", out);
    OK(calCtxCreateCounter(&counter, kernel.ctx, CAL_COUNTER_IDLE));
    OK(calCtxBeginCounter(kernel.ctx, counter));
    run(kernel, 3, 1);
    OK(calCtxEndCounter(kernel.ctx, counter));
    OK(calCtxGetCounter(&idle, kernel.ctx, counter));
    REQUIRE(element(out, 2, 0) == 4 && idle >= 0 && idle < 1);

    OK(calModuleGetName(&s0, kernel.ctx, kernel.module, "s0"));
    OK(calCtxSetSamplerParams(kernel.ctx, s0, CAL_SAMPLER_PARAM_WRAP_S, &wrap));
    OK(calCtxSetSamplerParams(kernel.ctx, s0, CAL_SAMPLER_PARAM_BORDER_COLOR, border));
    OK(calCtxGetSamplerParams(kernel.ctx, s0, CAL_SAMPLER_PARAM_BORDER_COLOR, back));
    run(kernel, 3, 1);
    REQUIRE(element(out, 2, 0) == 81 && back[3] == 9);
    OK(calCtxSetSamplerParams(kernel.ctx, s0, CAL_SAMPLER_PARAM_WRAP_T, &repeat));
    OK(calCtxSetSamplerParams(kernel.ctx, s0, CAL_SAMPLER_PARAM_DEFAULT, NULL));
    run(kernel, 3, 1);
    REQUIRE(element(out, 2, 0) == 4);
}

static void grids_from_a_saved_listing(void)
{
    static char saved[16384];
    CALimage image = compiled("il_cs_2_0\ndcl_num_thread_per_group 2\ndcl_literal l0, 1.0, 1.0, 1.0, 1.0\n"
                              "add r0, g[vAbsTidFlat.x], l0\nmov g[vAbsTidFlat.x], r0\nend\n");
    CALprogramGrid grids[2] = {{0, {2, 1, 1}, {2, 1, 1}, 0}, {0, {2, 1, 1}, {1, 1, 1}, 0}};
    CALprogramGridArray array = {grids, 2, 0};
    CALresource res = ramp(16, 1, 0);
    CALobject object;
    CALfuncInfo info;
    CALevent event;
    CALuint size;
    Kernel kernel;
    calclDisassembleImage(image, collect);
    OK(calclAssembleObject(&object, CAL_PROGRAM_TYPE_CS, listing, CAL_TARGET_CYPRESS));
    OK(calclLink(&image, &object, 1));
    OK(calclImageGetSize(&size, image));
    GIVES(INVALID_PARAMETER, calclImageWrite(saved, size - 1, image));
    OK(calclImageWrite(saved, sizeof saved, image));
    OK(calImageRead(&image, saved, size));
    kernel = loaded(image);
    OK(calModuleGetFuncInfo(&info, kernel.ctx, kernel.module, kernel.func));
    REQUIRE(info.numThreadPerGroup == 2 && info.wavefrontSize == 64);
    bind_to(kernel, "g[]", res);
    grids[0].func = grids[1].func = kernel.func;
    OK(calCtxRunProgramGridArray(&event, kernel.ctx, &array));
    REQUIRE(element(res, 4, 0) == 4 + 2 && element(res, 15, 0) == 15 + 1);
}

static void an_older_structure(void)
{
    CALdeviceattribs attribs;
    attribs.struct_size = offsetof(CALdeviceattribs, numberOfSIMD);
    attribs.numberOfSIMD = 12345;
    OK(calDeviceGetAttribs(&attribs, 0));
    REQUIRE(attribs.wavefrontSize == 64 && attribs.numberOfSIMD == 12345);
}

int main(void)
{
    start();
    own_memory_and_corners();
    samplers_and_counters();
    grids_from_a_saved_listing();
    an_older_structure();
    puts("done");
    return 0;
}
