// Images: section 6.11.13 of OpenCL 1.1. The launch puts each image's size and format among the arguments.

#define SIZE(image) as_int4(__image("facts 0", image))
#define ORDER(image) __image("facts 1", image).w

// `format` is how the resource is declared. An array cannot say that it is normalised, so `read_imagef` does.
#define SAMPLE(format) (__sampler_bits(sampler).x & CLK_NORMALIZED_COORDS_TRUE \
    ? __image(format " normalized", image, sampler, coordinates(place)) \
    : __image(format " unnormalized", image, sampler, coordinates(place)))
#define READ_FLOATS as_float4(filled(SAMPLE("read unorm"), ORDER(image), as_uint(1.0f)))
#define READ_INTS as_int4(filled(SAMPLE("read sint"), ORDER(image), 1))
#define READ_UINTS filled(SAMPLE("read uint"), ORDER(image), 1)

#pragma scalar
static float4 coordinates(float2 place) { return place.xyxy; }
static float4 coordinates(float4 place) { return place; }
static float4 coordinates(int2 place) { return (convert_float2(place) + 0.5f).xyxy; }
static float4 coordinates(int4 place) { return convert_float4(place) + 0.5f; }

// The hardware repeats a lone channel, where OpenCL wants zeros and an alpha of one.
static uint4 filled(uint4 pixel, uint order, uint one) { return order == CLK_R ? (uint4)(pixel.x, 0, 0, one) : pixel; }

int get_image_width(image2d_t image) { return SIZE(image).x; }
int get_image_width(image3d_t image) { return SIZE(image).x; }
int get_image_height(image2d_t image) { return SIZE(image).y; }
int get_image_height(image3d_t image) { return SIZE(image).y; }
int get_image_depth(image3d_t image) { return SIZE(image).z; }
int2 get_image_dim(image2d_t image) { return SIZE(image).xy; }
int4 get_image_dim(image3d_t image) { return (int4)(SIZE(image).xyz, 0); }
int get_image_channel_data_type(image2d_t image) { return SIZE(image).w; }
int get_image_channel_data_type(image3d_t image) { return SIZE(image).w; }
int get_image_channel_order(image2d_t image) { return ORDER(image); }
int get_image_channel_order(image3d_t image) { return ORDER(image); }

void write_imagef(image2d_t image, int2 place, float4 pixel) { __image("write unorm", image, place, pixel); }
void write_imagef(image3d_t image, int4 place, float4 pixel) { __image("write unorm", image, place, pixel); }
void write_imagei(image2d_t image, int2 place, int4 pixel) { __image("write sint", image, place, pixel); }
void write_imagei(image3d_t image, int4 place, int4 pixel) { __image("write sint", image, place, pixel); }
void write_imageui(image2d_t image, int2 place, uint4 pixel) { __image("write uint", image, place, pixel); }
void write_imageui(image3d_t image, int4 place, uint4 pixel) { __image("write uint", image, place, pixel); }

#pragma scalar int2 float2
float4 read_imagef(image2d_t image, sampler_t sampler, gentype place) { return READ_FLOATS; }
int4 read_imagei(image2d_t image, sampler_t sampler, gentype place) { return READ_INTS; }
uint4 read_imageui(image2d_t image, sampler_t sampler, gentype place) { return READ_UINTS; }

#pragma scalar int4 float4
float4 read_imagef(image3d_t image, sampler_t sampler, gentype place) { return READ_FLOATS; }
int4 read_imagei(image3d_t image, sampler_t sampler, gentype place) { return READ_INTS; }
uint4 read_imageui(image3d_t image, sampler_t sampler, gentype place) { return READ_UINTS; }
