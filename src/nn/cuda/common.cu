// What every kernel shares. No header is included, so that no toolkit is needed at run time.
// Each struct that a kernel takes has a twin in Rust, with the same fields in the same order.

typedef unsigned short half;

#define INLINE __device__ __forceinline__
#define UNROLL _Pragma("unroll")
// A kernel's one argument.
#define JOB(Type) const __grid_constant__ Type job

constexpr int WARP_LANES = 32;
constexpr unsigned ALL_LANES = 0xffffffff;
// Rows in shared memory are this many values apart from a power of two, so that they lie in different banks.
constexpr int SKEW = 8;

// Rows of halves or floats. An absent one has no address.
struct Matrix {
    char* address;
    int stride;
    int is_half;

    template <typename T> INLINE T* at(int row, int column) const {
        return (T*)address + (long long)row * stride + column;
    }
};

// Values beyond the range of a half become the greatest one, and not infinity.
INLINE unsigned pack(float first, float second) {
    unsigned pair;
    asm("cvt.rn.satfinite.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}

INLINE float load(const Matrix& matrix, int row, int column) {
    if (!matrix.is_half) return *matrix.at<float>(row, column);
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(*matrix.at<half>(row, column)));
    return value;
}

INLINE void store(const Matrix& matrix, int row, int column, float value) {
    if (matrix.is_half) *matrix.at<half>(row, column) = (half)pack(value, 0.0f);
    else *matrix.at<float>(row, column) = value;
}

INLINE void store(const Matrix& matrix, int row, int column, float4 values) {
    if (!matrix.is_half) *(float4*)matrix.at<float>(row, column) = values;
    else *(uint2*)matrix.at<half>(row, column) = make_uint2(pack(values.x, values.y), pack(values.z, values.w));
}

INLINE float4 operator+(float4 a, float4 b) { return make_float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w); }
INLINE float4 operator*(float4 a, float4 b) { return make_float4(a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w); }
INLINE float4 splat(float value) { return make_float4(value, value, value, value); }

enum Activation { IDENTITY, RELU, GELU, GELU_TANH, SIGMOID };

INLINE float sigmoid(float x) { return __fdividef(1.0f, 1.0f + expf(-x)); }

INLINE float activate(int activation, float x) {
    switch (activation) {
        case RELU: return fmaxf(x, 0.0f);
        case GELU: return 0.5f * x * (1.0f + erff(x * 0.70710678f));
        case GELU_TANH: return x * sigmoid(1.59576912f * (x + 0.044715f * x * x * x));
        case SIGMOID: return sigmoid(x);
        default: return x;
    }
}

INLINE float4 activate(int activation, float4 v) {
#define EACH(kind) make_float4(activate(kind, v.x), activate(kind, v.y), activate(kind, v.z), activate(kind, v.w))
    if (activation == IDENTITY) return v;
    if (activation == RELU) return EACH(RELU);
    if (activation == GELU) return EACH(GELU);
    return activation == GELU_TANH ? EACH(GELU_TANH) : EACH(SIGMOID);
#undef EACH
}

// The patches of an image, as rows. A plain matrix is an image one pixel high, with a kernel of one.
struct Operand {
    Matrix pixels;
    const unsigned* order;
    int height, width, channels, kernel, stride, padding, output_width;

    // The x and y of a row's top-left pixel.
    INLINE int2 corner(int row) const {
        int pixel = order ? order[row] : row;
        int y = pixel < output_width ? 0 : pixel / output_width;
        return make_int2((pixel - y * output_width) * stride - padding, y * stride - padding);
    }

    // The x and y of a column within its patch, and its channel.
    INLINE int3 tap(int column) const {
        if (kernel == 1) return make_int3(0, 0, column);
        unsigned place = (unsigned)column / channels, y = place / kernel;
        return make_int3(place - y * kernel, y, column - place * channels);
    }

    // Negative beyond the image's edge.
    INLINE int pixel(int2 corner, int3 tap) const {
        unsigned x = corner.x + tap.x, y = corner.y + tap.y;
        return x < width && y < height ? (int)(y * width + x) : -1;
    }
};

extern __shared__ __align__(16) char shared[];

INLINE unsigned shared_address(const void* pointer) { return (unsigned)__cvta_generic_to_shared(pointer); }

// Starts to copy 16 bytes into shared memory. If they are not present it writes zeros, and reads nothing.
INLINE void start_copy(void* to, const void* from, bool is_present) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :: "r"(shared_address(to)), "l"(from), "r"(is_present ? 16 : 0) : "memory");
}

INLINE void end_copy_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all of the block's groups of copies but the latest few.
template <int UNFINISHED> INLINE void await_copies() {
    asm volatile("cp.async.wait_group %0;" :: "n"(UNFINISHED) : "memory");
    __syncthreads();
}

// Four 8x8 squares of halves. Each lane names one row of one square.
INLINE void load_squares(unsigned (&to)[4], const half* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(shared_address(row)) : "memory");
}

INLINE void load_squares_transposed(unsigned (&to)[4], const half* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(shared_address(row)) : "memory");
}

// Adds a 16x16 by 16x8 product. A lane's sums are two neighbours in row `lane / 4`, and the two eight rows below.
INLINE void multiply_add(float (&sums)[4], const unsigned (&left)[4], unsigned upper, unsigned lower) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(upper), "r"(lower));
}
